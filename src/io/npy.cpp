#include "io/npy.hpp"

#include <algorithm>

#include "core/storage.hpp"
#include "io/npy_header.hpp"
#include "sennit/creation.hpp"

namespace sennit::io {
namespace {

constexpr u32 longest_header = 64 * KiB;

std::string read_exactly(Input& input, std::size_t bytes) {
  std::string text(bytes, '\0');
  if (input.read(text) != std::ssize(text)) input.refuse("the file ends inside its .npy header");
  return text;
}

NpyHeader read_header(Input& input, const NpyTypes& types) {
  const std::string start = read_exactly(input, npy_magic.size() + 2);
  if (!start.starts_with(npy_magic)) input.refuse("this is not a .npy file");
  const int major = static_cast<u8>(start[npy_magic.size()]);
  if (major < 1 || major > 3)
    input.refuse(".npy version {} is unknown; versions 1 to 3 are read", major);
  u32 length = 0;
  const std::string length_bytes = read_exactly(input, major == 1 ? 2 : 4);
  std::ranges::copy(length_bytes, reinterpret_cast<char*>(&length));
  if (length > longest_header) {
    input.refuse("the header has {} bytes, past the limit of {}", length, longest_header);
  }
  const std::string text = read_exactly(input, length);
  try {
    NpyHeader header = parse_npy_header(text, types);
    check_shape("the header", header.shape, size_of(header.type));
    return header;
  } catch (const ValueError& error) {
    input.refuse("{}", error.what());
  }
}

void swap_bytes(const Array& array) {
  const i64 size = size_of(part_of(array.dtype()));
  std::byte* const end = bytes_of(array) + array.nbytes();
  for (std::byte* part = bytes_of(array); part < end; part += size) std::reverse(part, part + size);
}

std::string with_magic(std::string header) {
  constexpr std::size_t prefix = npy_magic.size() + 4;
  header.append(63 - (prefix + header.size()) % 64, ' ') += '\n';
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header;
}

std::span<char> chars_of(const Array& array) {
  return {reinterpret_cast<char*>(bytes_of(array)), static_cast<std::size_t>(array.nbytes())};
}

}  // namespace

NpyReader::NpyReader(Input& input, const NpyTypes& types)
    : input_(input), header_(read_header(input, types)) {
  input.check_promise(promise(), static_cast<double>(bytes()), 0);
}

std::string NpyReader::promise() const {
  return fmt::format("{} of shape {} in {} bytes", to_string(header_.type),
                     to_string(header_.shape), bytes());
}

Array NpyReader::all() {
  input_.check_promise(promise(), static_cast<double>(bytes()), static_cast<double>(bytes()));
  return read(header_.shape);
}

Array NpyReader::next_rows(i64 count) {
  Dims shape = header_.shape;
  shape[0] = std::min(count, shape[0] - rows_read_);
  rows_read_ += shape[0];
  return read(shape);
}

Array NpyReader::read(const Dims& shape) {
  Array array =
      empty(shape, header_.type, Device(), header_.fortran_order ? Order::fortran : Order::c);
  const i64 got = input_.read(chars_of(array));
  bytes_read_ += got;
  if (got < array.nbytes())
    input_.refuse("the header promises {}, but only {} follow", promise(), bytes_read_);
  if (bytes_read_ == bytes()) input_.finish();
  if (header_.big_endian) swap_bytes(array);
  return array;
}

std::string npy_preamble(DType type, const Dims& shape) {
  return with_magic(format_npy_header(type, shape));
}

NpyFile::NpyFile(const Array& array, bool is_text)
    : elements_(on_cpu(array) && array.is_contiguous()
                    ? array
                    : copy(array, empty(array.shape(), array.dtype(), Device()))),
      header_(is_text ? with_magic(format_npy_text_header(array.size()))
                      : npy_preamble(array.dtype(), array.shape())) {}

std::array<std::string_view, 2> NpyFile::parts() const {
  const std::span<char> payload = chars_of(elements_);
  return {header_, {payload.data(), payload.size()}};
}

}  // namespace sennit::io
