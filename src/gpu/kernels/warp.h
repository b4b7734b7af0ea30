// Exchanges among 32 consecutive threads, and sums across a group. A device without warps does them
// through shared memory, so every thread of the group must make each call.
//
// THREADS           a multiple of 32
// UNROLLS           whether loops over a thread's items are unrolled

#define WARP 32
#define WARPS (THREADS / WARP)
#define lane_id() (thread_id() % WARP)
#define warp_id() (thread_id() / WARP)

// The length of the shared array of u32 that these functions take.
#define EXCHANGE_WORDS (HAS_WARPS ? WARPS : THREADS + WARPS)

// A compiler that runs groups on a CPU takes many seconds over unrolled code between barriers.
#if !UNROLLS
#undef UNROLLED
#define UNROLLED ROLLED
#endif

#if HAS_WARPS

// Reads a word of shared memory that other threads may be changing atomically.
#define peek(pointer) (*(volatile IN_SHARED u32*)(pointer))

FUNCTION u32 word_from_lane(u32 word, u32 lane, IN_SHARED u32* exchange) {
  return warp_shuffle(word, lane);
}

FUNCTION u32 sum_through_lane(u32 term, IN_SHARED u32* exchange) {
  UNROLLED
  for (u32 distance = 1; distance < WARP; distance *= 2) {
    const u32 earlier = warp_shuffle(term, lane_id() - distance);
    if (lane_id() >= distance) term += earlier;
  }
  return term;
}

// Returns a mask of the lanes whose words agree with this lane's in `bit`.
FUNCTION u32 lanes_alike(u32 word, u32 bit) {
  u32 lanes;
  PTX("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
      "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
      : "=r"(lanes)
      : "r"(word), "r"(bit));
  return lanes;
}

#else

#define warp_barrier group_barrier
#define peek(pointer) or_atomically(pointer, 0U)

FUNCTION u32 word_from_lane(u32 word, u32 lane, IN_SHARED u32* exchange) {
  exchange[WARPS + thread_id()] = word;
  group_barrier();
  word = exchange[WARPS + warp_id() * WARP + lane % WARP];
  group_barrier();
  return word;
}

FUNCTION u32 sum_through_lane(u32 term, IN_SHARED u32* exchange) {
  exchange[WARPS + thread_id()] = term;
  group_barrier();
  for (u32 other = warp_id() * WARP; other < thread_id(); ++other) term += exchange[WARPS + other];
  return term;
}

#endif

// Returns the exclusive prefix sum of the group's terms. A barrier must come before `exchange` is
// used again.
FUNCTION u32 sum_before_thread(u32 term, IN_SHARED u32* exchange) {
  u32 sum = sum_through_lane(term, exchange);
  if (lane_id() == WARP - 1) exchange[warp_id()] = sum;
  group_barrier();
  UNROLLED
  for (u32 warp = 0; warp < WARPS - 1; ++warp) sum += warp < warp_id() ? exchange[warp] : 0;
  return sum - term;
}
