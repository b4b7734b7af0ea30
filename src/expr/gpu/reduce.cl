// A program with reductions. Some lanes share a kept slot and take turns along a span of the
// reduced ones, and a tree in shared memory then folds their sums.
//
// KEPT_RANK        the first axes, which are not reduced
// INNER_REDUCED    whether a slot's elements go into one result, or into VECTOR of them

#define RESULTS (INNER_REDUCED ? 1 : VECTOR)

#define DECLARE_REDUCED(k, type, fold, identity) \
  SHARED type shared##k[RESULTS][THREADS];       \
  type sums##k[VECTOR];                          \
  FOR_EACH (j, VECTOR) sums##k[j] = identity;
#define SHARE_ONE(k, type, fold, identity)                                         \
  FOR_EACH (j, VECTOR - RESULTS) sums##k[0] = fold(sums##k[0], sums##k[j + 1], 0); \
  FOR_EACH (j, RESULTS) shared##k[j][thread] = sums##k[j];
#define FOLD_ONE(k, type, fold, identity) \
  FOR_EACH (j, RESULTS) shared##k[j][thread] = fold(shared##k[j][thread], shared##k[j][other], 0);
#define WRITE_ONE(k, type, fold, identity)                                                         \
  FOR_EACH (j, RESULTS) {                                                                          \
    const index_t place = start[k] + (INNER_REDUCED ? 0 : j * (STRIDE(0, k) / VECTOR));            \
    ((GLOBAL type*)(p##k + place))[split * (index_t)a.header.split_stride] = shared##k[j][thread]; \
  }

// The compiler hoists a load out of the loop only if no branch guards it.
#define LOAD_IF_CONSTANT(k, type, count) \
  if ((ROW_CONSTANT >> k & 1) != 0) LOAD_ONE(k, type, count)
#define LOAD_IF_VARYING(k, type, count) \
  if ((ROW_CONSTANT >> k & 1) == 0) LOAD_ONE(k, type, count)

KERNEL(THREADS) reduce(PARAMETERS) {
  REDUCED(DECLARE_REDUCED)
  BUFFERS(MOVE_TO_START)
  const int thread = (int)thread_id();
  const int lanes = 1 << (int)a.header.log_lanes;
  const int teams = THREADS >> (int)a.header.log_lanes;
  const int lane = INNER_REDUCED ? thread & (lanes - 1) : thread * lanes / THREADS;
  const int team = INNER_REDUCED ? thread >> (int)a.header.log_lanes : thread & (teams - 1);

  const index_t group = (index_t)(a.header.first_group + group_id());
  // Groups that run together take the same span, so an operand that they share stays in the cache.
  const index_t split = group / (index_t)a.header.kept_groups;
  index_t kept = group % (index_t)a.header.kept_groups * teams + team;
  const bool active = kept < (index_t)a.header.kept;
  index_t start[OPERANDS];
  FOR_EACH (k, OPERANDS) start[k] = 0;
  if (active) ADVANCE(start, kept, 0, KEPT_RANK)

  const index_t begin = split * (index_t)a.header.span;
  const index_t end = active ? min(begin + (index_t)a.header.span, (index_t)a.header.reduced) : 0;
  ROLLED
  for (index_t first = begin + lane; first < end; first += UNROLL * lanes) {
    index_t at[UNROLL][OPERANDS];
    LOADED(DECLARE_LOADED)
    FOR_EACH (u, UNROLL) {
      index_t slot = first + u * lanes;
      FOR_EACH (k, OPERANDS) at[u][k] = start[k];
      LOADED(LOAD_IF_CONSTANT)
      if (slot >= end) continue;
      ADVANCE(at[u], slot, KEPT_RANK, RANK)
      LOADED(LOAD_IF_VARYING)
    }
    FOR_EACH (u, UNROLL) {
      if (first + u * lanes >= end) continue;
      FINISH_SLOT
    }
  }

  REDUCED(SHARE_ONE)
  for (int step = lanes / 2; step > 0; step /= 2) {
    group_barrier();
    const int other = thread + step * (INNER_REDUCED ? 1 : teams);
    if (lane < step) {
      REDUCED(FOLD_ONE)
    }
  }
  if (active && lane == 0) {
    REDUCED(WRITE_ONE)
  }
}
