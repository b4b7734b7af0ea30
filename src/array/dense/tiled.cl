// Any product. Tiles of `a` and `b` go through shared memory, and each thread keeps a square of the
// result in registers.
//
// SIDE             the rows and columns of a thread's square
// ACROSS           the threads along a row of the tile
// TILE_TERMS       the terms that are loaded at once
// A_DOWN, B_DOWN   whether `a` and `b` are column-major

#define THREADS_DOWN (THREADS / ACROSS)
#define TILE_ROWS (THREADS_DOWN * SIDE)
#define TILE_COLUMNS (ACROSS * SIDE)

KERNEL(THREADS) tiled(DENSE_PARAMETERS) {
  SHARED Number of_a[TILE_TERMS][TILE_ROWS + 1];
  SHARED Number of_b[TILE_TERMS][TILE_COLUMNS + 1];
  FIND_TILE((index_t)(p.first_group + group_id()))
  const u32 thread = thread_id();
  const int across = thread % ACROSS;
  const int down = thread / ACROSS;
  const index_t first_row = tile_row * TILE_ROWS;
  const index_t first_column = tile_column * TILE_COLUMNS;

  Number sums[SIDE][SIDE];
  FOR_EACH (i, SIDE)
    FOR_EACH (j, SIDE) sums[i][j] = ZERO;

  ROLLED
  for (index_t first = begin; first < end; first += TILE_TERMS) {
    // Loads past an end repeat the last row, column or term, and are not used.
    FOR_EACH (load, TILE_ROWS * TILE_TERMS / THREADS) {
      const u32 e = load * THREADS + thread;
      const int i = A_DOWN ? e % TILE_ROWS : e / TILE_TERMS;
      const int t = A_DOWN ? e / TILE_ROWS : e % TILE_TERMS;
      of_a[t][i] =
          number_in_a(*AT(a, min(first_row + i, (index_t)p.rows - 1), min(first + t, end - 1)));
    }
    FOR_EACH (load, TILE_COLUMNS * TILE_TERMS / THREADS) {
      const u32 e = load * THREADS + thread;
      const int j = B_DOWN ? e / TILE_TERMS : e % TILE_COLUMNS;
      const int t = B_DOWN ? e % TILE_TERMS : e / TILE_COLUMNS;
      of_b[t][j] = number_in_b(
          *AT(b, min(first + t, end - 1), min(first_column + j, (index_t)p.columns - 1)));
    }
    group_barrier();
    const int terms = (int)min((index_t)TILE_TERMS, end - first);
    for (int t = 0; t < terms; ++t) {
      FOR_EACH (i, SIDE)
        FOR_EACH (j, SIDE) {
          sums[i][j] = multiply_add(of_a[t][i * THREADS_DOWN + down], of_b[t][j * ACROSS + across],
                                    sums[i][j]);
        }
    }
    group_barrier();
  }

  FOR_EACH (i, SIDE)
    FOR_EACH (j, SIDE) {
      const index_t row = first_row + i * THREADS_DOWN + down;
      const index_t column = first_column + j * ACROSS + across;
      if (row < (index_t)p.rows && column < (index_t)p.columns)
        *AT(out, row, column) = RESULT(row, column, sums[i][j]);
    }
}
