#include "io/mtx_header.hpp"

#include <algorithm>
#include <limits>

#include "io/text.hpp"

namespace sennit::io {
namespace {

constexpr i64 max_dimension = std::numeric_limits<i32>::max();

std::string lowered(std::string_view word) {
  std::string text(word);
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

template <class T>
T choose(Words& words, std::string_view what,
         std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string_view word = words.word();
  std::string names;
  for (const auto& [name, value] : choices) {
    if (lowered(word) == name) return value;
    names += (names.empty() ? "" : ", ") + std::string(name);
  }
  if (word.empty()) throw LineError{fmt::format("the banner ends before its {} ({})", what, names)};
  throw LineError{fmt::format("the banner's {} {} is none of {}", what, quoted(word), names)};
}

i64 read_count(Words& words, std::string_view what, i64 limit) {
  const i64 count = words.number<i64>(what);
  if (count < 0) throw LineError{fmt::format("the {} {} is negative", what, count)};
  if (count > limit)
    throw LineError{fmt::format("the {} {} is past the limit of {}", what, count, limit)};
  return count;
}

}  // namespace

MtxHeader parse_banner(Words& words) {
  const std::string_view first = words.word();
  if (lowered(first) != "%%matrixmarket" && lowered(first) != "%matrixmarket") {
    throw LineError{fmt::format(
        "the file starts with {}, not %%MatrixMarket; Sennit reads .npz archives, and .npy "
        "files and Matrix Market files in ASCII or UTF-8, plain or gzipped",
        quoted(first))};
  }
  MtxHeader header;
  header.is_vector = choose<bool>(words, "object", {{"matrix", false}, {"vector", true}});
  header.is_dense = choose<bool>(words, "format", {{"coordinate", false}, {"array", true}});
  header.field = choose<Field>(words, "field",
                               {{"real", Field::real},
                                {"double", Field::real},
                                {"complex", Field::complex},
                                {"integer", Field::integer},
                                {"unsigned-integer", Field::unsigned_integer},
                                {"pattern", Field::pattern}});
  header.symmetry = choose<Symmetry>(words, "symmetry",
                                     {{"general", Symmetry::general},
                                      {"symmetric", Symmetry::symmetric},
                                      {"skew-symmetric", Symmetry::skew},
                                      {"hermitian", Symmetry::hermitian}});
  if (header.is_vector && header.symmetry != Symmetry::general) {
    throw LineError{"a vector cannot have a symmetry"};
  }
  if (header.is_dense && header.field == Field::pattern)
    throw LineError{"an array cannot be a pattern"};
  if (header.symmetry == Symmetry::skew && header.field == Field::unsigned_integer) {
    throw LineError{"unsigned integers cannot be skew-symmetric"};
  }
  words.finish_line();
  return header;
}

void parse_sizes(Words& words, MtxHeader& header) {
  header.rows = read_count(words, "row count", max_dimension);
  if (!header.is_vector) header.columns = read_count(words, "column count", max_dimension);
  if (header.symmetry != Symmetry::general && header.rows != header.columns) {
    throw LineError{
        fmt::format("a {} x {} matrix cannot have a symmetry", header.rows, header.columns)};
  }
  if (!header.is_dense) {
    header.entries = read_count(words, "entry count", std::numeric_limits<i64>::max());
  } else if (header.symmetry == Symmetry::general) {
    header.entries = header.rows * header.columns;
  } else {
    header.entries = header.rows * (header.rows + (header.symmetry == Symmetry::skew ? -1 : 1)) / 2;
  }
  words.finish_line();
}

}  // namespace sennit::io
