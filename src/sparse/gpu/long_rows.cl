// Adds up the pieces of long rows, in a fixed order. A team takes one column of one row.

KERNEL(THREADS)
long_rows(GLOBAL const LongRow* rows, GLOBAL const Number* partial, GLOBAL const u8* other,
          GLOBAL u8* out, const LongRowArguments a) {
  SHARED Number sums[THREADS];
  const u32 thread = thread_id();
  const i64 index = a.first_sum + (i64)group_id() * (THREADS / PIECE_TEAM) + thread / PIECE_TEAM;
  const bool active = index < a.sums;
  const LongRow row = rows[active ? index / a.dense.columns : 0];
  const i64 column = index % a.dense.columns;

  Number sum = ZERO;
  for (i64 i = thread % PIECE_TEAM; active && i < row.pieces; i += PIECE_TEAM) {
    sum = add(sum, partial[(row.first_piece + i) * a.dense.columns + column]);
  }
  sums[thread] = sum;
  group_barrier();

  if (!active || thread % PIECE_TEAM != 0) return;
  for (int i = 1; i < PIECE_TEAM; ++i) sum = add(sum, sums[thread + i]);
  finish(out, other, (index_t)row.row, (index_t)column, sum, a.dense);
}
