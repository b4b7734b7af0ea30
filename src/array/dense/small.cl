// Batches of small matrices, and short sums. A team of lanes makes a few adjacent results straight
// from memory, and the cache serves what its neighbours read too.
//
// LANES            the threads in a team
// TERMS            the adjacent elements of `a` in one load
// COLUMNS          the same for `b` and the output
// ADDS_SPLITS      whether `a` holds the parts of split sums, which are only to be added up

KERNEL(THREADS) small(DENSE_PARAMETERS) {
  const int lane = thread_id() % LANES;
  const i64 tile = (p.first_group + group_id()) * (THREADS / LANES) + thread_id() / LANES;
  FIND_TILE((index_t)min(tile, p.tiles - 1))
  const index_t column = tile_column * COLUMNS;

  Number sums[COLUMNS];
  FOR_EACH (j, COLUMNS) sums[j] = ZERO;
  _Pragma("unroll 4") for (index_t term = lane * TERMS; term < end; term += LANES * TERMS) {
#if ADDS_SPLITS
    sums[0] = add(sums[0], number_in_a(AT(a, tile_row, column)[term * (index_t)p.split_stride]));
#else
    const Chunk of_a = load_chunk_cached(AT(a, tile_row, term), TERMS * sizeof(A));
    FOR_EACH (t, TERMS) {
      const Number factor = number_in_a(ELEMENT(A, of_a, t));
      const Chunk of_b = load_chunk_cached(AT(b, term + t, column), COLUMNS * sizeof(B));
      FOR_EACH (j, COLUMNS)
        sums[j] = multiply_add(factor, number_in_b(ELEMENT(B, of_b, j)), sums[j]);
    }
#endif
  }

#if LANES > 1
  SHARED Number shared[COLUMNS][THREADS];
  for (int step = LANES / 2; step > 0; step /= 2) {
    if (lane >= step && lane < 2 * step)
      FOR_EACH (j, COLUMNS) shared[j][thread_id()] = sums[j];
    group_barrier();
    if (lane < step)
      FOR_EACH (j, COLUMNS) sums[j] = add(sums[j], shared[j][thread_id() + step]);
  }
#endif
  if (lane == 0 && tile < p.tiles) {
    Chunk results = EMPTY_CHUNK;
    FOR_EACH (j, COLUMNS) PUT(OUT, results, j, RESULT(tile_row, column + j, sums[j]));
    store_chunk_cached(AT(out, tile_row, column), results, COLUMNS * sizeof(OUT));
  }
}
