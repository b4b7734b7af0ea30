// Reading the matrix's values and `x`, and writing `out`, in any of their types.
//
// VALUE, X, OUT    the types that hold their elements' bits
// CONJUGATE        whether the values are conjugated
// ADDS, TAKES_DOT  whether `other` is an addend, or the first factor of a dot product with `out`

#define DENSE_PARAMETERS                                                      \
  GLOBAL const u8 *RESTRICT x_buffer, GLOBAL const u8 *other, GLOBAL u8 *out, \
      GLOBAL Number *partial, GLOBAL Number *dot_terms, const ProductArguments a

FUNCTION GLOBAL const X* x_from(GLOBAL const u8* x_buffer, index_t column, DenseOperands dense) {
  return (GLOBAL const X*)(x_buffer + dense.x_offset) + column * (index_t)dense.x_column;
}

FUNCTION Number value_of(VALUE bits) {
  const Number value = read_number(value_to_working(bits, 0));
  return CONJUGATE ? conjugate(value) : value;
}

FUNCTION Number x_of(X bits) { return read_number(x_to_working(bits, 0)); }

#define FACTOR(parts) number(read_real((parts)[0]), read_real((parts)[1]))

FUNCTION index_t place_of(index_t row, index_t column, DenseOperands dense) {
  return row * (index_t)dense.out_row + column * (index_t)dense.out_column;
}

FUNCTION GLOBAL OUT* out_at(GLOBAL u8* out, index_t place, DenseOperands dense) {
  return (GLOBAL OUT*)(out + dense.out_offset) + place;
}

FUNCTION Number other_at(GLOBAL const u8* other, index_t place, DenseOperands dense) {
  return read_number(((GLOBAL const BITS*)(other + dense.other_offset))[place]);
}

#define reads_old(dense) (CAN_READ_OUT && (dense).reads_out)

// Applies alpha, beta and gamma to a sum. `old` is the output's element, if that is read, and
// `addend` is the addend's, if there is one.
FUNCTION OUT result_of(Number sum, OUT old, Number addend, DenseOperands dense) {
  Number result = scaled(FACTOR(dense.alpha), sum);
#if CAN_READ_OUT
  if (dense.reads_out)
    result = add(result, scaled(FACTOR(dense.beta), read_number(out_to_working(old, 0))));
#endif
  if (ADDS) result = add(result, scaled(number(read_real(dense.gamma), 0), addend));
  return working_to_out(write_number(result), 0);
}

FUNCTION void finish(GLOBAL u8* out, GLOBAL const u8* other, index_t row, index_t column,
                     Number sum, DenseOperands dense) {
  const index_t place = place_of(row, column, dense);
  GLOBAL OUT* result = out_at(out, place, dense);
  const OUT old = reads_old(dense) ? *result : ELEMENT(OUT, EMPTY_CHUNK, 0);
  *result = result_of(sum, old, ADDS ? other_at(other, place, dense) : ZERO, dense);
}

// Writes a row's result, or a piece's partial sum. Returns its term of the fused dot product, which
// is linear, so each piece of a long row can give its own.
FUNCTION Number finish_row(GLOBAL u8* out, GLOBAL const u8* other, GLOBAL Number* partial,
                           RowBlock block, int row, index_t column, Number sum,
                           DenseOperands dense) {
  const index_t whole_row = (index_t)(block.first_row + row);
  const Number factor = TAKES_DOT ? other_at(other, place_of(whole_row, 0, dense), dense) : ZERO;
  if (block.piece >= 0) {
    partial[block.piece * dense.columns + column] = sum;
  } else {
    finish(out, other, whole_row, column, sum, dense);
  }
  return multiply(conjugate(factor), sum);
}

// Adds up the threads' terms in two steps. `terms` is shared memory for THREADS numbers, which the
// caller no longer needs.
FUNCTION void finish_dot(Number term, IN_SHARED Number* terms, GLOBAL Number* total) {
  const u32 thread = thread_id();
  group_barrier();
  terms[thread] = term;
  group_barrier();
  if (thread < 16) {
    UNROLLED
    for (int i = 16; i < THREADS; i += 16) term = add(term, terms[thread + i]);
    terms[thread] = term;
  }
  group_barrier();
  if (thread > 0) return;
  UNROLLED
  for (int i = 1; i < 16; ++i) term = add(term, terms[i]);
  *total = term;
}
