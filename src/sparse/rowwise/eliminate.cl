// Step `k` of Gauss-Jordan elimination, for one row of a stack of dense blocks [A I]. A pivot that
// is no greater than its floor is replaced by 1. A definite block needs no exchanges of rows.

FUNCTION void run(Row row, GLOBAL const Number* RESTRICT before, GLOBAL const REAL* RESTRICT floors,
                  i32 size, i32 k, i32 is_definite, GLOBAL Number* RESTRICT after,
                  GLOBAL Number* RESTRICT pivots) {
  const i32 width = 2 * size;
  const i32 i = row.index % size;
  GLOBAL const Number* block = before + (i64)(row.index - i) * width;
  i32 best = k;
  Number pivot = block[k * width + k];
  for (i32 other = k + 1; is_definite == 0 && other < size; ++other) {
    if (magnitude(block[other * width + k]) <= magnitude(pivot)) continue;
    best = other;
    pivot = block[other * width + k];
  }
  const bool is_small = magnitude(pivot) <= floors[row.index - i + k];
  if (i == k && row.lane == 0) pivots[row.index] = is_small ? ZERO : pivot;

  GLOBAL const Number* own = block + (i == best ? k : i) * width;
  const Number scale = is_small ? ONE : inverse_of(pivot);
  const Number factor = multiply(own[k], scale);
  for (i32 j = k + 1 + row.lane; j < width; j += row.lanes) {
    const Number above = block[best * width + j];
    after[(i64)row.index * width + j] =
        i == k ? multiply(above, scale) : subtract_product(own[j], factor, above);
  }
}
