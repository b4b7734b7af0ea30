#include "cpu/convert.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "core/fail.hpp"
#include "cpu/host.hpp"
#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/convert.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/convert-inl.hpp"

#if HWY_ONCE
namespace sennit::cpu {

HWY_EXPORT(conversion_steps);

Converter::Converter(const Conversion& conversion) : conversion_(conversion) {
  if (!conversion.is_identity()) steps_ = HWY_DYNAMIC_DISPATCH(conversion_steps)(conversion);
}

void Converter::operator()(const std::byte* src, std::byte* out, i64 count) const {
  const i64 src_size = size_of(conversion_.from);
  const i64 out_size = size_of(conversion_.to);
  const i64 parts = is_complex(conversion_.from) ? 2 : 1;
  if (steps_.into_carrier != nullptr && steps_.from_carrier != nullptr) {
    constexpr i64 block = 256;
    alignas(cache_line) std::byte carried[block * 16];
    for (i64 done = 0; done < count; done += block) {
      const i64 values = parts * std::min(block, count - done);
      steps_.into_carrier(src + done * src_size, carried, values, conversion_.scale);
      steps_.from_carrier(carried, out + done * out_size, values, 1);
    }
  } else if (const Step only = steps_.into_carrier ? steps_.into_carrier : steps_.from_carrier) {
    only(src, out, parts * count, conversion_.scale);
  } else {
    std::memmove(out, src, static_cast<std::size_t>(count * out_size));
  }
}

namespace {

bool in_range(const Scalar& scalar, DType type) {
  const bool is_signed = kind_of(type) == Kind::signed_integer;
  const int bits = static_cast<int>(8 * size_of(type)) - (is_signed ? 1 : 0);
  if (const auto* value = std::get_if<double>(&scalar.value())) {
    const double limit = std::ldexp(1, bits);
    return std::trunc(*value) >= (is_signed ? -limit : 0) && *value < limit;
  }
  const auto fits = [&](u64 magnitude) {
    return static_cast<int>(std::bit_width(magnitude)) <= bits;
  };
  if (const auto* value = std::get_if<i64>(&scalar.value())) {
    return *value < 0 ? is_signed && fits(static_cast<u64>(~*value))
                      : fits(static_cast<u64>(*value));
  }
  const auto* value = std::get_if<u64>(&scalar.value());
  return value == nullptr || fits(*value);
}

}  // namespace

Element to_element(std::string_view operation, const Scalar& scalar, DType type) {
  check_convertible(operation, dtype_of(scalar), type);
  if (is_integer(type) && !in_range(scalar, type)) {
    fail("{}: {} is outside the range of {}", operation, to_string(scalar), to_string(type));
  }
  const ExactFloats exact;
  Element element{};
  std::visit(
      [&](const auto& value) {
        const Converter convert({dtype_of(scalar), type});
        convert(reinterpret_cast<const std::byte*>(&value), element.data(), 1);
      },
      scalar.value());
  return element;
}

}  // namespace sennit::cpu
#endif
