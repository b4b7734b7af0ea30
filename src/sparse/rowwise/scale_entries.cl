// Multiplies each entry by a factor for its row and one for its column, and may round the result
// to single precision.

FUNCTION void run(Row row, GLOBAL const Number* RESTRICT values, GLOBAL const Number* RESTRICT left,
                  GLOBAL const Number* RESTRICT right, i32 is_single, GLOBAL u8* RESTRICT out) {
  const Number factor = left[row.index];
  FOR_ENTRIES (e, row) {
    const Number value = multiply(multiply(factor, values[e]), right[row.columns[e]]);
    if (is_single != 0) {
      ((GLOBAL Single*)out)[e] = to_single(value);
    } else {
      ((GLOBAL Number*)out)[e] = value;
    }
  }
}
