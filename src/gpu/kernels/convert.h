// The steps of a conversion: `read_T` turns stored bits into a value, and `T_from_C` turns a value
// of a carrier type into stored bits. source.cpp chains them.

#define int32_t i32
#define int64_t i64
#define float32_t float
#define float64_t double

#define read_bool(x) ((x) != 0)
#define read_int8(x) ((i8)(x))
#define read_int16(x) ((i16)(x))
#define read_int32(x) ((i32)(x))
#define read_int64(x) ((i64)(x))
#define read_uint8(x) (x)
#define read_uint16(x) (x)
#define read_uint32(x) (x)
#define read_uint64(x) (x)
#define read_float8_e4m3fn(x) decode_float8_e4m3fn(x)
#define read_float8_e5m2(x) half_to_float((u16)((x) << 8))
#define read_float16(x) half_to_float(x)
#define read_bfloat16(x) decode_bfloat16(x)
#define read_float32(x) bits_float((u32)(x))
#define read_float64(x) bits_double(x)

FUNCTION u32 real_of_complex64(u64 z) { return (u32)z; }
FUNCTION u32 imag_of_complex64(u64 z) { return (u32)(z >> 32); }
FUNCTION u64 make_complex64(u32 real, u32 imag) { return join_words(real, imag); }
FUNCTION u64 real_of_complex128(u32x4 z) { return make_complex64(z.x, z.y); }
FUNCTION u64 imag_of_complex128(u32x4 z) { return make_complex64(z.z, z.w); }
FUNCTION u32x4 make_complex128(u64 real, u64 imag) {
  u32x4 z;
  z.x = (u32)real;
  z.y = (u32)(real >> 32);
  z.z = (u32)imag;
  z.w = (u32)(imag >> 32);
  return z;
}

// `high` may round up as a float, so it is returned rather than converted.
#define DEFINE_SATURATING(name, bits, type, carrier, low, high)             \
  FUNCTION bits name##_from_##carrier(carrier##_t x) {                      \
    const type inside = x > (carrier##_t)(low) ? (type)x : (low);           \
    return (bits)(x != x ? 0 : x >= (carrier##_t)(high) ? (high) : inside); \
  }

#define DEFINE_INTEGER(name, bits, type, low, high)          \
  FUNCTION bits name##_from_int32(i32 x) { return (bits)x; } \
  FUNCTION bits name##_from_int64(i64 x) { return (bits)x; } \
  DEFINE_SATURATING(name, bits, type, float32, low, high)    \
  IF_FLOAT64(DEFINE_SATURATING(name, bits, type, float64, low, high))

#if HAS_FLOAT64
#define IF_FLOAT64(code) code
#else
#define IF_FLOAT64(code)
#endif

DEFINE_INTEGER(int8, u8, i32, -128, 127)
DEFINE_INTEGER(int16, u16, i32, -32768, 32767)
DEFINE_INTEGER(int32, u32, i32, -0x7FFFFFFF - 1, 0x7FFFFFFF)
DEFINE_INTEGER(int64, u64, i64, -0x7FFFFFFFFFFFFFFFL - 1, 0x7FFFFFFFFFFFFFFFL)
DEFINE_INTEGER(uint8, u8, u32, 0, 255)
DEFINE_INTEGER(uint16, u16, u32, 0, 65535)
DEFINE_INTEGER(uint32, u32, u32, 0, 0xFFFFFFFFU)
DEFINE_INTEGER(uint64, u64, u64, 0, 0xFFFFFFFFFFFFFFFFUL)

FUNCTION u8 bool_from_int32(i32 x) { return x != 0; }
FUNCTION u8 bool_from_int64(i64 x) { return x != 0; }
// By the bits, since a device without subnormals compares them equal to zero.
FUNCTION u8 bool_from_float32(float x) { return float_bits(x) << 1 != 0; }

#define float8_e4m3fn_from_float32 encode_float8_e4m3fn
#define float8_e5m2_from_float32 encode_float8_e5m2
#if HAS_AMPERE_PTX
// The instruction gives 0x7FFF for a NaN, which is the one code that the minimum changes.
FUNCTION u16 bfloat16_from_float32(float x) {
  i32 pair;
  PURE_PTX("cvt.rn.bf16x2.f32 %0, %1, 0f00000000;" : "=r"(pair) : "f"(x));
  return (u16)((u32)min(pair, 0x7FC00000) >> 16);
}
#else
#define bfloat16_from_float32 encode_bfloat16
#endif
FUNCTION u16 float16_from_float32(float x) { return x != x ? (u16)0x7E00 : float_to_half(x); }
FUNCTION u32 float32_from_float32(float x) { return x != x ? 0x7FC00000U : float_bits(x); }

#if HAS_FLOAT64

#if HAS_SUBNORMALS
FUNCTION double widen(float x) { return x; }
FUNCTION float narrow(double x) { return (float)x; }
#else
FUNCTION double widen(float x) {
  const u32 bits = float_bits(x);
  if ((bits & 0x7F800000U) != 0) return x;
  return (bits & 0x7FFFFF) * (bits >> 31 != 0 ? -0x1p-149 : 0x1p-149);
}
FUNCTION float narrow(double x) {
  if (!(fabs(x) < 0x1p-126)) return (float)x;
  return bits_float((u32)rint(fabs(x) * 0x1p149) | (u32)(double_bits(x) >> 63) << 31);
}
#endif

// See odd_float_from_unsigned.
FUNCTION float odd_float_from_double(double x) {
  const float nearest = narrow(x);
  const double back = widen(nearest);
  const u32 toward_zero = float_bits(nearest) - (fabs(back) > fabs(x));
  return bits_float(toward_zero | (back != x));
}

FUNCTION u8 bool_from_float64(double x) { return x != 0; }
#define float8_e4m3fn_from_float64(x) float8_e4m3fn_from_float32(odd_float_from_double(x))
#define float8_e5m2_from_float64(x) float8_e5m2_from_float32(odd_float_from_double(x))
#define float16_from_float64(x) float16_from_float32(odd_float_from_double(x))
#define bfloat16_from_float64(x) bfloat16_from_float32(odd_float_from_double(x))
#define float32_from_float64(x) float32_from_float32(narrow(x))
FUNCTION u64 float64_from_float64(double x) {
  return x != x ? 0x7FF8000000000000UL : double_bits(x);
}

#endif
