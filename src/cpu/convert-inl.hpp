// The conversion loops, compiled once for each instruction set. They are scalar and free of
// branches, so that the compiler vectorises them. Only float16 needs explicit SIMD instructions.

HWY_BEFORE_NAMESPACE();
namespace sennit::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Step = Converter::Step;

#define FUNCTION HWY_INLINE
FUNCTION u32 float_bits(float x) { return std::bit_cast<u32>(x); }
FUNCTION float bits_float(u32 bits) { return std::bit_cast<float>(bits); }
FUNCTION int leading_zeros(u64 x) { return std::countl_zero(x); }
#include "core/float_bits.h"
#undef FUNCTION

template <DType type>
using Stored = std::tuple_element_t<
    static_cast<std::size_t>(type),
    std::tuple<u8, i8, i16, i32, i64, u8, u16, u32, u64, u8, u8, u16, u16, float, double>>;

template <class T>
HWY_INLINE T load(const std::byte* base, i64 index) {
  T value;
  std::memcpy(&value, base + index * i64{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
HWY_INLINE void store(std::byte* base, i64 index, T value) {
  std::memcpy(base + index * i64{sizeof(T)}, &value, sizeof(T));
}

template <class T>
HWY_INLINE T quiet(T x) {
  return std::isnan(x) ? std::numeric_limits<T>::quiet_NaN() : x;
}

template <DType type>
HWY_INLINE auto decode(Stored<type> x) {
  using enum DType;
  if constexpr (type == bool_) {
    return static_cast<u8>(x != 0);
  } else if constexpr (type == float8_e4m3fn) {
    return decode_float8_e4m3fn(x);
  } else if constexpr (type == float8_e5m2) {
    return decode_float8_e5m2(x);
  } else if constexpr (type == float16) {
    return decode_float16(x);
  } else if constexpr (type == bfloat16) {
    return decode_bfloat16(x);
  } else {
    return x;
  }
}

// These round to odd, so that a second rounding, to a narrower float, gives what a single one
// would. See float_bits.h.
HWY_INLINE float odd_float(float x) { return x; }
HWY_INLINE float odd_float(double x) {
  const auto nearest = static_cast<float>(x);
  const double back = nearest;
  const u32 toward_zero = float_bits(nearest) - (std::abs(back) > std::abs(x) ? 1 : 0);
  return bits_float(toward_zero | (back != x ? 1 : 0));
}

template <class Integer, class Float>
HWY_INLINE Integer saturate(Float x) {
  using Limits = std::numeric_limits<Integer>;
  // The maximum may round up as a float, so it is returned rather than converted.
  constexpr auto low = static_cast<Float>(Limits::min());
  constexpr auto high = static_cast<Float>(Limits::max());
  const Float not_low = x < low ? low : x;
  const auto inside = static_cast<Integer>(x < high ? not_low : 0);
  return x >= high ? Limits::max() : inside;
}

template <DType type, class Carrier>
HWY_INLINE Stored<type> encode(Carrier x) {
  using enum DType;
  if constexpr (type == bool_) {
    return x != 0 ? 1 : 0;
  } else if constexpr (std::is_integral_v<Carrier>) {
    return static_cast<Stored<type>>(x);
  } else if constexpr (is_integer(type)) {
    return saturate<Stored<type>>(x);
  } else if constexpr (type == float8_e4m3fn) {
    return encode_float8_e4m3fn(odd_float(x));
  } else if constexpr (type == float8_e5m2) {
    return encode_float8_e5m2(odd_float(x));
  } else if constexpr (type == float16) {
    return encode_float16(odd_float(x));
  } else if constexpr (type == bfloat16) {
    return encode_bfloat16(odd_float(x));
  } else {
    return quiet(static_cast<Stored<type>>(x));
  }
}

// Below AVX2, Highway's float16 conversions are emulated, and wrong in some versions.
constexpr bool native_float16 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

template <class V>
HWY_INLINE V quiet_lanes(V x) {
  return hn::IfThenElse(hn::Eq(x, x), x,
                        hn::Set(hn::DFromV<V>(), std::numeric_limits<float>::quiet_NaN()));
}

template <DType type, class Carrier>
void into_carrier(const std::byte* src, std::byte* out, i64 count, double scale) {
  i64 i = 0;
  if constexpr (native_float16 && type == DType::float16 && std::is_same_v<Carrier, float>) {
    const hn::ScalableTag<Carrier> d;
    const hn::Rebind<hwy::float16_t, decltype(d)> half;
    const auto factor = hn::Set(d, static_cast<float>(scale));
    for (const auto lanes = static_cast<i64>(hn::Lanes(d)); i + lanes <= count; i += lanes) {
      const auto x = hn::LoadU(half, reinterpret_cast<const hwy::float16_t*>(src) + i);
      hn::StoreU(quiet_lanes(hn::PromoteTo(d, x) * factor), d, reinterpret_cast<float*>(out) + i);
    }
  }
  const auto value = [=](i64 at) {
    return static_cast<Carrier>(decode<type>(load<Stored<type>>(src, at)));
  };
  if constexpr (std::is_integral_v<Carrier>) {
    for (; i < count; ++i) store(out, i, value(i));
  } else if (!is_floating(type) && std::isfinite(scale)) {
    for (; i < count; ++i) store(out, i, value(i) * static_cast<Carrier>(scale));
  } else {
    for (; i < count; ++i) store(out, i, quiet(value(i) * static_cast<Carrier>(scale)));
  }
}

template <DType type>
void into_odd_float(const std::byte* src, std::byte* out, i64 count, double /*scale*/) {
  for (i64 i = 0; i < count; ++i) {
    const auto x = load<Stored<type>>(src, i);
    if constexpr (size_of(type) == 4) {
      store(out, i, odd_float(static_cast<double>(x)));
    } else if constexpr (type == DType::int64) {
      store(out, i, odd_float_from_signed(x));
    } else {
      store(out, i, odd_float_from_unsigned(x));
    }
  }
}

template <DType type, class Carrier>
void from_carrier(const std::byte* src, std::byte* out, i64 count, double /*scale*/) {
  i64 i = 0;
  if constexpr (native_float16 && type == DType::float16 && std::is_same_v<Carrier, float>) {
    const hn::ScalableTag<Carrier> d;
    const hn::Rebind<hwy::float16_t, decltype(d)> half;
    for (const auto lanes = static_cast<i64>(hn::Lanes(d)); i + lanes <= count; i += lanes) {
      const auto x = quiet_lanes(hn::LoadU(d, reinterpret_cast<const float*>(src) + i));
      hn::StoreU(hn::DemoteTo(half, x), half, reinterpret_cast<hwy::float16_t*>(out) + i);
    }
  }
  for (; i < count; ++i) store(out, i, encode<type>(load<Carrier>(src, i)));
}

template <DType part, class Carrier>
void complex_from_real(const std::byte* src, std::byte* out, i64 count, double /*scale*/) {
  for (i64 i = 0; i < count; ++i) {
    store(out, 2 * i, encode<part>(load<Carrier>(src, i)));
    store(out, 2 * i + 1, Stored<part>{0});
  }
}

template <class Carrier>
void bool_from_complex(const std::byte* src, std::byte* out, i64 parts, double /*scale*/) {
  for (i64 i = 0; i < parts / 2; ++i) {
    const bool any = load<Carrier>(src, 2 * i) != 0 || load<Carrier>(src, 2 * i + 1) != 0;
    store<u8>(out, i, any ? 1 : 0);
  }
}

/// Returns `pick.operator()<type>()`, for a real type that is known only at run time.
template <class Pick, std::size_t... index>
Step select(DType type, Pick pick, std::index_sequence<index...> /*types*/) {
  const Step steps[] = {pick.template operator()<static_cast<DType>(index)>()...};
  return steps[static_cast<std::size_t>(type)];
}

/// Picks the loop into or out of a carrier. It gives null for the pairs that Conversion::carrier
/// never chooses, so that they are not compiled.
template <class Carrier>
struct Pick {
  bool inward;

  template <DType type>
  Step operator()() const {
    if constexpr (std::is_integral_v<Carrier> ? is_floating(type)
                                              : sizeof(Carrier) == 4 && type == DType::float64) {
      return nullptr;
    } else {
      return inward ? into_carrier<type, Carrier> : from_carrier<type, Carrier>;
    }
  }
};

Step odd_step(DType from) {
  using enum DType;
  return from == int32    ? into_odd_float<int32>
         : from == uint32 ? into_odd_float<uint32>
         : from == int64  ? into_odd_float<int64>
                          : into_odd_float<uint64>;
}

template <class Carrier>
Converter::Steps steps_through(const Conversion& conversion) {
  using enum DType;
  constexpr auto real_types = std::make_index_sequence<static_cast<std::size_t>(complex64)>();
  const DType from = part_of(conversion.from);
  const DType to = part_of(conversion.to);
  Converter::Steps steps;
  if (conversion.rounds_to_odd()) {
    steps.into_carrier = odd_step(from);
  } else if (from != dtype_of<Carrier>() || conversion.scales()) {
    steps.into_carrier = select(from, Pick<Carrier>{true}, real_types);
  }
  if constexpr (std::is_floating_point_v<Carrier>) {
    if (is_complex(conversion.from) != is_complex(conversion.to)) {
      steps.from_carrier = to == bool_     ? bool_from_complex<Carrier>
                           : to == float32 ? complex_from_real<float32, Carrier>
                                           : complex_from_real<float64, Carrier>;
      return steps;
    }
  }
  if (to != dtype_of<Carrier>()) steps.from_carrier = select(to, Pick<Carrier>{false}, real_types);
  return steps;
}

}  // namespace

Converter::Steps conversion_steps(const Conversion& conversion) {
  switch (conversion.carrier()) {
    case DType::int32: return steps_through<i32>(conversion);
    case DType::int64: return steps_through<i64>(conversion);
    case DType::float32: return steps_through<float>(conversion);
    default: return steps_through<double>(conversion);
  }
}

}  // namespace sennit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
