// A program with reductions over all pairs, such as the distances from many points to some centres.
// Each input varies along the kept axes or along the reduced ones, and not both. A thread takes
// several results, so it loads the first kind once, and uses each load of the second several times.
//
// KEPT_RANK, INNER_REDUCED    as in reduce.cl

#define DECLARE_SUMS(k, type, fold, identity) \
  type runs##k[UNROLL][VECTOR];               \
  type totals##k[UNROLL][VECTOR];             \
  FOR_EACH (u, UNROLL)                        \
    FOR_EACH (j, VECTOR) runs##k[u][j] = totals##k[u][j] = identity;
#define CHOOSE_SUMS(k, type, fold, identity) type* const sums##k = runs##k[u];
#define END_RUN(k, type, fold, identity)                       \
  FOR_EACH (j, VECTOR) {                                       \
    totals##k[u][j] = fold(totals##k[u][j], runs##k[u][j], 0); \
    runs##k[u][j] = identity;                                  \
  }
#define WRITE_SUMS(k, type, fold, identity)                          \
  FOR_EACH (j, INNER_REDUCED ? VECTOR - 1 : 0)                       \
    totals##k[u][0] = fold(totals##k[u][0], totals##k[u][j + 1], 0); \
  FOR_EACH (j, INNER_REDUCED ? 1 : VECTOR)                           \
    *(GLOBAL type*)(p##k + (start[u][k] + j * (STRIDE(0, k) / VECTOR))) = totals##k[u][j];

#define LOAD_FOR_RESULT(k, type, count) \
  if ((ROW_CONSTANT >> k & 1) != 0)     \
    in##k[u] = load_chunk_cached(p##k + start[u][k], (count) * sizeof(type));
#define LOAD_FOR_STEP(k, type, count)                                               \
  if ((ROW_CONSTANT >> k & 1) == 0) {                                               \
    const Chunk chunk = load_chunk_cached(p##k + along[k], (count) * sizeof(type)); \
    FOR_EACH (u, UNROLL) in##k[u] = chunk;                                          \
  }

KERNEL(THREADS) reduce_pairs(PARAMETERS) {
  BUFFERS(MOVE_TO_START)
  const index_t first =
      (index_t)(a.header.first_group + group_id()) * (THREADS * UNROLL) + (index_t)thread_id();
  index_t start[UNROLL][OPERANDS];
  LOADED(DECLARE_LOADED)
  REDUCED(DECLARE_SUMS)
  // Results past the end repeat the last, so that the loop has no branches.
  FOR_EACH (u, UNROLL) {
    index_t kept = min(first + u * THREADS, (index_t)a.header.kept - 1);
    FOR_EACH (k, OPERANDS) start[u][k] = 0;
    ADVANCE(start[u], kept, 0, KEPT_RANK)
    LOADED(LOAD_FOR_RESULT)
  }

  const index_t steps = (index_t)a.header.reduced;
  ROLLED
  for (index_t begin = 0; begin < steps; begin += LONGEST_RUN) {
    ROLLED
    for (index_t step = begin; step < min(begin + LONGEST_RUN, steps); ++step) {
      index_t along[OPERANDS];
      index_t slot = step;
      FOR_EACH (k, OPERANDS) along[k] = 0;
      ADVANCE(along, slot, KEPT_RANK, RANK)
      LOADED(LOAD_FOR_STEP)
      index_t at[UNROLL][OPERANDS];
      FOR_EACH (u, UNROLL) {
        FOR_EACH (k, OPERANDS) at[u][k] = start[u][k] + along[k];
        REDUCED(CHOOSE_SUMS)
        FINISH_SLOT
      }
    }
    FOR_EACH (u, UNROLL) {
      REDUCED(END_RUN)
    }
  }
  FOR_EACH (u, UNROLL) {
    if (first + u * THREADS >= (index_t)a.header.kept) continue;
    REDUCED(WRITE_SUMS)
  }
}
