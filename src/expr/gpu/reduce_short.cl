// A program with reductions of only a few slots, along the innermost axis and perhaps others. A
// thread takes several whole results, so that it has enough loads in flight.
//
// LENGTH           the slots of one result

#define DECLARE_SUMS(k, type, fold, identity) \
  type sums##k[VECTOR];                       \
  FOR_EACH (j, VECTOR) sums##k[j] = identity;
#define WRITE_SUMS(k, type, fold, identity)                                  \
  FOR_EACH (j, VECTOR - 1) sums##k[0] = fold(sums##k[0], sums##k[j + 1], 0); \
  *(GLOBAL type*)(p##k + at[result * LENGTH][k]) = sums##k[0];

KERNEL(THREADS) reduce_short(PARAMETERS) {
  BUFFERS(MOVE_TO_START)
  const index_t first = (index_t)(a.header.first_group + group_id()) * (THREADS * UNROLL / LENGTH) +
                        (index_t)thread_id();
  index_t at[UNROLL][OPERANDS];
  LOADED(DECLARE_LOADED)

  FOR_EACH (result, UNROLL / LENGTH) {
    index_t kept = first + result * THREADS;
    if (kept >= (index_t)a.header.kept) continue;
    index_t start[OPERANDS];
    FOR_EACH (k, OPERANDS) start[k] = 0;
    ADVANCE(start, kept, 0, KEPT_RANK)
    FOR_EACH (step, LENGTH) {
      const int u = result * LENGTH + step;
      index_t slot = step;
      FOR_EACH (k, OPERANDS) at[u][k] = start[k];
      ADVANCE(at[u], slot, KEPT_RANK, RANK)
      LOADED(LOAD_ONE)
    }
  }
  FOR_EACH (result, UNROLL / LENGTH) {
    if (first + result * THREADS >= (index_t)a.header.kept) continue;
    REDUCED(DECLARE_SUMS)
    FOR_EACH (step, LENGTH) {
      const int u = result * LENGTH + step;
      FINISH_SLOT
    }
    REDUCED(WRITE_SUMS)
  }
}
