// Binary search. Every search takes the same number of steps, so a thread runs several in lockstep.

KERNEL(THREADS)
search(GLOBAL const u8* sorted_bytes, GLOBAL const u8* value_bytes, GLOBAL i64* RESTRICT out,
       const SearchArguments a) {
  GLOBAL const BITS* sorted = (GLOBAL const BITS*)(sorted_bytes + a.sorted_offset);
  GLOBAL const BITS* values = (GLOBAL const BITS*)(value_bytes + a.values_offset);
  const i64 first = (a.first_group + group_id()) * (THREADS * ITEMS) + thread_id();
  KEY key[ITEMS];
  PLACE before[ITEMS];
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    const BITS bits = values[min(first + i * THREADS, a.count - 1)];
    key[i] = key_of(bits);
    before[i] = 0;
  }
  for (PLACE left = (PLACE)a.length; left > 0; left /= 2) {
    const PLACE step = left - left / 2;
    UNROLLED
    for (u32 i = 0; i < ITEMS; ++i) {
      const BITS bits = sorted[before[i] + step - 1];
      const KEY probed = key_of(bits);
      if (a.after_equals != 0 ? probed <= key[i] : probed < key[i]) before[i] += step;
    }
  }
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (first + i * THREADS < a.count) out[first + i * THREADS] = (i64)before[i];
  }
}
