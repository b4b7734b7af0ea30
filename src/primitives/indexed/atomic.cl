// A scatter that combines integers, whose result does not depend on the order of the atomics.
//
// Atomics on one address take turns, so a busy place is combined in stages: in a thread's register
// while its index repeats, then in shared memory, and only then in the target.
//
// TARGET, VALUE    the target's type, and the one that holds a value's bits
// COMBINE, NEUTRAL the operation, and its identity
// COMBINE_WORD     the atomic form of the operation on 32 bits
// COUNTS           whether all values are the same one, so that counting them is enough
// NUMBERS          whether each index's own position stands in for its value
// SLOTS            the room in shared memory
// HASHED           whether the places outnumber the slots, which then go to those of a sample
// PER_THREAD       the elements that a thread has in flight
// ADJACENT         how many of those follow one another

#if COUNTS
typedef u32 Partial;
#else
typedef TARGET Partial;
#endif
#define HAS_TWO_WORDS (TARGET_SIZE == 8 && !COUNTS)
#if TARGET_SIZE == 8 || COUNTS
typedef u32 Word;
#else
typedef TARGET Word;
#endif
#define FREE_SLOT (-1)
#define SAMPLES 4

// Adds to a number in two words. The thread that makes the low word wrap around adds the carry.
#define ADD_IN_TWO_WORDS(low, high, x)                                                  \
  {                                                                                     \
    const u32 carried = (u32)((x) >> 32) + (add_atomically(low, (u32)(x)) > ~(u32)(x)); \
    if (carried != 0) add_atomically(high, carried);                                    \
  }

FUNCTION void combine_in_target(GLOBAL TARGET* at, TARGET x) {
#if TARGET_SIZE == 4
  COMBINE_WORD(at, x);
#elif defined(add_wide_atomically)
  add_wide_atomically(at, x);
#else
  ADD_IN_TWO_WORDS((GLOBAL u32*)at, (GLOBAL u32*)at + 1, x)
#endif
}

FUNCTION u32 hashed_slot(index_t place) {
  return multiply_high((u32)place * 0x9E3779B1U, (u32)SLOTS);
}

FUNCTION void pass_on(GLOBAL TARGET* target, IN_SHARED Word* words, IN_SHARED const i32* owners,
                      u32 log_copies, TARGET unit, index_t place, Partial partial) {
  // Neighbouring threads use different copies of a place, which lie in different banks.
  const u32 slot = HASHED ? hashed_slot(place)
                          : (u32)place << log_copies | (thread_id() & ((1U << log_copies) - 1));
  if (HASHED && owners[slot] != place) {
    combine_in_target(target + place, unit * partial);
  } else {
#if HAS_TWO_WORDS
    ADD_IN_TWO_WORDS(words + slot, words + SLOTS + slot, partial)
#else
    COMBINE_WORD(words + slot, partial);
#endif
  }
}

KERNEL(THREADS)
atomic(GLOBAL u8* RESTRICT target_buffer, GLOBAL const u8* RESTRICT index_buffer,
       GLOBAL const u8* RESTRICT value_buffer, GLOBAL u64* flag, const AtomicArguments p) {
  SHARED Word words[HAS_TWO_WORDS ? 2 * SLOTS : SLOTS];
  SHARED i32 owners[HASHED ? SLOTS : 1];
  GLOBAL TARGET* target = (GLOBAL TARGET*)(target_buffer + p.walk.indexed_offset) + p.lowest;
  GLOBAL const INDEX* indices = (GLOBAL const INDEX*)(index_buffer + p.walk.indices_offset);
  GLOBAL const VALUE* values = (GLOBAL const VALUE*)(value_buffer + p.walk.dense_offset);
  const u32 thread = thread_id();
  const index_t begin = (index_t)((p.walk.first_group + group_id()) * p.share);
  const index_t end = (index_t)min(begin + p.share, p.walk.count);
  const TARGET unit = COUNTS ? (TARGET)value_to_target(values[0], 0) : 1;

  for (u32 slot = thread; slot < p.slots; slot += THREADS) {
    words[slot] = (Word)NEUTRAL;
    if (HAS_TWO_WORDS) words[SLOTS + slot] = 0;
    if (HASHED) owners[slot] = FREE_SLOT;
  }
  group_barrier();
#if HASHED
  FOR_EACH (i, SAMPLES) {
    const index_t gap = max((end - begin) / (SAMPLES * THREADS), (index_t)1);
    index_t place, index_at, value_at;
    LOCATE(p.walk, min(begin + (index_t)(thread * SAMPLES + i) * gap, end - 1), place, index_at,
           value_at)
    const index_t position = position_of(indices[index_at], p.walk.length);
    place += position * (index_t)p.walk.stride - (index_t)p.lowest;
    if (position >= 0 && place == (i32)place)
      compare_and_swap(owners + hashed_slot(place), FREE_SLOT, (i32)place);
  }
  group_barrier();
#endif

  index_t held_place = -1;
  Partial held = 0;
  bool all_inside = true;
  ROLLED
  for (index_t first = begin + thread * ADJACENT; first < end; first += THREADS * PER_THREAD) {
#define NUMBER(i) (first + (i) / ADJACENT * (THREADS * ADJACENT) + (i) % ADJACENT)
    index_t places[PER_THREAD];
    INDEX index[PER_THREAD];
    VALUE value[PER_THREAD];
    FOR_EACH (i, PER_THREAD) {
      index_t index_at, value_at;
      LOCATE(p.walk, min(NUMBER(i), end - 1), places[i], index_at, value_at)
      index[i] = ADJACENT > 1 ? indices[index_at] : load_stream(indices + index_at);
      if (!COUNTS && !NUMBERS) value[i] = values[value_at];
    }
    FOR_EACH (i, PER_THREAD) {
      const index_t position = position_of(index[i], p.walk.length);
      all_inside = all_inside && position >= 0;
      if (position >= 0 && NUMBER(i) < end) {
        const index_t place = places[i] + position * (index_t)p.walk.stride - (index_t)p.lowest;
        const Partial x = COUNTS    ? 1
                          : NUMBERS ? (Partial)NUMBER(i)
                                    : (Partial)value_to_target(value[i], 0);
        if (place != held_place && held_place >= 0)
          pass_on(target, words, owners, p.log_copies, unit, held_place, held);
        held = place == held_place ? COMBINE(held, x) : x;
        held_place = place;
      }
    }
  }
  if (held_place >= 0) pass_on(target, words, owners, p.log_copies, unit, held_place, held);
  if (OUTSIDE == OUTSIDE_REPORT && !all_inside) *flag = p.walk.stamp;
  group_barrier();

  const u32 copies = 1U << p.log_copies;
  for (u32 place = thread; place < p.slots >> p.log_copies; place += THREADS) {
    Partial total = NEUTRAL;
    for (u32 i = 0; i < copies; ++i) {
      const u32 slot = place * copies + ((i + thread) & (copies - 1));
      Partial part = words[slot];
#if HAS_TWO_WORDS
      part = join_words(words[slot], words[SLOTS + slot]);
#endif
      total = COMBINE(total, part);
    }
    if (total != NEUTRAL)
      combine_in_target(target + (HASHED ? owners[place] : place), unit * total);
  }
}
