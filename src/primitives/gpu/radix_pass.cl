// One pass of a least-significant-digit radix sort. A group counts its tile's digits, puts the keys
// in order in shared memory, learns where each digit's run goes, and writes the runs.
//
// ITEMS             the keys of each thread
// LOOKS_BACK        whether a tile finds its places from the earlier tiles' published counts, as in
//                   Adinets and Merrill's Onesweep. Otherwise `progress` holds scanned counts.
// PLACE             the unsigned type of a place in a row
// KEYS_OUT          whether the last pass writes the keys
// VOTES             whether lanes find equal digits by warp votes, rather than in shared memory
// PAYLOAD           0 for none, 1 for positions and 2 for values. They travel as VALUE, and the
//                   last pass writes them as VALUE_OUT.

#define TILE (THREADS * ITEMS)
#define SLOT_BYTES (PAYLOAD != 0 && sizeof(VALUE) > sizeof(BITS) ? sizeof(VALUE) : sizeof(BITS))

// A published count has one of these flags. IN_TILE marks the tile's own count of a digit, and
// THROUGH_TILE the place just past its last key with that digit.
#define IN_TILE (1U << 30)
#define THROUGH_TILE (1U << 31)

// A thread reads the counts of this many earlier tiles at once.
#define LOOK_BACK 4

// Finds where this tile's first key with some digit goes, from the earlier tiles' counts. `slot` is
// where this tile publishes that digit's count.
FUNCTION u32 look_back(volatile GLOBAL const u32* slot, u32 earlier_tiles) {
  u32 place = 0;
  for (bool found = false; !found;) {
    u32 seen[LOOK_BACK];
    UNROLLED
    for (u32 i = 0; i < LOOK_BACK; ++i) {
      seen[i] = i < earlier_tiles ? *(slot - (i + 1) * RADIX) : 0;
    }
    bool goes_on = true;
    UNROLLED
    for (u32 i = 0; i < LOOK_BACK; ++i) {
      goes_on = goes_on && !found && seen[i] != 0;
      if (goes_on) {
        place += seen[i] % IN_TILE;
        found = seen[i] >= THROUGH_TILE;
        slot -= RADIX;
        --earlier_tiles;
      }
    }
  }
  return place;
}

// A mask of this warp's lanes that hold the same digit. `lanes` is the warp's table, which must be
// all zero.
FUNCTION u32 lanes_with_digit(u32 digit, IN_SHARED u32* lanes) {
#if VOTES && HAS_WARPS
  u32 peers = ~0U;
  UNROLLED
  for (u32 bit = 1; bit < RADIX; bit *= 2) peers &= lanes_alike(digit, bit);
  return peers;
#else
  or_atomically(lanes + digit, 1U << lane_id());
  warp_barrier();
  return lanes[digit];
#endif
}

