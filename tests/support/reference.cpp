#include "support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace sennit::testing {
namespace {

using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);
constexpr Real infinity = std::numeric_limits<Real>::infinity();

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  int lowest_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  u64 sign() const { return u64{1} << (exponent_bits + fraction_bits); }
  u64 top_exponent() const { return sign() - (u64{1} << fraction_bits); }
  u64 nan() const {
    return has_infinity ? top_exponent() | u64{1} << (fraction_bits - 1) : sign() - 1;
  }

  Real decode(u64 bits) const {
    const u64 magnitude = bits & (sign() - 1);
    const auto exponent = static_cast<int>(magnitude >> fraction_bits);
    const u64 fraction = magnitude & ((u64{1} << fraction_bits) - 1);
    Real value =
        std::ldexp(static_cast<Real>(exponent == 0 ? fraction : fraction | u64{1} << fraction_bits),
                   lowest_exponent() + std::max(exponent - 1, 0) - fraction_bits);
    if (has_infinity && magnitude >= top_exponent()) value = fraction == 0 ? infinity : NAN;
    if (!has_infinity && magnitude == nan()) value = NAN;
    return (bits & sign()) != 0 ? -value : value;
  }

  u64 encode(Real value) const {
    if (std::isnan(value)) return nan();
    const Real magnitude = std::abs(value);
    u64 code = has_infinity ? top_exponent() : nan() - 1;
    if (magnitude < std::ldexp(Real{1}, 3 - lowest_exponent())) {
      const int exponent =
          magnitude == 0 ? lowest_exponent() : std::max(std::ilogb(magnitude), lowest_exponent());
      const auto steps =
          static_cast<u64>(std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent)));
      code =
          std::min(code, (static_cast<u64>(exponent - lowest_exponent()) << fraction_bits) + steps);
    }
    return std::signbit(value) ? code | sign() : code;
  }
};

FloatFormat format_of(DType type) {
  switch (type) {
    case DType::float8_e4m3fn: return {4, 3, false};
    case DType::float8_e5m2: return {5, 2};
    case DType::float16: return {5, 10};
    case DType::bfloat16: return {8, 7};
    case DType::float32: return {8, 23};
    default: return {11, 52};
  }
}

std::pair<Real, Real> range_of(DType type) {
  const int bits = static_cast<int>(8 * size_of(type));
  if (kind_of(type) == Kind::unsigned_integer) return {0, std::ldexp(Real{1}, bits) - 1};
  return {-std::ldexp(Real{1}, bits - 1), std::ldexp(Real{1}, bits - 1) - 1};
}

u64 wrapped(Real whole) {
  return whole < 0 ? 0 - static_cast<u64>(-whole) : static_cast<u64>(whole);
}

Real read_part(DType type, const std::byte* element) {
  u64 bits = 0;
  std::memcpy(&bits, element, static_cast<std::size_t>(size_of(type)));
  if (type == DType::bool_) return bits != 0 ? 1 : 0;
  if (is_floating(type)) return format_of(type).decode(bits);
  const auto [low, high] = range_of(type);
  return static_cast<Real>(bits) > high ? static_cast<Real>(bits) + 2 * low
                                        : static_cast<Real>(bits);
}

void write_bits(DType type, u64 bits, std::byte* element) {
  std::memcpy(element, &bits, static_cast<std::size_t>(size_of(type)));
}

void write_part(DType type, Real value, std::byte* element) {
  if (is_floating(type)) return write_bits(type, format_of(type).encode(value), element);
  const auto [low, high] = range_of(type);
  write_bits(type, std::isnan(value) ? 0 : wrapped(std::clamp(std::trunc(value), low, high)),
             element);
}

bool holds_in_float32(DType type) {
  using enum DType;
  return std::ranges::count(std::array{int32, int64, uint32, uint64, float64, complex128}, type) ==
         0;
}

