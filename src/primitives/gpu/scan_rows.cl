// Scans adjacent lines of any length in one pass, as if they were one line that restarts. A tile
// publishes its total, and then its prefix once it has looked back at the earlier tiles.
//
// RUN               the adjacent elements that a thread loads and stores at once
// RUNS              the runs of each thread
// ALIGNED           whether the input's runs are aligned
// RESTARTS          whether there are several lines
// INITIAL           whether each line of the output starts with the identity

#define WARP_SPAN (WARP * RUN * RUNS)
#define TILE (WARPS * WARP_SPAN)
#define WORDS ((int)sizeof(TERM) / 4)
#define WINDOW (THREADS < 128 ? THREADS : 128)

// The state of a tile's slot. Each 32-bit word of a published term is stored with its own copy of
// the state, so that no fence is needed.
enum { nothing_yet, has_total, has_prefix };

FUNCTION void publish(volatile GLOBAL u64* slot, u32 state, TERM term) {
  Chunk words = EMPTY_CHUNK;
  PUT(TERM, words, 0, term);
  UNROLLED
  for (int i = 0; i < WORDS; ++i) slot[i] = join_words(u32_in(words, i), state);
}

FUNCTION u32 await_term(volatile GLOBAL u64* slot, IN_SHARED TERM* term) {
  for (;;) {
    Chunk words = EMPTY_CHUNK;
    u32 states = 0;
    UNROLLED
    for (int i = 0; i < WORDS; ++i) {
      const u64 entry = slot[i];
      words = u32_into(words, i, (u32)entry);
      states |= 1U << (u32)(entry >> 32);
    }
    *term = ELEMENT(TERM, words, 0);
    if (states == 1 << has_total || states == 1 << has_prefix) return lowest_one(states);
  }
}

FUNCTION TERM term_from_lane(TERM term, u32 lane, IN_SHARED u32* exchange) {
  Chunk mine = EMPTY_CHUNK;
  Chunk theirs = EMPTY_CHUNK;
  PUT(TERM, mine, 0, term);
  UNROLLED
  for (int i = 0; i < WORDS; ++i) {
    theirs = u32_into(theirs, i, word_from_lane(u32_in(mine, i), lane, exchange));
  }
  return ELEMENT(TERM, theirs, 0);
}

// Combines into run r a prefix that ends `distance` elements before it, but only into the elements
// that are in the same line as the prefix.
#define APPLY(prefix, r, distance, wanted)                                                     \
  UNROLLED                                                                                     \
  for (u32 i = 0; i < RUN; ++i) {                                                              \
    if ((wanted) && (!RESTARTS || (places[r] > (distance) && places[r] + i < a.period.value))) \
      terms[r][i] = combine(prefix, terms[r][i]);                                              \
  }