KERNEL_FITTING(THREADS, RESIDENT)
radix_pass(GLOBAL const u8* key_bytes, GLOBAL const u8* value_bytes, GLOBAL BITS* keys_out,
           GLOBAL BITS* spare_keys, GLOBAL VALUE_OUT* values_out, GLOBAL VALUE* spare_values,
           GLOBAL u32* state, GLOBAL PLACE* progress, const RadixArguments a) {
  SHARED u32x4 staged[TILE * SLOT_BYTES / 16];
  SHARED u32 warp_slots[WARPS * RADIX];
  SHARED u32 warp_lanes[VOTES ? 1 : WARPS * RADIX];
  SHARED PLACE digit_places[RADIX];
  SHARED u32 exchange[EXCHANGE_WORDS];
  SHARED u32 ticket;
  const u32 thread = thread_id();
  const u32 running = running_passes(state, a.passes);
  if ((running >> a.pass & 1) == 0) return;
  const bool is_first = is_first_pass(running, a.pass);
  const bool is_last = running >> a.pass == 1;
  const bool to_spare = writes_spare(running, a.pass);
  const bool only_copies = state[unsorted_word] == 0;

  // Groups take tiles in the order in which they start, so none waits for a group that has not
  // started.
  if (LOOKS_BACK && thread == 0) ticket = add_atomically(state + first_ticket_word + a.pass, 1U);
  UNROLLED
  for (u32 warp = 0; warp < WARPS; ++warp) {
    warp_slots[warp * RADIX + thread] = 0;
    if (!VOTES) warp_lanes[warp * RADIX + thread] = 0;
  }
  group_barrier();
  const PLACE group = LOOKS_BACK ? ticket : (PLACE)(a.first_group + group_id());
  const PLACE row = group / (PLACE)a.groups;
  const PLACE tile = group - row * (PLACE)a.groups;
  const i64 row_start = row * a.length;
  const PLACE begin = tile * TILE;
  const u32 count = (u32)min((i64)TILE, a.length - (i64)begin);
  // A warp takes consecutive keys, 32 at a time.
  const u32 start = warp_id() * (WARP * ITEMS) + lane_id();
  const i32 ahead = (i32)count - (i32)start;

  GLOBAL const BITS* keys = is_first   ? (GLOBAL const BITS*)(key_bytes + a.keys_offset)
                            : to_spare ? keys_out
                                       : spare_keys;
  GLOBAL const VALUE* values = is_first   ? (GLOBAL const VALUE*)(value_bytes + a.values_offset)
                               : to_spare ? (GLOBAL const VALUE*)values_out
                                          : spare_values;
  keys += row_start + begin;
  values += row_start + begin;
  GLOBAL BITS* keys_to = (to_spare ? spare_keys : keys_out) + row_start;
  GLOBAL VALUE* values_to = (to_spare ? spare_values : (GLOBAL VALUE*)values_out) + row_start;

#if PAYLOAD == 1
#define value_at(at) (is_first ? (VALUE)(begin + (at)) : values[at])
#else
#define value_at(at) values[at]
#endif

  BITS key[ITEMS];
  UNROLLED
  for (i32 i = 0; i < ITEMS; ++i) key[i] = i * WARP < ahead ? (keys + start)[i * WARP] : 0;
  if (only_copies) {
    UNROLLED
    for (i32 i = 0; i < ITEMS; ++i) {
      const u32 at = start + i * WARP;
      if (KEYS_OUT && at < count) keys_to[begin + at] = key[i];
      if (PAYLOAD != 0 && at < count) values_out[row_start + begin + at] = value_at(at);
    }
    return;
  }
  // The values are prefetched, to arrive while the keys are ranked.
  if (PAYLOAD == 2 || (PAYLOAD == 1 && !is_first)) {
    for (u32 at = thread * (128 / sizeof(VALUE)); at < count; at += THREADS * (128 / sizeof(VALUE)))
      prefetch_line(values + at);
  }

  // Each item holds its digit, and later its slot in the ordered tile. Padding sorts last.
  u32 item[ITEMS];
  IN_SHARED u32* slots = warp_slots + warp_id() * RADIX;
  UNROLLED
  for (i32 i = 0; i < ITEMS; ++i) {
    item[i] = i * WARP < ahead ? digit_of(key_of(key[i]), a.pass) : RADIX - 1;
    add_atomically(slots + item[i], 1U);
  }
  group_barrier();

  // From here to the look-back, thread t also handles the counts of the digit t.
  u32 in_tile = 0;
  UNROLLED
  for (u32 warp = 0; warp < WARPS; ++warp) in_tile += warp_slots[warp * RADIX + thread];
#if LOOKS_BACK
  // The passes use two tables in turn, and each clears the other for the next.
  const i64 table = a.rows * a.groups * RADIX;
  const bool is_odd = count_ones(running & ((1U << a.pass) - 1)) % 2 != 0;
  volatile GLOBAL u32* published = progress + (is_odd ? table : 0) + (i64)group * RADIX + thread;
  if (tile > 0) *published = IN_TILE | in_tile;
  if (!is_last) progress[(is_odd ? 0 : table) + (i64)group * RADIX + thread] = 0;
  u32 place = 0;
  if (tile == 0) {
    place = sum_before_thread(state[state_words + ((i64)row * a.passes + a.pass) * RADIX + thread],
                              exchange);
    *published = THROUGH_TILE | (place + in_tile);
    group_barrier();
  }
#else
  GLOBAL const PLACE* before_tile = progress + (i64)row * (a.groups + 1) * RADIX;
  digit_places[thread] = before_tile[a.groups * RADIX + thread];
  group_barrier();
  PLACE place = before_tile[(i64)tile * RADIX + thread];
  for (u32 digit = 0; digit < thread; ++digit) place += digit_places[digit];
#endif
  const u32 first_slot = sum_before_thread(in_tile, exchange);
  u32 slot = first_slot;
  UNROLLED
  for (u32 warp = 0; warp < WARPS; ++warp) {
    const u32 in_warp = warp_slots[warp * RADIX + thread];
    warp_slots[warp * RADIX + thread] = slot;
    slot += in_warp;
  }
  group_barrier();

  IN_SHARED BITS* staged_keys = (IN_SHARED BITS*)staged;
  IN_SHARED u32* lanes = warp_lanes + (VOTES ? 0 : warp_id() * RADIX);
  const u32 lower_lanes = (1U << lane_id()) - 1;
  UNROLLED
  for (i32 i = 0; i < ITEMS; ++i) {
    const u32 digit = item[i];
    const u32 peers = lanes_with_digit(digit, lanes);
    item[i] = slots[digit] + count_ones(peers & lower_lanes);
    warp_barrier();
    if (peers >> lane_id() == 1) {
      slots[digit] = item[i] + 1;
      if (!VOTES) lanes[digit] = 0;
    }
    staged_keys[item[i]] = key[i];
    warp_barrier();
  }

  VALUE value[ITEMS];
  UNROLLED
  for (i32 i = 0; i < ITEMS; ++i) {
    if (PAYLOAD != 0 && i * WARP < ahead) value[i] = value_at(start + i * WARP);
  }
#if LOOKS_BACK
  if (tile > 0) {
    place = look_back(published, tile);
    *published = THROUGH_TILE | (place + in_tile);
  }
#endif
  digit_places[thread] = place - first_slot;
  group_barrier();

  // The digits are kept, four to a register, so that the values can follow their keys.
  u32 digits[(ITEMS + 3) / 4];
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    const u32 at = thread + i * THREADS;
    const BITS bits = staged_keys[at];
    const u32 digit = digit_of(key_of(bits), a.pass);
    digits[i / 4] = i % 4 == 0 ? digit : digits[i / 4] | digit << i % 4 * 8;
    if (at < count && (KEYS_OUT || !is_last)) keys_to[digit_places[digit] + at] = bits;
  }
#if PAYLOAD != 0
  IN_SHARED VALUE* staged_values = (IN_SHARED VALUE*)staged;
  group_barrier();
  UNROLLED
  for (i32 i = 0; i < ITEMS; ++i) {
    if (i * WARP < ahead) staged_values[item[i]] = value[i];
  }
  group_barrier();
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    const u32 at = thread + i * THREADS;
    if (at < count) {
      const PLACE to = digit_places[digits[i / 4] >> i % 4 * 8 & 255] + at;
      if (sizeof(VALUE_OUT) != sizeof(VALUE) && is_last) {
        (values_out + row_start)[to] = staged_values[at];
      } else {
        values_to[to] = staged_values[at];
      }
    }
  }
#endif
}
