// Sorts rows that fit in shared memory. A team of threads takes each row: every thread sorts ITEMS
// keys in registers, and then runs are merged in pairs, each thread finding its share by bisection.
//
// ITEMS             odd, so that the threads' items start in different banks
// KEYS_OUT          whether the keys are written
// PAYLOAD           0 for none, 1 for positions and 2 for values, which are written as VALUE

// Whether the keys' original positions are tracked. Floats always need them: a key loses the sign
// of a zero and the bits of a NaN, so those are fetched by position.
#define TRACKS (PAYLOAD != 0 || IS_FLOAT)
#define SLOTS (THREADS * ITEMS + 1)
#define PADDING (~(KEY)0)

#define STORE_ITEMS()                                         \
  UNROLLED                                                    \
  for (u32 i = 0; i < ITEMS; ++i) {                           \
    keys[thread * ITEMS + i] = key[i];                        \
    if (TRACKS) origins[thread * ITEMS + i] = (u16)origin[i]; \
  }

KERNEL(THREADS)
merge_sort(GLOBAL const u8* key_bytes, GLOBAL const u8* value_bytes, GLOBAL BITS* RESTRICT keys_out,
           GLOBAL VALUE* RESTRICT values_out, const MergeArguments a) {
  SHARED KEY keys[SLOTS];
  SHARED u16 origins[TRACKS ? SLOTS : 1];
  const u32 thread = thread_id();
  const u32 length = a.length.value;
  const u32 pitch = a.team.value * ITEMS;
  const u32 teams = divide(THREADS, a.team);
  const i64 first_row = (a.first_group + group_id()) * teams;
  const u32 rows = (u32)min((i64)teams, a.rows - first_row);
  const u32 count = rows * length;
  const i64 first = first_row * length;
  GLOBAL const BITS* x = (GLOBAL const BITS*)(key_bytes + a.keys_offset) + first;

  KEY key[ITEMS];
  u32 origin[ITEMS];
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    key[i] = thread + i * THREADS < count ? x[thread + i * THREADS] : 0;
  }
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    const u32 at = thread + i * THREADS;
    if (at < count) keys[at + divide(at, a.length) * (pitch - length)] = key_of((BITS)key[i]);
  }
  group_barrier();

  u32 team = thread;
  const u32 member = take_digit(&team, a.team);
  const bool active = team < rows;
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    origin[i] = member * ITEMS + i;
    key[i] = active && origin[i] < length ? keys[thread * ITEMS + i] : PADDING;
  }
  // Odd-even transposition swaps only neighbours, so it is stable.
  if (active) {
    UNROLLED
    for (u32 step = 0; step < ITEMS; ++step) {
      UNROLLED
      for (u32 i = step % 2; i + 1 < ITEMS; i += 2) {
        const KEY left = key[i];
        const u32 left_origin = origin[i];
        const bool swaps = key[i + 1] < left;
        key[i] = min(left, key[i + 1]);
        key[i + 1] = max(left, key[i + 1]);
        origin[i] = swaps ? origin[i + 1] : left_origin;
        origin[i + 1] = swaps ? left_origin : origin[i + 1];
      }
    }
  }
  STORE_ITEMS()
  group_barrier();

  u32 width = 1;
  do {
    const u32 row_end = (team + 1) * pitch;
    const u32 skipped = (member & (2 * width - 1)) * ITEMS;
    const u32 begin = thread * ITEMS - skipped;
    const u32 middle = min(begin + width * ITEMS, row_end);
    const u32 end = min(middle + width * ITEMS, row_end);
    const bool merges = active && middle < end;
    if (merges) {
      // Of the `skipped` keys that earlier threads take, `low` come from the left run.
      u32 low = (u32)max((i32)(skipped - (end - middle)), 0);
      u32 high = min(skipped, middle - begin);
      while (low < high) {
        const u32 guess = (low + high) / 2;
        const bool is_taken = keys[begin + guess] <= keys[middle + skipped - 1 - guess];
        low = is_taken ? guess + 1 : low;
        high = is_taken ? high : guess;
      }
      u32 left = begin + low;
      u32 right = middle + skipped - low;
      KEY left_key = keys[left];
      KEY right_key = keys[right];
      UNROLLED
      for (u32 i = 0; i < ITEMS; ++i) {
        const bool takes_right = right < end && (left >= middle || right_key < left_key);
        const u32 taken = takes_right ? right : left;
        key[i] = takes_right ? right_key : left_key;
        if (TRACKS) origin[i] = origins[taken];
        const KEY next = keys[taken + 1];
        left_key = takes_right ? left_key : next;
        right_key = takes_right ? next : right_key;
        left = takes_right ? left : taken + 1;
        right = takes_right ? taken + 1 : right;
      }
    }
    group_barrier();
    if (merges) STORE_ITEMS();
    group_barrier();
    width *= 2;
  } while (width < a.team.value);

  GLOBAL const VALUE* values = (GLOBAL const VALUE*)(value_bytes + a.values_offset) + first;
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    const u32 at = thread + i * THREADS;
    if (at < count) {
      const u32 row = divide(at, a.length);
      const u32 slot = at + row * (pitch - length);
      const u32 from = TRACKS ? origins[slot] : 0;
      BITS bits = (BITS)(keys[slot] ^ (KEY)a.order.flip);
      if (KEYS_OUT && IS_FLOAT) {
        const bool is_exact = bits != (BITS)a.order.sign && bits != (BITS)PADDING;
        bits = is_exact ? FLOAT_BITS(BITS, bits, a.order) : x[row * length + from];
      }
      if (KEYS_OUT) keys_out[first + at] = bits;
#if PAYLOAD == 1
      values_out[first + at] = from;
#elif PAYLOAD == 2
      values_out[first + at] = values[row * length + from];
#endif
    }
  }
}