void convert(DType from, const std::byte* src, DType to, std::byte* out, double scale) {
  if (from == to && scale == 1) {
    std::memcpy(out, src, static_cast<std::size_t>(size_of(to)));
    return;
  }
  Exact value = read_exact(from, src);
  if (scale == 1 && is_integer(from) && is_integer(to))
    return write_bits(to, wrapped(value.real()), out);
  if (scale != 1) {
    const bool single = holds_in_float32(from) && holds_in_float32(to) &&
                        std::abs(scale) >= 0x1p-126 &&
                        std::abs(scale) <= std::numeric_limits<float>::max();
    const auto times = [&](Real x) -> Real {
      return single ? static_cast<float>(x) * static_cast<float>(scale)
                    : static_cast<double>(x) * scale;
    };
    value = {times(value.real()), is_complex(from) ? times(value.imag()) : 0};
  }
  write_exact(to, value, out);
}

/// Walks out from the source a step at a time. -1 is the constant.
i64 padded_position(i64 i, i64 length, PadMode mode) {
  while (i < 0 || i >= length) {
    if (mode == PadMode::constant) return -1;
    if (mode == PadMode::edge || length == 1) return i < 0 ? 0 : length - 1;
    if (mode == PadMode::wrap) i += i < 0 ? length : -length;
    if (mode == PadMode::reflect) i = i < 0 ? -i : 2 * (length - 1) - i;
    if (mode == PadMode::symmetric) i = i < 0 ? -1 - i : 2 * length - 1 - i;
  }
  return i;
}

std::vector<Real> boundaries() {
  std::vector<Real> values{0, infinity, NAN};
  Random random(1);
  for (const DType type : all_types) {
    if (is_integer(type))
      values.insert(values.end(), {range_of(type).second, range_of(type).second + 1});
    if (kind_of(type) != Kind::real || type == DType::float64) continue;
    const FloatFormat format = format_of(type);
    for (u64 first = 0; first < format.sign(); first += u64{1} << format.fraction_bits) {
      const u64 last = first + (u64{1} << format.fraction_bits) - 1;
      for (const u64 code :
           {first, first + 1, last - 1, last, first + random() % (last - first + 1)}) {
        const Real step = format.decode(first + 1) - format.decode(first);
        values.insert(values.end(), {format.decode(code), format.decode(code) + step / 2});
      }
    }
  }
  return values;
}

}  // namespace

Exact read_exact(DType type, const std::byte* element) {
  const DType part = part_of(type);
  return {read_part(part, element),
          is_complex(type) ? read_part(part, element + size_of(part)) : 0};
}

void write_exact(DType type, Exact value, std::byte* element) {
  if (type == DType::bool_) return write_bits(type, value != Exact() ? 1 : 0, element);
  write_part(part_of(type), value.real(), element);
  if (is_complex(type)) write_part(part_of(type), value.imag(), element + size_of(type) / 2);
}

void reference_copy(const Array& src, const Array& out, const Dims& before,
                    const PadOptions& options) {
  const i64 count = out.size();
  for (i64 flat = 0; flat < count; ++flat) {
    i64 src_at = 0;
    i64 out_at = 0;
    bool in_source = true;
    i64 rest = flat;
    for (int axis = out.ndim() - 1; axis >= 0; rest /= out.shape()[axis--]) {
      const i64 position = rest % out.shape()[axis];
      const i64 source = padded_position(position - before[axis], src.shape()[axis], options.mode);
      in_source = in_source && source >= 0;
      src_at += source * src.strides()[axis];
      out_at += position * out.strides()[axis];
    }
    std::byte* element = bytes_of(out) + out_at * size_of(out.dtype());
    if (in_source) {
      convert(src.dtype(), bytes_of(src) + src_at * size_of(src.dtype()), out.dtype(), element,
              options.scale);
    } else {
      write_exact(out.dtype(), to_complex(options.value), element);
    }
  }
}

Array random_bytes(Random& random, i64 count) {
  Array bytes = empty({count}, DType::uint8, Device());
  std::generate_n(bytes.data<u8>(), count, [&] { return static_cast<u8>(random()); });
  return bytes;
}

