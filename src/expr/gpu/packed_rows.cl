// A program with row folds, for short rows that lie end to end but are too ill aligned for wide
// slots. A group moves many rows at once between memory and a shared tile, in aligned chunks, and
// its teams work on them there. See row_phases.h.

#define ROUNDS PACKED_ROUNDS(UNROLL)
#define IN_CHUNK(type) (16 / (int)sizeof(type))
#define CHUNKS_EACH(type) ((UNROLL * ROUNDS + IN_CHUNK(type) - 1) / IN_CHUNK(type))
#define IN_TILE(k, type) ((IN_SHARED type*)tile##k)
#define IN_MEMORY(k, type) ((GLOBAL type*)p##k + first_row * row_slots)
#define FOR_EACH_CHUNK(type)      \
  FOR_EACH (i, CHUNKS_EACH(type)) \
    if (thread + i * THREADS < elements / IN_CHUNK(type))
// Only the last tile can end within a chunk.
#define LEFT_OVER(type) (elements / IN_CHUNK(type) * IN_CHUNK(type) + thread)

#define DECLARE_OUTPUT_TILE(k, type) \
  SHARED Chunk tile##k[THREADS * UNROLL * ROUNDS / IN_CHUNK(type)];
#define DECLARE_INPUT_TILE(k, type, count) DECLARE_OUTPUT_TILE(k, type)
#define FETCH_TILE(k, type, count)     \
  Chunk fetched##k[CHUNKS_EACH(type)]; \
  FOR_EACH_CHUNK(type)                 \
  fetched##k[i] = ((GLOBAL const Chunk*)IN_MEMORY(k, type))[thread + i * THREADS];
#define FILL_TILE(k, type, count)                                     \
  FOR_EACH_CHUNK(type) tile##k[thread + i * THREADS] = fetched##k[i]; \
  if (LEFT_OVER(type) < elements)                                     \
    IN_TILE(k, type)[LEFT_OVER(type)] = IN_MEMORY(k, type)[LEFT_OVER(type)];
#define EMPTY_TILE(k, type)                                                                  \
  FOR_EACH_CHUNK(type)                                                                       \
  ((GLOBAL Chunk*)IN_MEMORY(k, type))[thread + i * THREADS] = tile##k[thread + i * THREADS]; \
  if (LEFT_OVER(type) < elements)                                                            \
    IN_MEMORY(k, type)[LEFT_OVER(type)] = IN_TILE(k, type)[LEFT_OVER(type)];

#define LOAD_FROM_TILE(k, type, count) \
  in##k[u] = EMPTY_CHUNK;              \
  if (IS_LIVE(lane, u)) PUT(type, in##k[u], 0, IN_TILE(k, type)[place + u * lanes]);
#undef STORE_ONE
#define STORE_ONE(k, type) IN_TILE(k, type)[place + u * lanes] = ELEMENT(type, out##k, 0);

#define RESET_FOLD(i, type, fold, identity, across, is_ordered) total##i = identity;
#define RESET_PHASE(p) FOLDS_##p(RESET_FOLD)

KERNEL(THREADS) packed_rows(PARAMETERS) {
  SHARED u32 exchange[EXCHANGE_WORDS];
  STAGED(DECLARE_INPUT_TILE)
  STORED(DECLARE_OUTPUT_TILE)
  PHASES(DECLARE_PHASE)
  BUFFERS(MOVE_TO_START)
  const int steps[OPERANDS] = {SLOT_STEPS};
  const int thread = (int)thread_id();
  const index_t row_slots = (index_t)a.header.reduced;
  const int log_lanes = TEAM == 1 ? 0 : (int)a.header.log_lanes;
  const index_t lanes = 1 << log_lanes;
  const index_t lane = thread & (lanes - 1);
  const int teams = THREADS >> log_lanes;
  const index_t first_row = (index_t)(a.header.first_group + group_id()) * teams * ROUNDS;
  const int rows = (int)min((index_t)a.header.kept - first_row, (index_t)(teams * ROUNDS));
  const int elements = rows * (int)row_slots;
  STAGED(FETCH_TILE)
  STAGED(FILL_TILE)
  group_barrier();

  ROLLED
  for (int round = 0; round < ROUNDS; ++round) {
    // Spare teams repeat the last row, since every thread must take part in the exchanges.
    const int team = round * teams + (thread >> log_lanes);
    const bool is_active = team < rows;
    const int row = min(team, rows - 1);
    const int place = row * (int)row_slots + (int)lane;
    index_t start[OPERANDS];
    FOR_EACH (k, OPERANDS) start[k] = (first_row + row) * STRIDE(0, k);
    offset_t at[UNROLL][OPERANDS];
    STAGED(DECLARE_LOADED)
    FOR_EACH (u, UNROLL) {
      LOCATE_SLOT(lane, u)
      STAGED(LOAD_FROM_TILE)
    }
    PHASES(RESET_PHASE)
    FINISH_ROW
  }
  group_barrier();
  STORED(EMPTY_TILE)
}
