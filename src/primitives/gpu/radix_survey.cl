// Reads the keys once before a radix sort, to find which bits vary and whether any row is unsorted.
//
// PASSES            for how many digits it also counts each row's values

#define BATCH 8

KERNEL(THREADS)
radix_survey(GLOBAL const u8* key_bytes, GLOBAL u32* state, const RadixArguments a) {
  SHARED u32 counts[PASSES > 0 ? PASSES * RADIX : 1];
  SHARED u32 findings[3];
  const u32 thread = thread_id();
  const i64 group = a.first_group + group_id();
  const i64 row = group / a.groups;
  const i64 begin = group % a.groups * a.span;
  const u32 count = (u32)min(a.span, a.length - begin);
  GLOBAL const BITS* keys = (GLOBAL const BITS*)(key_bytes + a.keys_offset) + row * a.length;
  const KEY row_first = key_of(keys[0]);
  keys += begin;

  for (int pass = 0; pass < PASSES; ++pass) counts[pass * RADIX + thread] = 0;
  if (thread < 3) findings[thread] = 0;
  group_barrier();

  KEY varying = 0;
  bool unsorted = false;
  for (u32 done = thread; done < count; done += BATCH * THREADS) {
    BITS loaded[BATCH];
    UNROLLED
    for (u32 i = 0; i < BATCH; ++i) {
      loaded[i] = done + i * THREADS < count ? keys[done + i * THREADS] : 0;
    }
    if (!unsorted) {
      UNROLLED
      for (u32 i = 0; i < BATCH; ++i) {
        const u32 at = done + i * THREADS;
        const BITS before = at < count && begin + at > 0 ? (keys + at)[-1] : loaded[i];
        unsorted |= key_of(before) > key_of(loaded[i]);
      }
    }
    UNROLLED
    for (u32 i = 0; i < BATCH; ++i) {
      if (done + i * THREADS < count) {
        const KEY key = key_of(loaded[i]);
        varying |= key ^ row_first;
        UNROLLED
        for (int pass = 0; pass < PASSES; ++pass)
          add_atomically(counts + pass * RADIX + digit_of(key, pass), 1U);
      }
    }
  }
  or_atomically(findings + varying_low_word, (u32)varying);
  if (sizeof(KEY) == 8) or_atomically(findings + varying_high_word, (u32)((u64)varying >> 32));
  if (unsorted) or_atomically(findings + unsorted_word, 1U);
  group_barrier();

  if (thread < 3 && findings[thread] != 0) or_atomically(state + thread, findings[thread]);
  GLOBAL u32* row_counts = state + state_words + row * (PASSES * RADIX);
  for (int pass = 0; pass < PASSES; ++pass) {
    const u32 at = pass * RADIX + thread;
    if (counts[at] != 0) add_atomically(row_counts + at, counts[at]);
  }
}
