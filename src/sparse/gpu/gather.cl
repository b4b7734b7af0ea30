// out = values[order]

KERNEL(THREADS)
gather(GLOBAL const u8* values, GLOBAL const u8* order, GLOBAL u8* out, const GatherArguments a) {
  const i64 i = a.first + (i64)group_id() * THREADS + thread_id();
  if (i >= a.count) return;
  const POSITION place = ((GLOBAL const POSITION*)(order + a.order_offset))[i];
  ((GLOBAL VALUE*)(out + a.out_offset))[i] =
      ((GLOBAL const VALUE*)(values + a.values_offset))[place];
}
