// A team of 2^n threads takes one row of the product. Small teams share a warp, which goes through
// every loop that has a barrier together. Such a warp, or else the whole group, is a crew.
//
// OPTION           the base-2 logarithm of a crew's threads

#define CREW (1 << OPTION)

#if CREW == THREADS
#define crew_barrier group_barrier
#else
#define crew_barrier warp_barrier
#endif

#define CREW_EXCHANGE_WORDS (CREW == WARP ? EXCHANGE_WORDS : 1)

// The greatest of the crew's teams' values.
FUNCTION u32 crew_maximum(u32 value, u32 team_size, IN_SHARED u32* exchange) {
#if CREW == WARP
  for (u32 distance = team_size; distance < WARP; distance *= 2)
    value = max(value, word_from_lane(value, lane_id() ^ distance, exchange));
#endif
  return value;
}

FUNCTION i32 log_above(i64 n) { return n <= 1 ? 0 : 64 - leading_zeros(n - 1); }

// Where order does not matter, a team takes several rows of `b` at once. This many lanes share
// each, as a base-2 logarithm: enough for about four terms a lane, and to leave no lane idle.
FUNCTION i32 log_lanes_for(i64 terms, i64 entries, i32 log_team) {
  const i32 log_entries = log_above(entries);
  return max(0, min(log_team, max(log_above(terms) - log_entries - 2, log_team - log_entries)));
}

// How many of a row's columns are less than this one.
FUNCTION u32 count_before(GLOBAL const COLUMN* columns, u32 length, COLUMN column) {
  if (length == 0 || columns[0] >= column) return 0;
  if (columns[length - 1] < column) return length;
  u32 before = 0;
  for (u32 left = length; left > 0; left /= 2) {
    if (columns[before + (left - left / 2) - 1] < column) before += left - left / 2;
  }
  return before;
}
