// Copies a tile through shared memory, so that both sides move aligned chunks whatever the
// permutation. A tile is a box over any axes. The source sees it as runs of nearby bytes, the
// output as runs of adjacent elements, and small tables, made by each group, connect the two.
//
// Source runs are staged as they are, at offsets congruent to their addresses mod 16. An element's
// place is then the sum of one entry for its output run and one for its column in that run.
//
// LOADS           the chunks that each thread stages
// STAGE_CHUNKS    the room for them, with padding

typedef struct __attribute__((aligned(2 * sizeof(index_t)))) {
  index_t offset;
  int staged;
} Run;

// Threads of a warp read rows that are VECTOR apart. Moving those on by one more chunk each puts
// them in different banks.
#define SKEW(position) ((int)((position) / VECTOR) * 16)

#define LOCATE(run, index, digits, rank, skewed)                   \
  UNROLLED                                                         \
  for (int k = 0; k < MAX_DIGITS; ++k) {                           \
    if (k >= (rank)) continue;                                     \
    const u32 rest = multiply_high(index, (digits)[k].magic);      \
    const int position = (int)(index - rest * (digits)[k].extent); \
    (run).offset += position * (index_t)(digits)[k].stride;        \
    (run).staged += position * (digits)[k].staged * SRC_SIZE;      \
    if (k == 0 && (skewed)) (run).staged += SKEW(position);        \
    index = rest;                                                  \
  }

KERNEL(THREADS) copy_tiles(GLOBAL const u8* src, GLOBAL u8* out, const TileArguments a) {
  SHARED u32x4 stage[STAGE_CHUNKS];
  SHARED Run src_runs[MAX_RUNS];
  SHARED Run out_runs[MAX_RUNS];
  // This has a chunk's margin on either side, for the slots that hang over a run's ends.
  SHARED short columns[MAX_RUN_LENGTH + 3 * VECTOR];
  src += a.ends.src_base;
  out += a.ends.out_base;
  const u32 thread = thread_id();

  index_t src_tile = (index_t)a.ends.src_first;
  index_t out_tile = (index_t)a.ends.out_first;
  u32 tile = group_id();
  UNROLLED
  for (int k = 0; k < MAX_TILE_AXES; ++k) {
    if (k >= a.tile_rank) continue;
    const u32 start = min(take_digit(&tile, a.axes[k].tiles) * a.axes[k].step, a.axes[k].last);
    src_tile += (index_t)start * (index_t)a.axes[k].src_stride;
    out_tile += (index_t)start * (index_t)a.axes[k].out_stride;
  }
  src_tile -= a.src_lead;
  const int misalignment = (int)(src_tile & 15);

  ROLLED
  for (u32 i = thread; i < a.src_runs; i += THREADS) {
    Run run = {src_tile, misalignment};
    u32 index = i;
    LOCATE(run, index, a.src_digits, a.src_rank, a.skewed);
    src_runs[i] = run;
  }
  group_barrier();

  u32x4 chunks[LOADS];
  int places[LOADS];
  UNROLLED
  for (int u = 0; u < LOADS; ++u) {
    u32 index = thread + u * THREADS;
    const int ahead = 16 * (int)take_digit(&index, a.chunks_per_run);
    places[u] = -1;
    if (index >= a.src_runs) continue;
    const Run run = src_runs[index];
    const int lead = run.staged & 15;
    if (ahead >= lead + a.src_run_bytes) continue;
    places[u] = (run.staged + ahead) >> 4;
    chunks[u] = load_readable(src, run.offset - lead + ahead, 16, a.ends);
  }

  // The output's tables are made while the loads are in flight.
  ROLLED
  for (u32 i = thread; i < a.out_runs; i += THREADS) {
    u32 index = i;
    const int piece = (int)min(take_digit(&index, a.pieces) * a.piece_step, (u32)a.piece_last);
    Run run = {out_tile + piece * a.piece_stride * (index_t)a.out_step,
               misalignment + a.src_lead + piece * a.piece_staged * SRC_SIZE};
    LOCATE(run, index, a.out_digits, a.out_rank, false);
    out_runs[i] = run;
  }
  ROLLED
  for (int i = (int)(THREADS - 1 - thread); i < (a.slots_per_run.value + 1) * VECTOR;
       i += THREADS) {
    Run column = {0, 0};
    u32 index = (u32)max(min(i - VECTOR, a.out_run_length - 1), 0);
    LOCATE(column, index, a.column_digits, a.column_rank, a.skewed);
    columns[i] = (short)(column.staged / SRC_SIZE);
  }
  UNROLLED
  for (int u = 0; u < LOADS; ++u) {
    if (places[u] >= 0) stage[places[u]] = chunks[u];
  }
  group_barrier();

  // A thread keeps its slot from run to run, and so its columns. A run that starts `lead` elements
  // past an aligned address takes that many from the slot before, and the chunk is rotated.
  u32 first_run = thread;
  const int slot = (int)take_digit(&first_run, a.slots_per_run) * VECTOR;
  const u32 runs_at_once = divide(THREADS, a.slots_per_run);
  if (first_run >= runs_at_once) return;
  int own[VECTOR];
  int earlier[VECTOR];
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) {
    own[i] = columns[VECTOR + slot + i] * SRC_SIZE;
    earlier[i] = columns[slot + i] * SRC_SIZE;
  }

  for (u32 r = first_run; r < a.out_runs; r += runs_at_once) {
    const Run run = out_runs[r];
    const int lead = OUT_ALIGNED ? 0 : (int)((u32)run.offset / OUT_SIZE % VECTOR);
    Chunk chunk = EMPTY_CHUNK;
    UNROLLED
    for (int i = 0; i < VECTOR; ++i) {
      const int place = run.staged + (i + lead < VECTOR ? own[i] : earlier[i]);
      PUT(OUT, chunk, i,
          convert(*(IN_SHARED const SRC*)((IN_SHARED const u8*)stage + place), a.ends.scale));
    }
    if (!OUT_ALIGNED)
      chunk = shift_chunks(chunk, chunk, VECTOR * OUT_SIZE, (VECTOR - lead) % VECTOR * OUT_SIZE,
                           OUT_SIZE);
    const int column = slot - lead;
    const index_t step = VECTOR == 1 ? (index_t)a.out_step : OUT_SIZE;
    store_in_row(out + (run.offset + column * step), chunk, column, a.out_run_length);
  }
}
