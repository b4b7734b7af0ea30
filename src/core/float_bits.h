// The narrow floats, in integer operations. The CPU and the kernels compile this same file, after
// defining FUNCTION, the integer types, float_bits and bits_float.

// Rounds to nearest even in a format with `fraction` fraction bits and exponent bias `bias`.
// `limit` is the code that overflow gives, and `nan` the quiet NaN's.
FUNCTION u32 encode_narrow(float value, int sign_bit, int fraction, int bias, u32 limit, u32 nan) {
  const u32 bits = float_bits(value);
  const u32 magnitude = bits & 0x7FFFFFFFU;
  const int dropped = 23 - fraction;
  const u32 rebiased = magnitude - ((u32)(127 - bias) << 23);
  const u32 normal = (rebiased + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
  // Adding a number whose last place is the smallest subnormal rounds to a multiple of it.
  const u32 anchor = (u32)(128 - bias + dropped) << 23;
  const u32 subnormal = float_bits(bits_float(magnitude) + bits_float(anchor)) - anchor;
  const u32 rounded = magnitude < (u32)(128 - bias) << 23 ? subnormal : normal;
  const u32 code = (rounded < limit ? rounded : limit) | bits >> 31 << sign_bit;
  return magnitude > 0x7F800000U ? nan : code;
}

// `special` is the first code that is not finite, and `nan` the first that is a NaN.
FUNCTION float decode_narrow(u32 code, int sign_bit, int fraction, int bias, u32 special, u32 nan) {
  const u32 magnitude = code & ((1U << sign_bit) - 1);
  const u32 normal = (magnitude << (23 - fraction)) + ((u32)(127 - bias) << 23);
  const float smallest = bits_float((u32)(128 - bias - fraction) << 23);
  const u32 subnormal = float_bits((float)(i32)magnitude * smallest);
  const u32 finite = magnitude >> fraction == 0 ? subnormal : normal;
  const u32 other = magnitude >= nan ? 0x7FC00000U : 0x7F800000U;
  return bits_float((magnitude < special ? finite : other) | code >> sign_bit << 31);
}

FUNCTION u8 encode_float8_e4m3fn(float x) { return (u8)encode_narrow(x, 7, 3, 7, 0x7E, 0x7F); }
FUNCTION u8 encode_float8_e5m2(float x) { return (u8)encode_narrow(x, 7, 2, 15, 0x7C, 0x7E); }
FUNCTION u16 encode_float16(float x) { return (u16)encode_narrow(x, 15, 10, 15, 0x7C00, 0x7E00); }

FUNCTION u16 encode_bfloat16(float x) {
  const u32 bits = float_bits(x);
  const u32 rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  return (u16)((bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0 : rounded);
}

FUNCTION float decode_float8_e4m3fn(u8 x) { return decode_narrow(x, 7, 3, 7, 0x7F, 0x7F); }
FUNCTION float decode_float8_e5m2(u8 x) { return decode_narrow(x, 7, 2, 15, 0x7C, 0x7D); }
FUNCTION float decode_float16(u16 x) { return decode_narrow(x, 15, 10, 15, 0x7C00, 0x7C01); }
FUNCTION float decode_bfloat16(u16 x) { return bits_float((u32)x << 16); }

// Rounding to odd sets the last bit if anything was dropped. A second rounding, to a format at
// least two bits shorter, then gives what one rounding of the exact value would.
FUNCTION float odd_float_from_unsigned(u64 x) {
  const int excess = 40 - leading_zeros(x | 1);
  const u64 dropped = excess > 0 ? ((u64)1 << excess) - 1 : 0;
  return (float)((x & dropped) != 0 ? (x & ~dropped) | (dropped + 1) : x);
}

FUNCTION float odd_float_from_signed(i64 x) {
  return x < 0 ? -odd_float_from_unsigned(0 - (u64)x) : odd_float_from_unsigned((u64)x);
}
