// Modified Gram-Schmidt on the part of some vectors that lies in one aggregate. The row lists the
// aggregate's nodes, each with `height` rows of `width` columns in `vectors`. A column that depends
// on the earlier ones becomes zero. `factors` gets the aggregate's triangular factor.

#define FOR_MEMBERS(at)                                                          \
  FOR_ENTRIES (e, row)                                                           \
    for (i64 at = (i64)row.columns[e] * height * width, left = height; left > 0; \
         --left, at += width)

FUNCTION void run(Row row, i32 height, i32 width, float tolerance, GLOBAL Number* vectors,
                  GLOBAL Number* factors) {
  GLOBAL Number* triangle = factors + (i64)row.index * width * width;
  for (i32 j = 0; j < width; ++j) {
    REAL taken_out = 0;
    for (i32 i = 0; i < j; ++i) {
      Number weight = ZERO;
      FOR_MEMBERS (at) weight = multiply_add(conjugate(vectors[at + i]), vectors[at + j], weight);
      weight = team_sum(row, weight);
      FOR_MEMBERS (at) vectors[at + j] = subtract_product(vectors[at + j], weight, vectors[at + i]);
      if (row.lane == 0) triangle[i * width + j] = weight;
      taken_out += magnitude(weight);
    }
    REAL squares = 0;
    FOR_MEMBERS (at) squares += real_part(multiply(conjugate(vectors[at + j]), vectors[at + j]));
    const REAL length = sqrt(team_sum_real(row, squares));
    const bool is_new = length > tolerance * taken_out;
    FOR_MEMBERS (at) vectors[at + j] = times_real(vectors[at + j], is_new ? 1 / length : 0);
    if (row.lane == 0) triangle[j * width + j] = times_real(ONE, is_new ? length : 0);
  }
}
