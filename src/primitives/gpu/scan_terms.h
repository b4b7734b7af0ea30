// What a scan accumulates, and where its lines restart.
//
// IN, OUT, BITS     the types that store the input, the output and the working type
// IS_FLOATING       whether number.h has been included
// IS_PRODUCT
// TERM              BITS, or twice as wide if SCALED
// SCALED            whether a product keeps its exponent apart. A partial product then cannot
//                   overflow or underflow unless the whole does.
//
// Every prefix is applied to all the results that it precedes, and is itself exactly the last
// result before them. Rounding is monotonic, so a sum of terms that are not negative never falls.

#if SCALED

#if REAL_SIZE == 4
#define make_term(fraction, exponent) join_words(float_bits(fraction), (u32)(exponent))
#define fraction_of(term) bits_float((u32)(term))
#define exponent_of(term) ((i32)((term) >> 32))
#else
#define make_term(fraction, exponent) make_complex128(double_bits(fraction), (u32)(exponent))
#define fraction_of(term) bits_double(real_of_complex128(term))
#define exponent_of(term) ((i32)(term).z)
#endif

FUNCTION TERM term_of(BITS bits) {
  int exponent = 0;
  const REAL fraction = frexp(read_real(bits), &exponent);
  return make_term(fraction, exponent);
}

FUNCTION BITS value_of(TERM term) {
  return write_real(ldexp(fraction_of(term), exponent_of(term)));
}

FUNCTION TERM combine(TERM a, TERM b) {
  const REAL product = fraction_of(a) * fraction_of(b);
  const bool is_small = fabs(product) < (REAL)0.5;
  const i32 limit = 1 << 29;
  const i32 exponent = max(-limit, min(limit, exponent_of(a) + exponent_of(b) - (i32)is_small));
  return make_term(is_small ? product + product : product, exponent);
}

#else

#define term_of(bits) (bits)
#define value_of(term) (term)

FUNCTION TERM combine(TERM a, TERM b) {
#if IS_FLOATING
  return write_number(IS_PRODUCT ? multiply(read_number(a), read_number(b))
                                 : add(read_number(a), read_number(b)));
#else
  return IS_PRODUCT ? a * b : a + b;
#endif
}

#endif

#define IDENTITY term_of(from_int32(IS_PRODUCT, 0))
#define read_term(x) term_of(from_input(x, 0))
#define write_term(term) to_output(value_of(term), 0)

// Lets a tile find where lines restart with 32-bit arithmetic. For a tile of `rows` that starts at
// `place` in a line, (phase + i) mod period is the place of its row i in its line. In a long line
// it may differ, but then both exceed i, and so both say that the line started before the tile.
FUNCTION u32 phase_of(i64 place, i64 length, u32 rows) {
  if (length <= 2 * rows || place == 0) return (u32)place;
  return length - place < rows ? 2 * rows - (u32)(length - place) : rows;
}
