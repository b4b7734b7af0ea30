// Reading the matrix's values and `x`, and writing `out`, in any of their types.
//
// VALUE, X, OUT    the types that hold their elements' bits
// CONJUGATE        whether the values are conjugated

#define DENSE_PARAMETERS                                                      \
  GLOBAL const u8 *RESTRICT x_buffer, GLOBAL u8 *out, GLOBAL Number *partial, \
      const ProductArguments a

FUNCTION GLOBAL const X* x_from(GLOBAL const u8* x_buffer, index_t column, DenseOperands dense) {
  return (GLOBAL const X*)(x_buffer + dense.x_offset) + column * (index_t)dense.x_column;
}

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

FUNCTION GLOBAL OUT* out_at(GLOBAL u8* out, index_t row, index_t column, DenseOperands dense) {
  return (GLOBAL OUT*)(out + dense.out_offset) +
         (row * (index_t)dense.out_row + column * (index_t)dense.out_column);
}

FUNCTION void finish(GLOBAL u8* out, index_t row, index_t column, Number sum, DenseOperands dense) {
  GLOBAL OUT* element = out_at(out, row, column, dense);
  *element = result_of(sum, element, dense);
}

FUNCTION void finish_row(GLOBAL u8* out, GLOBAL Number* partial, RowBlock block, int row,
                         index_t column, Number sum, DenseOperands dense) {
  if (block.piece >= 0) {
    partial[block.piece * dense.columns + column] = sum;
  } else {
    finish(out, (index_t)(block.first_row + row), column, sum, dense);
  }
}
