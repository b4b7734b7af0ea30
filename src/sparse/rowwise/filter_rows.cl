// The values of I - W F, or of I - F W if `weighs_columns`, for a diagonal W. F is the matrix with
// its weak entries moved to the diagonal, in such a way that its product with `mode` is unchanged.
// A weak entry's place in `out` is left with a value that is of no use.

FUNCTION void run(Row row, GLOBAL const Number* RESTRICT values, GLOBAL const u8* RESTRICT is_kept,
                  GLOBAL const Number* RESTRICT mode, GLOBAL const Number* RESTRICT weights,
                  i32 weighs_columns, GLOBAL Number* RESTRICT out) {
  Number weak = ZERO;
  i32 diagonal = -1;
  FOR_ENTRIES (e, row) {
    const i32 column = row.columns[e];
    if (is_kept[e] == 0) weak = multiply_add(values[e], mode[column], weak);
    if (column == row.index) diagonal = e;
    out[e] = subtract_product(ZERO, weights[weighs_columns != 0 ? column : row.index], values[e]);
  }
  weak = team_sum(row, weak);
  if (diagonal < 0) return;
  const Number own = mode[row.index];
  const Number lumped = magnitude(own) > 0 ? multiply(weak, inverse_of(own)) : ZERO;
  out[diagonal] = subtract_product(ONE, weights[row.index], add(values[diagonal], lumped));
}
