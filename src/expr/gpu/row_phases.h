// What the kernels with row folds share. A team holds its row in registers, and goes over it in
// phases: each finds the folds that need only earlier ones, and the last stores the results.
//
// KEPT_RANK        the first axes, which number the rows
// TEAM             a team's threads, or 0 if the arguments give them. A team that is larger than a
//                  warp is the whole group
// LENGTH           0 if a team holds its whole row. Otherwise each phase reads the rest of it
//                  again, this many slots at a time
// DENSE_ROWS       whether each operand's slots are SLOT_STEPS bytes apart
// STAGED(X)        the inputs that are held, as in LOADED
// PHASES(X)        X(p) for each phase but the last, whose name is LAST
// For a phase p, these are like the macros of slots.h:
// RELOADED_p, LOADED_p   the held inputs that it uses, and the others
// FOLDS_p          X(i, type, fold, identity, function that fetches another lane's number,
//                  whether the order of the fold's arguments matters)
// COMPUTE_p        folds an element into `slot<i>`, and finds earlier phases' folds in `total<i>`
// STORE_FOR_ROW    writes the results that a row has only one of

#define IS_LIVE(first, u) ((first) + (u)*lanes < row_slots)

// Slots past the end of the row are computed too, so that the code has no branches, and the
// compiler can keep a value from one phase for the next. They hold zeros.
#if DENSE_ROWS
#define offset_t i64
#define LOCATE_SLOT(first, u) \
  FOR_EACH (k, OPERANDS) at[u][k] = (i64)(start[k] + (first)*steps[k]) + (u)*lanes * steps[k];
#else
// Such slots are clamped to the row's last, since a gather reads even if its result is unwanted.
#define offset_t index_t
#define LOCATE_SLOT(first, u)                             \
  index_t slot = min((first) + (u)*lanes, row_slots - 1); \
  FOR_EACH (k, OPERANDS) at[u][k] = start[k];             \
  ADVANCE(at[u], slot, KEPT_RANK, RANK)
#endif

#define LOAD_IF_LIVE(k, type, count) \
  in##k[u] = EMPTY_CHUNK;            \
  if (is_live || (ROW_CONSTANT >> k & 1) != 0) LOAD_ONE(k, type, count)

#define LOAD_SLOTS(inputs, first, count)       \
  offset_t at[UNROLL][OPERANDS];               \
  inputs(DECLARE_LOADED) FOR_EACH (u, count) { \
    const bool is_live = IS_LIVE(first, u);    \
    LOCATE_SLOT(first, u)                      \
    inputs(LOAD_IF_LIVE)                       \
  }

#define FOR_EACH_SLOT(p, first, count, action)     \
  LOADED_##p(DECLARE_LOADED) FOR_EACH (u, count) { \
    const bool is_live = IS_LIVE(first, u);        \
    LOADED_##p(LOAD_IF_LIVE) action(p)             \
  }

#define FOR_EACH_OVERFLOW(p, action, after)                                    \
  ROLLED                                                                       \
  for (index_t first = lane + UNROLL * lanes; LENGTH > 0 && first < row_slots; \
       first += LENGTH * lanes) {                                              \
    LOAD_SLOTS(RELOADED_##p, first, LENGTH)                                    \
    FOR_EACH_SLOT(p, first, LENGTH, action)                                    \
    after                                                                      \
  }

#define DECLARE_FOLD(i, type, fold, identity, across, is_ordered) \
  SHARED type of_warps##i[TEAM > WARP ? WARPS : 1];               \
  type slot##i = identity;                                        \
  type run##i = identity;                                         \
  type total##i = identity;
#define END_SLOT(i, type, fold, identity, across, is_ordered) \
  run##i = is_live ? fold(run##i, slot##i, 0) : run##i;
// Short runs of additions keep a sum as accurate as a pairwise one.
#define END_RUN(i, type, fold, identity, across, is_ordered) \
  total##i = fold(total##i, run##i, 0);                      \
  run##i = identity;
// Of two zeros, a maximum is the second. So the lower lane's number comes first in both lanes.
#define FOLD_ACROSS(i, type, fold, identity, across, is_ordered)                  \
  {                                                                               \
    const type other = across(total##i, lane_id() ^ distance, exchange);          \
    const bool is_upper = is_ordered && (lane & distance) != 0;                   \
    total##i = fold(is_upper ? other : total##i, is_upper ? total##i : other, 0); \
  }
#define SHARE_WITH_GROUP(i, type, fold, identity, across, is_ordered) \
  of_warps##i[warp_id()] = total##i;
#define TAKE_FROM_GROUP(i, type, fold, identity, across, is_ordered) \
  total##i = of_warps##i[lane % WARPS];

#define FOLD_SLOT(p)     \
  SLOT_VARIABLES         \
  FOR_EACH (j, VECTOR) { \
    COMPUTE_##p(u, j)    \
  }                      \
  FOLDS_##p(END_SLOT)
#define STORE_SLOT(p)         \
  SLOT_VARIABLES              \
  STORED(DECLARE_STORED)      \
  FOR_EACH (j, VECTOR) {      \
    COMPUTE_##p(u, j)         \
  }                           \
  if (is_live && is_active) { \
    STORED(STORE_ONE)         \
  }

#define DECLARE_PHASE(p) FOLDS_##p(DECLARE_FOLD)
#define FOLD_ACROSS_LANES(p, count)                           \
  for (u32 distance = 1; distance < (count); distance *= 2) { \
    FOLDS_##p(FOLD_ACROSS)                                    \
  }
// clang-format off
#define RUN_PHASE(p)                                   \
  {                                                    \
    FOR_EACH_SLOT(p, lane, UNROLL, FOLD_SLOT)          \
    FOLDS_##p(END_RUN)                                 \
  }                                                    \
  FOR_EACH_OVERFLOW(p, FOLD_SLOT, FOLDS_##p(END_RUN))  \
  FOLD_ACROSS_LANES(p, min(lanes, (index_t)WARP))      \
  if (TEAM > WARP) {                                   \
    if (lane_id() == 0) {                              \
      FOLDS_##p(SHARE_WITH_GROUP)                      \
    }                                                  \
    group_barrier();                                   \
    FOLDS_##p(TAKE_FROM_GROUP)                         \
    FOLD_ACROSS_LANES(p, WARPS)                        \
  }

// Runs every phase on the row whose held inputs have been loaded, and stores the results.
#define FINISH_ROW                                     \
  PHASES(RUN_PHASE)                                    \
  if (is_active && lane == 0) {                        \
    const int u = 0;                                   \
    SLOT_VARIABLES                                     \
    LOADED_ROW(DECLARE_LOADED)                         \
    LOADED_ROW(LOAD_ONE)                               \
    STORE_FOR_ROW(0, 0)                                \
  }                                                    \
  FOR_EACH_SLOT(LAST, lane, UNROLL, STORE_SLOT)        \
  FOR_EACH_OVERFLOW(LAST, STORE_SLOT, )
// clang-format on
