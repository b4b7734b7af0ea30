// Copies several small contiguous arrays into their slices of a contiguous output.
//
// UNIT             the type in which they are moved
// PARTS(X)         X(i) for each of the JOINED_PARTS numbers

#define PART_PARAMETER(i) GLOBAL const u8 *part##i,
// The part is chosen by comparisons, since a run-time index would make the compiler copy the
// arguments to memory.
#define CHOOSE_PART(i) \
  if (index == i) source = part##i, part = a.parts[i];

KERNEL(THREADS) join(PARTS(PART_PARAMETER) GLOBAL u8* out, const JoinArguments a) {
  const u32 index = group_id() / a.groups_per_part;
  GLOBAL const u8* source = part0;
  JoinedPart part = a.parts[0];
  PARTS(CHOOSE_PART)
  const u32 first =
      group_id() % a.groups_per_part * (THREADS * JOINED_UNITS_PER_THREAD) + thread_id();
  UNIT units[JOINED_UNITS_PER_THREAD];
  UNROLLED
  for (u32 i = 0; i < JOINED_UNITS_PER_THREAD; ++i) {
    if (first + i * THREADS < part.size)
      units[i] = ((GLOBAL const UNIT*)(source + part.offset))[first + i * THREADS];
  }
  UNROLLED
  for (u32 i = 0; i < JOINED_UNITS_PER_THREAD; ++i) {
    const u32 unit = first + i * THREADS;
    if (unit < part.size)
      ((GLOBAL UNIT*)(out +
                      a.out_offset))[part.start + unit / part.run * a.out_pitch + unit % part.run] =
          units[i];
  }
}
