// A matrix times a few columns. `a` streams through registers once, while the rows of `b` that it
// meets wait in shared memory. The lanes of a team share some rows, and take turns along them.
//
// COLUMNS          the number of columns in `b`
// LANES            the threads in a team
// VECTOR           the elements of `a` in one load
// DOWN             whether those lie down a column, rather than along a row
// ROW_LOADS, STEPS a thread has ROW_LOADS times STEPS loads in flight
// ROUND_ROWS       how many of a thread's rows are added across its team at once
// B_DOWN, OUT_DOWN whether `b` and the output are column-major

#define TEAMS (THREADS / LANES)
#define LOAD_ROWS (DOWN ? VECTOR : 1)
#define LOAD_TERMS (DOWN ? 1 : VECTOR)
#define THREAD_ROWS (ROW_LOADS * LOAD_ROWS)
#define TILE_TERMS (STEPS * LANES * LOAD_TERMS)
#define ROW_OF(team, i) \
  (first_row + ((i) / LOAD_ROWS * TEAMS + (team)) * LOAD_ROWS + (i) % LOAD_ROWS)

// A thread's numbers from the panel are adjacent, and padding spreads the stores over the banks.
#define PANEL_SIZE (COLUMNS * (TILE_TERMS + 4))
#define PANEL(term, j) shared[DOWN ? (term)*COLUMNS + (j) : (j) * (TILE_TERMS + 4) + (term)]
#define PANEL_LOADS ((TILE_TERMS * COLUMNS + THREADS - 1) / THREADS)
#define PANEL_TERM(e) (B_DOWN ? (e) % TILE_TERMS : (e) / COLUMNS)
#define PANEL_COLUMN(e) (B_DOWN ? (e) / TILE_TERMS : (e) % COLUMNS)

#define ROUND_SLOTS (TEAMS * ROUND_ROWS)
#define ROUND_SUMS (ROUND_SLOTS * COLUMNS)
#define LANE_SUM(lane, sum) shared[(lane) * (ROUND_SUMS + 1) + (sum)]

KERNEL(THREADS) thin(DENSE_PARAMETERS) {
  SHARED Number shared[LARGER(PANEL_SIZE, LANES * (ROUND_SUMS + 1))] __attribute__((aligned(16)));
  FIND_TILE((index_t)(p.first_group + group_id()))
  const u32 thread = thread_id();
  const int lane = DOWN ? thread / TEAMS : thread % LANES;
  const int team = DOWN ? thread % TEAMS : thread / LANES;
  const index_t first_row = tile_row * (TEAMS * THREAD_ROWS);

  // Rows past the end repeat the last, and are not written.
  index_t row_offsets[ROW_LOADS];
  FOR_EACH (i, ROW_LOADS) {
    const index_t row = min((index_t)ROW_OF(team, i * LOAD_ROWS), (index_t)p.rows - LOAD_ROWS);
    row_offsets[i] = row * (index_t)p.a.row;
  }
  const index_t term_stride = LOAD_TERMS > 1 ? 1 : (index_t)p.a.column;
  Number sums[THREAD_ROWS][COLUMNS];
  FOR_EACH (i, THREAD_ROWS)
    FOR_EACH (j, COLUMNS) sums[i][j] = ZERO;

  ROLLED
  for (index_t first = begin; first < end; first += TILE_TERMS) {
    B staged[PANEL_LOADS];
    FOR_EACH (i, PANEL_LOADS) {
      const u32 e = i * THREADS + thread;
      const index_t term = first + (index_t)PANEL_TERM(e);
      staged[i] = ELEMENT(B, EMPTY_CHUNK, 0);
      if (e < TILE_TERMS * COLUMNS && term < end)
        staged[i] = *AT(b, term, (index_t)PANEL_COLUMN(e));
    }
    Chunk loaded[STEPS][ROW_LOADS];
    FOR_EACH (step, STEPS) {
      const index_t term = first + (step * LANES + lane) * LOAD_TERMS;
      FOR_EACH (i, ROW_LOADS) {
        loaded[step][i] = load_chunk_if(term < end, a + (row_offsets[i] + term * term_stride),
                                        VECTOR * sizeof(A));
      }
    }
    group_barrier();
    FOR_EACH (i, PANEL_LOADS) {
      const u32 e = i * THREADS + thread;
      if (e < TILE_TERMS * COLUMNS) PANEL(PANEL_TERM(e), PANEL_COLUMN(e)) = number_in_b(staged[i]);
    }
    group_barrier();
    FOR_EACH (step, STEPS)
      FOR_EACH (j, COLUMNS)
        FOR_EACH (t, LOAD_TERMS) {
          const Number factor = PANEL((step * LANES + lane) * LOAD_TERMS + t, j);
          FOR_EACH (i, THREAD_ROWS) {
            const A element = ELEMENT(A, loaded[step][i / LOAD_ROWS], i % LOAD_ROWS + t);
            sums[i][j] = multiply_add(number_in_a(element), factor, sums[i][j]);
          }
        }
  }

  // The sums go through shared memory, so that adjacent threads write adjacent results.
  FOR_EACH (round, THREAD_ROWS / ROUND_ROWS) {
    group_barrier();
    FOR_EACH (i, ROUND_ROWS)
      FOR_EACH (j, COLUMNS) {
        const int slot = LOAD_ROWS > 1 ? team * ROUND_ROWS + i : i * TEAMS + team;
        LANE_SUM(lane, OUT_DOWN ? j * ROUND_SLOTS + slot : slot * COLUMNS + j) =
            sums[round * ROUND_ROWS + i][j];
      }
    group_barrier();
    for (u32 e = thread; e < ROUND_SUMS; e += THREADS) {
      const u32 slot = OUT_DOWN ? e % ROUND_SLOTS : e / COLUMNS;
      const index_t column = OUT_DOWN ? e / ROUND_SLOTS : e % COLUMNS;
      const u32 owner = LOAD_ROWS > 1 ? slot / ROUND_ROWS : slot % TEAMS;
      const u32 i = round * ROUND_ROWS + (LOAD_ROWS > 1 ? slot % ROUND_ROWS : slot / TEAMS);
      const index_t row = (index_t)ROW_OF(owner, i);
      Number sum = LANE_SUM(0, e);
      for (int other = 1; other < LANES; ++other) sum = add(sum, LANE_SUM(other, e));
      if (row < (index_t)p.rows) *AT(out, row, column) = RESULT(row, column, sum);
    }
  }
}
