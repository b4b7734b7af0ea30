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

std::span<char> chars_of(const Array& array) {
  return {reinterpret_cast<char*>(bytes_of(array)), static_cast<std::size_t>(array.nbytes())};
}

}  // namespace

Array read_npy(Input& input, const NpyTypes& types) {
  const NpyHeader header = read_header(input, types);
  const i64 bytes = product(header.shape) * size_of(header.type);
  const std::string promise = fmt::format("{} of shape {} in {} bytes", to_string(header.type),
                                          to_string(header.shape), bytes);
  input.check_promise(promise, static_cast<double>(bytes), static_cast<double>(bytes));
  Array array =
      empty(header.shape, header.type, Device(), header.fortran_order ? Order::fortran : Order::c);
  if (const i64 got = input.read(chars_of(array)); got < bytes) {
    input.refuse("the header promises {}, but only {} follow", promise, got);
  }
  input.finish();
  if (header.big_endian) swap_bytes(array);
  return array;
}

NpyFile::NpyFile(const Array& array, bool is_text)
    : elements_(on_cpu(array) && array.is_contiguous()
                    ? array
                    : copy(array, empty(array.shape(), array.dtype(), Device()))) {
  constexpr std::size_t prefix = npy_magic.size() + 4;
  std::string text = is_text ? format_npy_text_header(array.size())
                             : format_npy_header(array.dtype(), array.shape());
  text.append(63 - (prefix + text.size()) % 64, ' ') += '\n';
  header_ = std::string(npy_magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
            static_cast<char>(text.size() / 256) + text;
}

std::array<std::string_view, 2> NpyFile::parts() const {
  const std::span<char> payload = chars_of(elements_);
  return {header_, {payload.data(), payload.size()}};
}

}  // namespace sennit::io
