// Sets a bit for each element that a compaction chooses, and counts them in each tile.
//
// RUN_STARTS        whether it chooses those that differ from the one before, rather than from zero
// ALIGNED           whether the input is aligned to 16 bytes

#define TILE (THREADS * 32)
#define PER_CHUNK (16 / (int)sizeof(BITS))
// A thread takes whole chunks of elements, which make whole bytes of bits.
#define RUN (PER_CHUNK > 8 ? PER_CHUNK : 8)
#define RUNS (32 / RUN)

FUNCTION bool is_chosen(BITS bits, BITS before, const MarkArguments a) {
  if (!RUN_STARTS) return (BITS)(bits & ~(BITS)a.order.sign) != 0;
  const bool is_nan = IS_FLOAT && a.equal_nan == 0 && IS_NAN_BITS(BITS, bits, a.order);
  return is_nan || key_of(bits) != key_of(before);
}

KERNEL(THREADS)
mark(GLOBAL const u8* x_bytes, GLOBAL u8* RESTRICT marks, GLOBAL u32* RESTRICT counts,
     const MarkArguments a) {
  SHARED u32 exchange[EXCHANGE_WORDS];
  const u32 thread = thread_id();
  const i64 tile = a.first_group + group_id();
  const u32 count = (u32)min((i64)TILE, a.size - tile * TILE);
  GLOBAL const BITS* x = (GLOBAL const BITS*)(x_bytes + a.x_offset) + tile * TILE;

  u32 word = 0;
  if (ALIGNED && count == TILE) {
    UNROLLED
    for (u32 r = 0; r < RUNS; ++r) {
      GLOBAL const BITS* run = x + (r * THREADS + thread) * RUN;
      BITS before = RUN_STARTS && (tile > 0 || r > 0 || thread > 0) ? run[-1] : 0;
      UNROLLED
      for (int first = 0; first < RUN; first += PER_CHUNK) {
        const Chunk chunk = load_chunk_cached(run + first, 16);
        UNROLLED
        for (int i = 0; i < PER_CHUNK; ++i) {
          const BITS bits = ELEMENT(BITS, chunk, i);
          word |= (u32)is_chosen(bits, before, a) << (r * RUN + first + i);
          before = bits;
        }
      }
    }
  } else {
    UNROLLED
    for (u32 bit = 0; bit < 32; ++bit) {
      const u32 at = (bit / RUN * THREADS + thread) * RUN + bit % RUN;
      const BITS before = RUN_STARTS && at < count && (tile > 0 || at > 0) ? (x + at)[-1] : 0;
      const BITS bits = at < count ? x[at] : 0;
      word |= (u32)(at < count && is_chosen(bits, before, a)) << bit;
    }
  }
  if (RUN_STARTS && tile == 0 && thread == 0) word |= 1;

  UNROLLED
  for (u32 r = 0; r < RUNS; ++r) {
    store_chunk_cached(marks + tile * (TILE / 8) + (r * THREADS + thread) * (RUN / 8),
                       make_chunk(word >> r * RUN, 0, 0, 0), RUN / 8);
  }
  const u32 before = sum_before_thread(count_ones(word), exchange);
  if (thread == THREADS - 1) counts[tile] = before + count_ones(word);
}
