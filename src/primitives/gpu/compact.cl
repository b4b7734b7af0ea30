// Writes what a compaction chose. A group lists its tile's set bits in shared memory, so that the
// rest of its work is in proportion to its output, and its stores are whole lines.
//
// SOURCE            0 for an array's elements, 1 for positions, 2 for coordinates, and 3 for
//                   coordinates that need 64-bit division

#define TILE (THREADS * 32)
#define BATCH 8
// Without padding, threads whose words are full would all write to the same bank of shared memory.
#define padded(at) ((at) + (at) / 32 * 2)

#if SOURCE == 0
#define chosen_at(at) load_stream(x + (at))
#elif SOURCE == 1
#define chosen_at(at) (VALUE)(first + (at))
#elif SOURCE == 2
FUNCTION u32 remainder_of(u32 n, Divisor d) { return take_digit(&n, d); }
#define chosen_at(at) remainder_of(divide((u32)first + (at), a.narrow_stride), a.narrow_extent)
#else
#define chosen_at(at) (VALUE)((first + (at)) / a.stride % a.extent)
#endif

KERNEL(THREADS)
compact(GLOBAL const u32* marks, GLOBAL const i64* offsets, GLOBAL const u8* x_bytes,
        GLOBAL VALUE* RESTRICT out, const CompactArguments a) {
  SHARED u16 listed[padded(TILE)];
  SHARED u32 exchange[EXCHANGE_WORDS];
  const u32 thread = thread_id();
  const i64 tile = a.first_group + group_id();
  const i64 first = tile * TILE;
  u32 word = marks[tile * THREADS + thread];
  const i64 offset = offsets[tile];
  const u32 count = (u32)(offsets[tile + 1] - offset);

  for (u32 at = sum_before_thread(count_ones(word), exchange); word != 0; word &= word - 1, ++at)
    listed[padded(at)] = (u16)(thread * 32 + lowest_one(word));
  group_barrier();

  GLOBAL const VALUE* x = (GLOBAL const VALUE*)(x_bytes + a.x_offset) + first;
  out += offset;
  for (i32 done = (i32)thread - (i32)(offset % 32); done < (i32)count; done += BATCH * THREADS) {
    VALUE chosen[BATCH];
    UNROLLED
    for (u32 i = 0; i < BATCH; ++i) {
      const u32 at = (u32)done + i * THREADS;
      if (at < count) chosen[i] = chosen_at(listed[padded(at)]);
    }
    UNROLLED
    for (u32 i = 0; i < BATCH; ++i) {
      const u32 at = (u32)done + i * THREADS;
      if (at < count) store_stream(out + at, chosen[i]);
    }
  }
}