KERNEL_FITTING(THREADS, RESIDENT)
scan_rows(GLOBAL const u8* x_bytes, GLOBAL OUT* RESTRICT out, GLOBAL u64* status,
          const ScanArguments a) {
  SHARED u32 exchange[EXCHANGE_WORDS];
  SHARED TERM warp_totals[WARPS];
  SHARED TERM earlier[WINDOW];
  SHARED u32 ticket;
  SHARED u32 nearest_prefix;
  const u32 thread = thread_id();
  const u32 lane = lane_id();
  const u32 warp = warp_id();
  const bool alone = a.rows <= TILE;

  // Groups take tiles in the order in which they start, so none waits for a group that has not
  // started.
  if (thread == 0) {
    ticket = alone ? 0 : add_atomically((GLOBAL u32*)status, 1U);
    nearest_prefix = WINDOW;
  }
  group_barrier();
  const i64 tile = ticket;
  const i64 first = tile * TILE;
  const i64 line = RESTARTS ? first / a.length : 0;
  const i64 place = first - line * a.length;
  const u32 phase = phase_of(place, a.length, TILE);
  const u32 count = (u32)min((i64)TILE, a.rows - first);
  GLOBAL const IN* x = (GLOBAL const IN*)(x_bytes + a.x_offset) + first - (INITIAL ? line + 1 : 0);
  const u32 start = warp * WARP_SPAN + lane * RUN;

  TERM terms[RUNS][RUN];
  if (ALIGNED && count == TILE) {
    UNROLLED
    for (u32 r = 0; r < RUNS; ++r) {
      const Chunk run = load_chunk_stream(x + start + r * WARP * RUN, RUN * sizeof(IN));
      UNROLLED
      for (u32 i = 0; i < RUN; ++i) terms[r][i] = read_term(ELEMENT(IN, run, i));
    }
  } else {
    UNROLLED
    for (u32 r = 0; r < RUNS; ++r) {
      UNROLLED
      for (u32 i = 0; i < RUN; ++i) {
        const u32 at = start + r * WARP * RUN + i;
        u32 lines_passed = INITIAL && RESTARTS ? phase + at : 0;
        const bool is_initial =
            INITIAL && (RESTARTS ? take_digit(&lines_passed, a.period) == 0 : tile == 0 && at == 0);
        terms[r][i] = at < count && !is_initial ? read_term(x[at - lines_passed]) : IDENTITY;
      }
    }
  }
  // Prefetching a later tile keeps memory busy while this one waits.
  if (HAS_LARGE_CACHE && first + a.lead + TILE < a.rows - (INITIAL ? a.rows / a.length : 0)) {
    for (u32 at = thread * (128 / sizeof(IN)); at < TILE; at += THREADS * (128 / sizeof(IN)))
      prefetch_line(x + a.lead + at);
  }

  u32 places[RUNS];
  TERM carry = IDENTITY;
  UNROLLED
  for (u32 r = 0; r < RUNS; ++r) {
    u32 at = phase + start + r * WARP * RUN;
    u32 within = places[r] = take_digit(&at, a.period);
    UNROLLED
    for (u32 i = 1; i < RUN; ++i) {
      within = within + 1 == a.period.value ? 0 : within + 1;
      if (!RESTARTS || within != 0) terms[r][i] = combine(terms[r][i - 1], terms[r][i]);
    }
    // Sklansky's scan: the second half of each block of lanes takes the first half's last result.
    UNROLLED
    for (u32 level = 0; level < 5; ++level) {
      const u32 into_half = lane & ((1U << level) - 1);
      const TERM prefix = term_from_lane(terms[r][RUN - 1], lane - into_half - 1, exchange);
      APPLY(prefix, r, into_half * RUN, (lane >> level & 1) != 0)
    }
    APPLY(carry, r, lane * RUN, r > 0)
    carry = term_from_lane(terms[r][RUN - 1], WARP - 1, exchange);
  }
  if (lane == 0) warp_totals[warp] = carry;
  group_barrier();

  TERM total = warp_totals[0];
  UNROLLED
  for (u32 other = 1; other < WARPS; ++other) {
    if (other == warp) carry = total;
    u32 last = phase + (other + 1) * WARP_SPAN - 1;
    const bool restarts = RESTARTS && take_digit(&last, a.period) < WARP_SPAN;
    total = restarts ? warp_totals[other] : combine(total, warp_totals[other]);
  }
  const bool is_complete = place == 0 || place + TILE > a.length;
  volatile GLOBAL u64* slot = status + (1 + tile) * WORDS;
  if (thread == 0 && !alone) publish(slot, is_complete ? has_prefix : has_total, total);
  UNROLLED
  for (u32 r = 0; r < RUNS; ++r) {
    APPLY(carry, r, (r * WARP + lane) * RUN, warp > 0)
  }

  if (place > 0) {
    const u32 window = (u32)min((i64)WINDOW, (place + TILE - 1) / TILE);
    u32 nearest;
    do {
      if (thread < window &&
          await_term(slot - (thread + 1) * WORDS, earlier + thread) == has_prefix)
        keep_minimum(&nearest_prefix, thread);
      group_barrier();
      nearest = nearest_prefix;
      // Adding forwards gives the same bits as a serial scan of the totals, however far back the
      // nearest prefix was.
      if (thread == 0 && nearest < WINDOW) {
        TERM prefix = earlier[nearest];
        for (i32 back = (i32)nearest - 1; back >= 0; --back)
          prefix = combine(prefix, earlier[back]);
        if (!is_complete) publish(slot, has_prefix, combine(prefix, total));
        earlier[0] = prefix;
      }
      group_barrier();
    } while (nearest == WINDOW);
    const TERM prefix = earlier[0];
    UNROLLED
    for (u32 r = 0; r < RUNS; ++r) {
      APPLY(prefix, r, start + r * WARP * RUN, true)
    }
  }

  UNROLLED
  for (u32 r = 0; r < RUNS; ++r) {
    const u32 at = start + r * WARP * RUN;
    if (at + RUN <= count) {
      Chunk run = EMPTY_CHUNK;
      UNROLLED
      for (u32 i = 0; i < RUN; ++i) PUT(OUT, run, i, write_term(terms[r][i]));
      store_chunk_stream(out + first + at, run, RUN * sizeof(OUT));
    } else {
      UNROLLED
      for (u32 i = 0; i < RUN; ++i) {
        if (at + i < count) out[first + at + i] = write_term(terms[r][i]);
      }
    }
  }
}
