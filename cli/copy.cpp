// `sennit copy`: slices, permutes, converts, scales and pads the array in a file.
#include "cli/commands.hpp"
#include "cli/parse.hpp"
#include "cli/terminal.hpp"
#include "core/layout.hpp"
#include "io/files.hpp"

namespace sennit::cli {
namespace {

/// The elements of a matrix that are not zero. Unlike `csr`, this keeps any type, even integers.
Coo nonzero_entries(const Array& dense) {
  Coo entries = csr(Array(astype(dense != 0, DType::float32))).to_coo();
  const Array places = astype(entries.row, DType::int64) * dense.shape(1) + entries.col;
  entries.data = take(dense.reshape({-1}), places);
  return entries;
}

}  // namespace

void CopyCommand::run(const Device& device) const {
  CopyOptions options{.dtype = parse_dtype(dtype), .scale = parse_real("--scale", scale)};
  if (fill) options.fill = parse_scalar("--fill", *fill);
  const Dims order = axes ? parse_dims("--axes", *axes) : Dims{0, 1};
  const auto report = [&](std::string_view kind, DType type, const Dims& size) {
    fmt::print("wrote {}: {}{} {}, on {}\n", output, kind, to_string(type), to_string(size),
               to_string(device));
  };
  const auto save_sparse = [&](const Coo& entries, const Dims& size) {
    io::save_entries(output, entries, size);
    report("sparse ", entries.data.dtype(), size);
  };

  const LoadOptions loading{parse_dtype(stored_dtype), name};
  const auto contents = io::read_file(input, loading);
  const auto* file = std::get_if<io::FileEntries>(&contents);
  const bool stays_sparse = file != nullptr && !file->is_vector && io::names_sparse_format(output);
  if (stays_sparse && !index && !shape && (order == Dims{0, 1} || order == Dims{1, 0})) {
    const auto& [values, row, col] = file->entries;
    const Array source = io::as_dense(values, input, loading);
    const Array data = copy(
        source, empty(source.shape(), options.dtype.value_or(source.dtype()), device), options);
    return save_sparse(order[0] == 0 ? Coo{data, row, col} : Coo{data, col, row},
                       permuted(file->shape, order));
  }

  Array source = io::as_dense(contents, input, loading);
  if (index) source = source[parse_index(*index)];
  if (axes) source = source.permute(order);
  const Array result = empty(shape ? parse_dims("--shape", *shape) : source.shape(),
                             options.dtype.value_or(source.dtype()), device);
  copy(source, result, options);
  if (stays_sparse && result.ndim() == 2)
    return save_sparse(nonzero_entries(result), result.shape());
  save(output, result);
  report("", result.dtype(), result.shape());
}

}  // namespace sennit::cli
