// Scans the columns of a matrix, on any device. A group walks down a strip of columns, a tile at a
// time, and each thread takes RUN consecutive rows of one column. Lines that are cut into pieces
// take two launches, of which the first only finds the pieces' totals.
//
// RUN               odd, so that the threads' runs start in different banks
// TOTALS            whether this is that first launch
// INITIAL           whether each line of the output starts with the identity

// Combines into this thread's run a prefix that ends `distance` rows before it, but only into the
// rows that are in the same line as the prefix.
#define APPLY(prefix, distance)                                                 \
  if (run_place > (distance) && run_place + RUN <= a.period.value) {            \
    UNROLLED                                                                    \
    for (u32 i = 0; i < RUN; ++i) terms[i] = combine(prefix, terms[i]);         \
  } else if (run_place > (distance)) {                                          \
    UNROLLED                                                                    \
    for (u32 i = 0; i < RUN; ++i) {                                             \
      if (run_place + i < a.period.value) terms[i] = combine(prefix, terms[i]); \
    }                                                                           \
  }

// How many of the rows from `row` on this thread may touch.
#define ROWS_LEFT(row) (active ? (i32)max((i64)0, min((i64)rows, end - (row))) - (i32)slice : 0)

// Loads the tile that starts at `row`, in the order of memory.
#define LOAD_TILE()                                                                            \
  {                                                                                            \
    const i32 left = ROWS_LEFT(row);                                                           \
    GLOBAL const IN* from = x + (row + slice - (INITIAL ? line + 1 : 0)) * a.columns;          \
    UNROLLED                                                                                   \
    for (u32 i = 0; i < RUN; ++i, from += step) {                                              \
      u32 lines_passed = INITIAL ? phase_of(place, a.length, rows) + slice + i * slices : 0;   \
      const bool is_initial = INITIAL && take_digit(&lines_passed, a.period) == 0;             \
      loaded[i] = (i32)(i * slices) < left && !is_initial ? *(from - lines_passed * a.columns) \
                                                          : identity_input;                    \
    }                                                                                          \
  }

KERNEL(THREADS)
scan_tiles(GLOBAL const u8* x_bytes, GLOBAL OUT* RESTRICT out, GLOBAL TERM* RESTRICT totals,
           const ScanArguments a) {
  SHARED TERM tile[THREADS * RUN];
  SHARED TERM lasts[2][THREADS];
  const u32 thread = thread_id();
  const u32 width = a.width.value;
  const u32 slices = divide(THREADS, a.width);
  const u32 rows = slices * RUN;
  u32 slice = thread;
  const u32 in_strip = take_digit(&slice, a.width);

  const i64 group = a.first_group + group_id();
  const i64 span_index = group / a.strips;
  const i64 column = group % a.strips * width + in_strip;
  const bool active = slice < slices && column < a.columns;
  const i64 piece = span_index % a.pieces;
  i64 row = a.pieces > 1 ? span_index / a.pieces * a.length + piece * a.span : span_index * a.span;
  const i64 end = min(row + a.span, a.pieces > 1 ? row - piece * a.span + a.length : a.rows);
  i64 line = row / a.length;
  i64 place = piece * a.span;
  GLOBAL const IN* x = (GLOBAL const IN*)(x_bytes + a.x_offset) + column;
  const i64 step = slices * a.columns;
  const IN identity_input = input_from_int32(IS_PRODUCT, 0);

  IN loaded[RUN];
  LOAD_TILE()

  // The earlier pieces' totals are added one by one, so that each prefix equals the last result
  // before it exactly.
  TERM before_piece = IDENTITY;
#if !TOTALS
  i64 done = 0;
  do {
    const u32 count = (u32)min((i64)rows, piece - done);
    for (u32 i = slice; active && i < count; i += slices)
      tile[i * width + in_strip] = totals[(span_index - piece + done + i) * a.columns + column];
    group_barrier();
    for (u32 i = 0; active && i < count; ++i) {
      const TERM total = tile[i * width + in_strip];
      before_piece = done + i == 0 ? total : combine(before_piece, total);
    }
    group_barrier();
    done += rows;
  } while (done < piece);
#endif

  TERM carry = IDENTITY;
  bool is_first = true;
  do {
    if (active) {
      UNROLLED
      for (u32 i = 0; i < RUN; ++i) tile[thread + i * slices * width] = read_term(loaded[i]);
    }
    u32 lines_ended = phase_of(place, a.length, rows) + slice * RUN;
    const u32 run_place = take_digit(&lines_ended, a.period);
    const i64 tile_row = row;
    row += rows;
    place += rows;
    if (place >= a.length) {
      lines_ended = a.length <= rows ? divide((u32)place, a.period) : 1;
      line += lines_ended;
      place -= lines_ended * a.length;
    }
    LOAD_TILE()
    group_barrier();

    IN_SHARED TERM* run = tile + slice * RUN * width + in_strip;
    TERM terms[RUN];
    UNROLLED
    for (u32 i = 0; i < RUN; ++i) terms[i] = active ? run[i * width] : carry;
    u32 within = run_place;
    UNROLLED
    for (u32 i = 1; i < RUN; ++i) {
      within = within + 1 == a.period.value ? 0 : within + 1;
      if (within != 0) terms[i] = combine(terms[i - 1], terms[i]);
    }
    // Sklansky's scan: the second half of each block of slices takes the first half's last result.
    u32 side = 0;
    u32 half_block = 1;
    do {
      lasts[side][thread] = terms[RUN - 1];
      group_barrier();
      if ((slice & half_block) != 0) {
        const u32 into_half = slice & (half_block - 1);
        const TERM prefix = lasts[side][thread - (into_half + 1) * width];
        APPLY(prefix, into_half * RUN)
      }
      half_block *= 2;
      side ^= 1;
    } while (half_block < slices);
    if (!is_first) {
      APPLY(carry, slice * RUN)
    }
    lasts[side][thread] = terms[RUN - 1];
    if (!TOTALS && active) {
      UNROLLED
      for (u32 i = 0; i < RUN; ++i)
        run[i * width] = piece > 0 ? combine(before_piece, terms[i]) : terms[i];
    }
    group_barrier();
    carry = lasts[side][(slices - 1) * width + in_strip];
    const i32 left = TOTALS ? 0 : ROWS_LEFT(tile_row);
    GLOBAL OUT* to = out + (tile_row + slice) * a.columns + column;
    UNROLLED
    for (u32 i = 0; i < RUN; ++i, to += step) {
      if ((i32)(i * slices) < left) *to = write_term(tile[thread + i * slices * width]);
    }
    is_first = false;
  } while (row < end);
  if (TOTALS && active && slice == 0) totals[span_index * a.columns + column] = carry;
}
