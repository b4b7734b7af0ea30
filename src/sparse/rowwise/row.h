// The types and functions that a row kernel uses on a GPU. Such a kernel is a function `run`, which
// a team of threads calls for one row. The CPU compiles it too, with a team of one, and gets these
// names from row.hpp.

typedef struct {
  i32 index;
  i32 begin;
  i32 end;
  GLOBAL const i32* columns;
  // This thread's place in its team, and the size of the team.
  i32 lane;
  i32 lanes;
} Row;

// Every thread of a team must make each of these calls, and all get the same result.
#if HAS_WARPS
#define word_across(word, distance) warp_shuffle(word, lane_id() ^ (distance))
#else
#define word_across(word, distance) (word)
#endif

FUNCTION REAL real_across(REAL x, i32 distance) {
#if REAL_SIZE == 4
  return bits_float(word_across(float_bits(x), distance));
#else
  const u32 low = word_across((u32)double_bits(x), distance);
  return bits_double(join_words(low, word_across((u32)(double_bits(x) >> 32), distance)));
#endif
}

FUNCTION REAL team_sum_real(Row row, REAL x) {
  for (i32 distance = 1; distance < row.lanes; distance *= 2) x += real_across(x, distance);
  return x;
}

FUNCTION u32 team_maximum(Row row, u32 x) {
  for (i32 distance = 1; distance < row.lanes; distance *= 2) x = max(x, word_across(x, distance));
  return x;
}

#if IS_COMPLEX
#define Single float2
#define real_part(z) (z).x
#define magnitude(z) hypot((z).x, (z).y)
#define team_sum(row, z) number(team_sum_real(row, (z).x), team_sum_real(row, (z).y))
FUNCTION Number times_real(Number z, REAL factor) { return number(z.x * factor, z.y * factor); }
FUNCTION Single to_single(Number z) {
  Single single;
  single.x = (float)z.x;
  single.y = (float)z.y;
  return single;
}
#else
#define Single float
#define real_part(x) (x)
#define magnitude(x) fabs(x)
#define team_sum team_sum_real
#define times_real(x, factor) ((x) * (factor))
#define to_single(x) ((float)(x))
#endif

#define ONE number(1, 0)
// On the CPU, this macro makes a helper function a template over Number.
#define ANY_NUMBER
