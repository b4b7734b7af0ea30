// Finds each row's diagonal entry, and the sum of the magnitudes of its other entries.

FUNCTION void run(Row row, GLOBAL const Number* RESTRICT values, GLOBAL Number* RESTRICT diagonal,
                  GLOBAL REAL* RESTRICT others) {
  Number own = ZERO;
  REAL sum = 0;
  FOR_ENTRIES (e, row) {
    const Number value = values[e];
    if (row.columns[e] == row.index) {
      own = value;
    } else {
      sum += magnitude(value);
    }
  }
  own = team_sum(row, own);
  sum = team_sum_real(row, sum);
  if (row.lane > 0) return;
  diagonal[row.index] = own;
  others[row.index] = sum;
}
