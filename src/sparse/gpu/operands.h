// Reading the matrix's values and `x`, and writing `out`, in any of their types.
//
// VALUE, X, OUT    the types that hold their elements' bits
// CONJUGATE        whether the values are conjugated

FUNCTION Number value_of(VALUE bits) {
  const Number value = read_number(value_to_working(bits, 0));
  return CONJUGATE ? conjugate(value) : value;
}

FUNCTION Number x_of(X bits) { return read_number(x_to_working(bits, 0)); }

#define FACTOR(parts) number(read_real((parts)[0]), read_real((parts)[1]))

FUNCTION OUT result_of(Number sum, GLOBAL const OUT* old, DenseOperands dense) {
  Number result = scaled(FACTOR(dense.alpha), sum);
#if CAN_READ_OUT
  if (dense.reads_out) {
    result = add(result, scaled(FACTOR(dense.beta), read_number(out_to_working(*old, 0))));
  }
#endif
  return working_to_out(write_number(result), 0);
}

FUNCTION void finish(GLOBAL u8* out, index_t row, index_t column, Number sum, DenseOperands dense) {
  GLOBAL OUT* element = (GLOBAL OUT*)(out + dense.out_offset) +
                        (row * (index_t)dense.out_row + column * (index_t)dense.out_column);
  *element = result_of(sum, element, dense);
}
