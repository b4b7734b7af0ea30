// One row of the incomplete LU factors, from the rows of U in `known`. If that is `factors` itself
// and the rows come in order, the result is exact. Otherwise it is one fixed-point sweep. A thread
// takes a whole row.

FUNCTION void run(Row row, GLOBAL const i32* indptr, GLOBAL const i32* diagonals,
                  GLOBAL const Number* values, GLOBAL const Number* known, GLOBAL Number* factors) {
  for (i32 e = row.begin; e < row.end; ++e) factors[e] = values[e];
  for (i32 e = row.begin; e < diagonals[row.index]; ++e) {
    const i32 pivot = diagonals[row.columns[e]];
    const i32 pivot_end = indptr[row.columns[e] + 1];
    const Number factor = multiply(factors[e], inverse_of(known[pivot]));
    factors[e] = factor;
    // The shorter row's columns are looked up in the longer row, so a dense row costs little.
    const bool own_is_shorter = row.end - e < pivot_end - pivot;
    for (i32 i = (own_is_shorter ? e : pivot) + 1; i < (own_is_shorter ? row.end : pivot_end);
         ++i) {
      const i32 found = own_is_shorter
                            ? find_column(row.columns, pivot + 1, pivot_end, row.columns[i])
                            : find_column(row.columns, e + 1, row.end, row.columns[i]);
      if (found < 0) continue;
      const i32 own = own_is_shorter ? i : found;
      factors[own] = subtract_product(factors[own], factor, known[own_is_shorter ? found : i]);
    }
  }
}
