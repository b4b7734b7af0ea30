#include "gpu/source.hpp"

#include <fmt/format.h>

#include <bit>

namespace sennit::gpu {
namespace {

// Returns a conversion of this kind, with a made-up scale factor that selects the same carrier type
// as the real one.
Conversion example_of(const ConversionKind& kind) {
  const double scale = kind.scaling == Scaling::none      ? 1
                       : kind.scaling == Scaling::float32 ? 2
                                                          : 1e300;
  return {kind.from, kind.to, scale};
}

/// The expression for the stored value `x` in the carrier type, scaled.
std::string carried(const Conversion& conversion, std::string_view x) {
  const DType from = part_of(conversion.from);
  const DType carrier = conversion.carrier();
  std::string value = fmt::format("read_{}({})", to_string(from), x);
  if (conversion.rounds_to_odd()) {
    const bool is_signed = sennit::kind_of(from) == Kind::signed_integer;
    value = fmt::format("odd_float_from_{}({})", is_signed ? "signed" : "unsigned", value);
  } else if (carrier == DType::float64 && is_floating(from) && from != DType::float64) {
    value = fmt::format("widen({})", value);
  } else {
    value = fmt::format("({}_t){}", to_string(carrier), value);
  }
  if (!conversion.scales()) return value;
  return fmt::format("({} * read_{}(scale))", value, to_string(carrier));
}

std::string converted(const Conversion& conversion, std::string_view x) {
  return fmt::format("{}_from_{}({})", to_string(part_of(conversion.to)),
                     to_string(conversion.carrier()), carried(conversion, x));
}

std::string conversion_expression(const Conversion& conversion) {
  if (conversion.is_identity()) return "x";
  const bool from_complex = is_complex(conversion.from);
  const std::string from = to_string(conversion.from);
  const std::string real = converted(conversion, from_complex ? "real_of_" + from + "(x)" : "x");
  const std::string imag = from_complex ? converted(conversion, "imag_of_" + from + "(x)") : "0";
  if (is_complex(conversion.to)) {
    return fmt::format("make_{}({}, {})", to_string(conversion.to), real, imag);
  }
  return from_complex ? real + " | " + imag : real;
}

}  // namespace

Source::Source(std::string kernel_name) : name_(std::move(kernel_name)) {
  include("core/float_bits.h");
  include("gpu/kernels/convert.h");
  include("gpu/kernels/chunk.h");
  include("gpu/kernels/divisor.h");
}

Source& Source::define(std::string_view macro, std::string_view value) {
  summary_ += fmt::format(" {}={}", macro, value);
  return append(fmt::format("#define {} {}\n", macro, value));
}

Source& Source::define(std::string_view macro, i64 value) {
  return define(macro, std::to_string(value));
}

Source& Source::include(std::string_view path) {
  return append(fmt::format("#line 1 \"{}\"\n", path)).append(embedded_file(path));
}

Source& Source::append(std::string_view code) {
  text_ += code;
  return *this;
}

std::string_view storage_type(DType type) {
  constexpr std::string_view by_log_size[] = {"u8", "u16", "u32", "u64", "u32x4"};
  return by_log_size[std::countr_zero(static_cast<u64>(size_of(type)))];
}

ConversionKind kind_of(const Conversion& conversion) {
  if (conversion.is_identity()) {
    const DType raw = raw_type(size_of(conversion.from));
    return {raw, raw};
  }
  if (!conversion.scales()) return {conversion.from, conversion.to};
  const bool single = conversion.carrier() == DType::float32;
  return {conversion.from, conversion.to, single ? Scaling::float32 : Scaling::float64};
}

u64 scale_bits(const Conversion& conversion) {
  if (conversion.carrier() == DType::float64) return std::bit_cast<u64>(conversion.scale);
  return std::bit_cast<u32>(static_cast<float>(conversion.scale));
}

std::string conversion_function(std::string_view name, const ConversionKind& kind) {
  const Conversion conversion = example_of(kind);
  return fmt::format("// {} to {}\nFUNCTION {} {}({} x, u64 scale) {{ return {}; }}\n",
                     to_string(kind.from), to_string(kind.to), storage_type(kind.to), name,
                     storage_type(kind.from), conversion_expression(conversion));
}

}  // namespace sennit::gpu
