// out = values[order]

KERNEL(THREADS)
gather(GLOBAL const u8* values, GLOBAL const POSITION* order, GLOBAL VALUE* out,
       const GatherArguments a) {
  const i64 i = a.first + (i64)group_id() * THREADS + thread_id();
  if (i < a.count) out[i] = ((GLOBAL const VALUE*)(values + a.values_offset))[order[i]];
}