Array telling_values(DType type) {
  const DType part = part_of(type);
  std::vector<u64> codes(size_of(part) <= 2 ? std::size_t{1} << 8 * size_of(part) : 0);
  std::iota(codes.begin(), codes.end(), 0);
  if (codes.empty()) {
    for (const Real boundary : boundaries()) {
      for (const Real value : {boundary, -boundary}) {
        u64 code = 0;
        write_part(part, value, reinterpret_cast<std::byte*>(&code));
        codes.insert(codes.end(), {code - 1, code, code + 1});
      }
    }
    Random random(2);
    for (int i = 0; i < 4096; ++i) codes.push_back(random() >> (i % 2 == 0 ? 0 : random() % 64));
  }
  const Array parts = empty({std::ssize(codes)}, part, Device());
  for (i64 i = 0; i < parts.size(); ++i)
    write_bits(part, codes[i], bytes_of(parts) + i * size_of(part));
  return parts.view(type);
}

::testing::AssertionResult same_bytes(const Array& actual, const Array& expected) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    return ::testing::AssertionFailure()
           << to_string(actual.dtype()) << to_string(actual.shape()) << " is not "
           << to_string(expected.dtype()) << to_string(expected.shape());
  }
  const Array a = actual.to(Device());
  const Array b = expected.to(Device());
  const std::byte* begin = bytes_of(a);
  const i64 byte = std::mismatch(begin, begin + a.nbytes(), bytes_of(b)).first - begin;
  if (byte == a.nbytes()) return ::testing::AssertionSuccess();
  const i64 start = round_down(byte, size_of(a.dtype()));
  return ::testing::AssertionFailure() << "element " << start / size_of(a.dtype()) << " is "
                                       << read_exact(a.dtype(), begin + start) << ", not "
                                       << read_exact(a.dtype(), bytes_of(b) + start);
}

Dims random_shape(Random& random, int rank, i64 most_elements) {
  Dims shape;
  for (int left = rank; left > 0; --left) {
    const double even = std::pow(static_cast<double>(most_elements), 1.0 / left);
    i64 length = between(random, 1, std::min(most_elements, static_cast<i64>(2 * even)));
    if (left > 1 && chance(random, 25)) length = std::min(length, between(random, 1, 5));
    if (length > 16 && chance(random, 35)) length = round_down(length, 16);
    shape.push_back(length);
    most_elements /= length;
  }
  std::shuffle(shape.begin(), shape.end(), random);
  return shape;
}

Layout random_layout(Random& random, DType type, const Dims& shape, int plain) {
  constexpr i64 guard = 128;
  Dims order = shape;
  std::iota(order.begin(), order.end(), 0);
  if (!chance(random, plain)) std::shuffle(order.begin(), order.end(), random);
  Dims strides = shape;
  i64 first = chance(random, plain) ? 0 : between(random, 1, 16);
  i64 span = 1;
  const int special = shape.size() <= 4 ? 100 - plain : (100 - plain) / 4;
  for (const i64 axis : reversed(order)) {
    strides[axis] = span * (chance(random, special / 5) ? between(random, 2, 3) : 1);
    span =
        strides[axis] * (shape[axis] + (chance(random, special / 2) ? between(random, 1, 3) : 0));
    if (!chance(random, (100 - plain) / 3)) continue;
    first += (shape[axis] - 1) * strides[axis];
    strides[axis] *= -1;
  }
  return {type, shape, strides, guard + first * size_of(type),
          2 * guard + (span + 16) * size_of(type)};
}

::testing::AssertionResult matches_reference(
    Random& random, const Layout& src, const Device& src_device, const Layout& out,
    const Device& out_device, const Dims& before, const PadOptions& options,
    const std::function<void(const Array&, const Array&)>& operation) {
  const Array source = random_bytes(random, src.buffer_bytes);
  const Array expected = random_bytes(random, out.buffer_bytes);
  const Array actual = copy(expected).to(out_device);
  operation(src.over(source.to(src_device)), out.over(actual));
  reference_copy(src.over(source), out.over(expected), before, options);
  ::testing::AssertionResult result = same_bytes(actual, expected);
  for (const Layout* layout : {&src, &out}) {
    result << "\n"
           << to_string(layout->type) << to_string(layout->shape) << " strides "
           << to_string(layout->strides) << " at " << layout->offset;
  }
  return result << "\nbefore " << to_string(before) << " mode " << static_cast<int>(options.mode)
                << " scale " << options.scale;
}

}  // namespace sennit::testing
