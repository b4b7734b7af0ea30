// The strength of each link, for a matrix that is scaled to a unit diagonal: minus the real part of
// its Hermitian part, if that is positive.

FUNCTION void run(Row row, GLOBAL const i32* RESTRICT indptr, GLOBAL const Number* RESTRICT values,
                  i32 is_hermitian, GLOBAL float* RESTRICT strengths,
                  GLOBAL float* RESTRICT largest) {
  float most = 0;
  FOR_ENTRIES (e, row) {
    const i32 column = row.columns[e];
    REAL entry = real_part(values[e]);
    if (is_hermitian == 0) {
      const i32 mirror = find_column(row.columns, indptr[column], indptr[column + 1], row.index);
      entry = (entry + (mirror < 0 ? 0 : real_part(values[mirror]))) / 2;
    }
    const float strength = column != row.index && entry < 0 ? (float)-entry : 0;
    strengths[e] = strength;
    most = strength > most ? strength : most;
  }
  most = team_largest(row, most);
  if (row.lane == 0) largest[row.index] = most;
}
