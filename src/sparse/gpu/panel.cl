// Either format times a panel of columns. A team's lanes lie along a row of `x`, each with WIDTH
// columns, and the teams take equal shares of the block's entries. A row that crosses from one
// share into another is finished by the team in which it ends.
//
// WIDTH            above 1 only if `x` has aligned, contiguous rows
// WIDE_STORES      whether `out` and any addend have such rows too

#define CAPACITY (THREADS * PER_THREAD)

typedef struct {
  Number at[WIDTH];
} Sums;

FUNCTION Sums zero_sums() {
  Sums sums;
  UNROLLED
  for (int j = 0; j < WIDTH; ++j) sums.at[j] = ZERO;
  return sums;
}

FUNCTION Sums add_up_to_four(Sums sums, GLOBAL const X* x, index_t pitch,
                             IN_SHARED const COLUMN* x_rows, IN_SHARED const VALUE* factors,
                             int count) {
  Chunk chunks[4];
  UNROLLED
  for (int u = 0; u < 4; ++u) {
    if (u < count) chunks[u] = load_chunk_cached(x + (index_t)x_rows[u] * pitch, WIDTH * sizeof(X));
  }
  UNROLLED
  for (int u = 0; u < 4; ++u) {
    if (u >= count) continue;
    UNROLLED
    for (int j = 0; j < WIDTH; ++j) {
      sums.at[j] = multiply_add(value_of(factors[u]), x_of(ELEMENT(X, chunks[u], j)), sums.at[j]);
    }
  }
  return sums;
}

FUNCTION Sums add_entries(Sums sums, GLOBAL const X* x, index_t pitch,
                          IN_SHARED const COLUMN* x_rows, IN_SHARED const VALUE* factors, int begin,
                          int end) {
  ROLLED
  for (; begin + 4 < end; begin += 4) {
    sums = add_up_to_four(sums, x, pitch, x_rows + begin, factors + begin, 4);
  }
  return add_up_to_four(sums, x, pitch, x_rows + begin, factors + begin, end - begin);
}

FUNCTION void finish_sums(GLOBAL u8* out, GLOBAL const u8* other, GLOBAL Number* partial,
                          RowBlock block, int row, index_t column, Sums sums, DenseOperands dense) {
  if (WIDE_STORES && block.piece < 0) {
    const index_t first = place_of((index_t)(block.first_row + row), column, dense);
    const Chunk old =
        load_chunk_if(reads_old(dense), out_at(out, first, dense), WIDTH * sizeof(OUT));
    GLOBAL const BITS* addend = (GLOBAL const BITS*)(other + dense.other_offset) + first;
    const Chunk addends = ADDS ? load_chunk_cached(addend, WIDTH * sizeof(BITS)) : EMPTY_CHUNK;
    Chunk chunk = EMPTY_CHUNK;
    UNROLLED
    for (int j = 0; j < WIDTH; ++j)
      PUT(OUT, chunk, j,
          result_of(sums.at[j], ELEMENT(OUT, old, j), read_number(ELEMENT(BITS, addends, j)),
                    dense));
    store_chunk_stream(out_at(out, first, dense), chunk, WIDTH * sizeof(OUT));
    return;
  }
  UNROLLED
  for (int j = 0; j < WIDTH; ++j)
    finish_row(out, other, partial, block, row, column + j, sums.at[j], dense);
}

// Multigrid's smoother on eight columns gained 3% with six groups to a processor. Wider panels
// lost.
#if ADDS && REAL_SIZE == 4 && !IS_COMPLEX
KERNEL_FITTING(THREADS, 6)
#else
KERNEL(THREADS)
#endif
panel(MATRIX_PARAMETERS, DENSE_PARAMETERS) {
  SHARED VALUE factors[CAPACITY];
  SHARED COLUMN x_rows[CAPACITY];
  SHARED u16 starts[CAPACITY + 1];
  SHARED Sums carries[THREADS];
  const int thread = (int)thread_id();
  u32 group = group_id();
  const i64 panel_index = a.first_panel + take_digit(&group, a.panels);
  const Block opened = OPEN_BLOCK(a.first_block + group);
  const RowBlock block = opened.rows;

  UNROLLED
  for (int u = 0; u < PER_THREAD; ++u) {
    const int i = thread + u * THREADS;
    if (i >= block.entries) continue;
    x_rows[i] = column_at(opened, i);
    factors[i] = value_at(opened, i);
  }
  for (int row = thread; row <= block.rows; row += THREADS) {
    starts[row] = (u16)row_start(opened, row);
  }
  group_barrier();

  const int lanes = 1 << a.log_lanes;
  const int team = thread >> a.log_lanes;
  const i64 wide_column = ((panel_index << a.log_lanes) + (thread & (lanes - 1))) * WIDTH;
  const bool active = wide_column < a.dense.columns;
  const index_t column = active ? (index_t)wide_column : 0;
  GLOBAL const X* x = x_from(x_buffer, column, a.dense);
  const index_t pitch = (index_t)a.dense.x_row;

  // Finishing a row counts as one more step after its entries, so empty rows are shared out too.
  const int steps = block.entries + block.rows;
  const int share = (steps * lanes + THREADS - 1) / THREADS;
  const int first_step = min(team * share, steps);
  const int last_step = min(first_step + share, steps);
  int first_row = 0;
  for (int above = block.rows; first_row < above;) {
    const int middle = (first_row + above) / 2;
    if (starts[middle + 1] + middle < first_step) {
      first_row = middle + 1;
    } else {
      above = middle;
    }
  }

  Sums first_sums = zero_sums();
  int row = first_row;
  int entry = first_step - first_row;
  for (; active && row < block.rows && starts[row + 1] + row < last_step; entry = starts[++row]) {
    const Sums sums = add_entries(zero_sums(), x, pitch, x_rows, factors, entry, starts[row + 1]);
    if (row == first_row) {
      first_sums = sums;
    } else {
      finish_sums(out, other, partial, block, row, column, sums, a.dense);
    }
  }
  if (active)
    carries[thread] = add_entries(zero_sums(), x, pitch, x_rows, factors, entry, last_step - row);
  group_barrier();

  if (row == first_row) return;
  for (int earlier = (starts[first_row] + first_row) / share; earlier < team; ++earlier) {
    const Sums carry = carries[thread - (team - earlier) * lanes];
    UNROLLED
    for (int j = 0; j < WIDTH; ++j) first_sums.at[j] = add(first_sums.at[j], carry.at[j]);
  }
  finish_sums(out, other, partial, block, first_row, column, first_sums, a.dense);
}
