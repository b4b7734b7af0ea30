// `sennit info`: describes the array or the sparse matrix in a file.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/parse.hpp"
#include "cli/reading.hpp"
#include "sparse/indices.hpp"

namespace sennit::cli {
namespace {

void print_row_lengths(const Array& indptr) {
  std::vector<i64> lengths = indptr.to_vector<i64>();
  const auto entries = static_cast<double>(lengths.back());
  std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
  lengths.erase(lengths.begin());
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  fmt::print("row lengths  min {}, median {}, mean {:.1f}, max {}; {} empty\n",
             std::ranges::min(lengths), *middle, entries / static_cast<double>(lengths.size()),
             std::ranges::max(lengths), std::ranges::count(lengths, 0));
}

/// Draws the sparsity pattern, with a character for each region, darker where it has more entries.
void print_pattern(const SparseMatrix& matrix) {
  constexpr i64 side = 48;
  const i64 rows = matrix.shape(0);
  const i64 columns = matrix.shape(1);
  const i64 longest = std::max(rows, columns);
  // Characters are twice as tall as they are wide.
  const i64 height = std::min(rows, ceil_div(rows * side / 2, longest));
  const i64 width = std::min(columns, ceil_div(columns * side, longest));
  std::vector<double> counts(static_cast<std::size_t>(height * width));
  const Coo entries = matrix.to_coo();
  sparse::visit_indices(entries.row, [&](const auto* row) {
    sparse::visit_indices(entries.col, [&](const auto* col) {
      for (i64 i = 0; i < matrix.nnz(); ++i)
        ++counts[row[i] * height / rows * width + col[i] * width / columns];
    });
  });

  constexpr std::string_view shades[] = {" ", "░", "▒", "▓", "█"};
  const double darkest = std::log1p(std::max(std::ranges::max(counts), 1.0));
  std::string rule;
  for (i64 x = 0; x < width; ++x) rule += "─";
  fmt::print("┌{}┐\n", rule);
  for (i64 y = 0; y < height; ++y) {
    std::string line;
    for (i64 x = 0; x < width; ++x) {
      line +=
          shades[static_cast<int>(std::ceil(4 * (std::log1p(counts[y * width + x]) / darkest)))];
    }
    fmt::print("│{}│\n", line);
  }
  fmt::print("└{}┘\n", rule);
}

void describe(const Array& array) {
  fmt::print("dense array\nshape        {}\ntype         {}\nsize         {}\norder        {}\n",
             to_string(array.shape()), to_string(array.dtype()), format_bytes(array.nbytes()),
             array.is_contiguous() ? "row-major" : "column-major");
}

void describe(const SparseMatrix& matrix) {
  fmt::print("sparse matrix\nshape        {}\ntype         {}\nentries      {}\n",
             to_string(matrix.shape()), to_string(matrix.dtype()), matrix.nnz());
  if (matrix.shape(0) == 0 || matrix.shape(1) == 0) return;
  print_row_lengths(matrix.to_csr().indptr);
  print_pattern(matrix);
}

}  // namespace

void InfoCommand::run() const {
  std::visit([](const auto& contents) { describe(contents); },
             read_file(file, {parse_dtype(stored_dtype), name}));
}

}  // namespace sennit::cli
