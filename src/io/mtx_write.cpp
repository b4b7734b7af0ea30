// Writing Matrix Market files, with the shortest digits that read back as the same float64.
#include <charconv>
#include <utility>

#include "core/storage.hpp"
#include "io/mtx.hpp"
#include "sennit/creation.hpp"

namespace sennit::io {
namespace {

/// The type that the reader gives for these values.
DType file_type(DType type) {
  if (is_floating(type)) return is_complex(type) ? DType::complex128 : DType::float64;
  return type == DType::uint64 ? type : DType::int64;
}

std::string banner(std::string_view format, DType type) {
  const std::string_view field = is_complex(type)        ? "complex"
                                 : is_floating(type)     ? "real"
                                 : type == DType::uint64 ? "unsigned-integer"
                                                         : "integer";
  return fmt::format("%%MatrixMarket matrix {} {} general\n", format, field);
}

Array on_host(const Array& array, DType type) {
  return copy(array, empty(array.shape(), type, Device()));
}

template <class T>
void append(std::string& text, T number, char separator) {
  char digits[32];
  text.append(digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr) += separator;
}

/// Writes a line for each value, which starts with its coordinates if they are given.
void write_lines(Output& output, const Array& values, const i64* rows, const i64* columns) {
  const Array host = on_host(values, file_type(values.dtype()));
  const void* data = bytes_of(host);
  std::string text;
  for (i64 i = 0, count = host.size(); i < count; ++i) {
    if (rows != nullptr) {
      append(text, rows[i] + 1, ' ');
      append(text, columns[i] + 1, ' ');
    }
    switch (host.dtype()) {
      case DType::int64: append(text, static_cast<const i64*>(data)[i], '\n'); break;
      case DType::uint64: append(text, static_cast<const u64*>(data)[i], '\n'); break;
      case DType::float64: append(text, static_cast<const double*>(data)[i], '\n'); break;
      default:
        append(text, static_cast<const double*>(data)[2 * i], ' ');
        append(text, static_cast<const double*>(data)[2 * i + 1], '\n');
    }
    if (text.size() > MiB) output.write(std::exchange(text, {}));
  }
  output.write(text);
}

}  // namespace

void write_mtx(Output& output, const Array& array) {
  if (array.ndim() < 1 || array.ndim() > 2) {
    fail("save: Matrix Market holds vectors and matrices, not shape {}; use .npy",
         to_string(array.shape()));
  }
  output.write(banner("array", array.dtype()) +
               fmt::format("{} {}\n", array.shape(0), array.ndim() == 2 ? array.shape(1) : 1));
  write_lines(output, array.T(), nullptr, nullptr);
}

void write_mtx(Output& output, const Coo& entries, const Dims& shape) {
  output.write(banner("coordinate", entries.data.dtype()) +
               fmt::format("{} {} {}\n", shape[0], shape[1], entries.data.size()));
  write_lines(output, entries.data, on_host(entries.row, DType::int64).data<i64>(),
              on_host(entries.col, DType::int64).data<i64>());
}

}  // namespace sennit::io
