// Transposes small elements into rows that are not aligned, where tiles.cl would leave a partly
// written sector at each end of every short run.
//
// The output's innermost axes are flattened into one. A group takes a band of THREADS positions
// along it, each thread reading its own run of the source. Bands overlap by a sector, so that every
// output run can start and end on one.
//
// LOADS           the chunks in a thread's run

#define PER_CHUNK (16 / SRC_SIZE)
#define OVERLAP (SECTOR_BYTES / OUT_SIZE)
// A run's offset in shared memory is congruent to its address mod 16, so both move aligned chunks.
#define MOST_PITCH (THREADS * OUT_SIZE + 16)
#define SLOTS (THREADS / VECTOR + 1)

KERNEL(THREADS) copy_bands(GLOBAL const u8* src, GLOBAL u8* out, const BandArguments a) {
  SHARED u32x4 stage[LOADS * PER_CHUNK * MOST_PITCH / 16 + 2];
  src += a.ends.src_base;
  out += a.ends.out_base;
  const u32 thread = thread_id();

  u32 tile = group_id();
  const u32 first_digit = take_digit(&tile, a.bands_first ? a.bands : a.strips);
  const u32 second_digit = take_digit(&tile, a.bands_first ? a.strips : a.bands);
  const u32 band = a.bands_first ? first_digit : second_digit;
  const u32 first_column = (a.bands_first ? second_digit : first_digit) * a.strip_columns;
  const u32 first_row = band * (THREADS - OVERLAP);
  const int columns = (int)min(a.strip_columns, a.columns - first_column);
  const int rows = (int)min((u32)THREADS, a.rows - first_row);
  index_t from = (index_t)a.ends.src_first + (index_t)first_column * SRC_SIZE;
  index_t to = (index_t)a.ends.out_first + (index_t)first_column * (index_t)a.column_stride +
               (index_t)first_row * OUT_SIZE;
  u32 row = first_row + thread;
  UNROLLED
  for (int k = 0; k < MAX_BAND_AXES; ++k) {
    if (k >= a.rank) continue;
    const bool in_row = k < a.row_rank;
    u32 index = in_row ? row : tile;
    const index_t position = (index_t)take_digit(&index, a.axes[k].extent);
    from += position * (index_t)a.axes[k].src_stride;
    to += in_row ? 0 : position * (index_t)a.axes[k].out_stride;
    row = in_row ? index : row;
    tile = in_row ? tile : index;
  }
  const int pitch = THREADS * OUT_SIZE + (int)(a.column_stride & 15);
  IN_SHARED u8* staged = (IN_SHARED u8*)stage + (int)(to & 15);

  if (thread < rows) {
    const int shift = (int)(from & 15);
    Chunk chunks[LOADS + 1];
    UNROLLED
    for (int u = 0; u <= LOADS; ++u) {
      chunks[u] = 16 * u < shift + columns * SRC_SIZE
                      ? load_readable(src, from - shift + 16 * u, 16, a.ends)
                      : EMPTY_CHUNK;
    }
    IN_SHARED u8* place = staged + thread * OUT_SIZE;
    UNROLLED
    for (int u = 0; u < LOADS; ++u) {
      // With `break`, compiling takes a quarter longer.
      if (u * PER_CHUNK >= columns) continue;
      const Chunk run = shift_chunks(chunks[u], chunks[u + 1], 16, shift, SRC_SIZE);
      UNROLLED
      for (int i = 0; i < PER_CHUNK; ++i, place += pitch) {
        *(IN_SHARED OUT*)place = convert(ELEMENT(SRC, run, i), a.ends.scale);
      }
    }
  }
  group_barrier();

  const bool is_last = band + 1 == a.bands.value;
  for (u32 i = thread; i < columns * SLOTS; i += THREADS) {
    const int column = (int)(i / SLOTS);
    const index_t run = to + column * (index_t)a.column_stride;
    // These offsets are in bytes from the run's first element.
    const int to_sector = (int)(-run & (SECTOR_BYTES - 1));
    const int begin = band == 0 ? 0 : to_sector;
    const int end = is_last ? rows * OUT_SIZE : to_sector + (THREADS - OVERLAP) * OUT_SIZE;
    const int at = begin - (int)((run + begin) & 15) + (int)(i % SLOTS) * 16;
    if (at >= end) continue;
    const Chunk chunk = *(IN_SHARED const u32x4*)(staged + column * pitch + at);
    store_in_row(out + (run + at), chunk, (at - begin) / OUT_SIZE, (end - begin) / OUT_SIZE);
  }
}
