// Counts the values of one digit in each tile, for a radix pass that does not look back.

KERNEL(THREADS)
radix_count(GLOBAL const u8* key_bytes, GLOBAL const BITS* keys_out, GLOBAL const BITS* spare_keys,
            GLOBAL const u32* state, GLOBAL u32* tile_counts, const RadixArguments a) {
  SHARED u32 counts[RADIX];
  const u32 thread = thread_id();
  const u32 running = running_passes(state, a.passes);
  const i64 group = a.first_group + group_id();
  const i64 begin = group % a.groups * a.span;
  const u32 count = (running >> a.pass & 1) != 0 ? (u32)min(a.span, a.length - begin) : 0;
  GLOBAL const BITS* keys = is_first_pass(running, a.pass)
                                ? (GLOBAL const BITS*)(key_bytes + a.keys_offset)
                            : writes_spare(running, a.pass) ? keys_out
                                                            : spare_keys;
  keys += group / a.groups * a.length + begin;

  counts[thread] = 0;
  BITS loaded[ITEMS];
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    loaded[i] = thread + i * THREADS < count ? keys[thread + i * THREADS] : 0;
  }
  group_barrier();
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (thread + i * THREADS < count)
      add_atomically(counts + digit_of(key_of(loaded[i]), a.pass), 1U);
  }
  group_barrier();
  tile_counts[group * RADIX + thread] = counts[thread];
}
