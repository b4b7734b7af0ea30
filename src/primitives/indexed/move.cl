// A gather, or a scatter in which no two different elements go to one place.
//
// ELEMENT_BITS     the type that is moved
// SCATTERS         whether the indexed array is the one that is written
// PER_THREAD       the elements that a thread has in flight
// LOAD_INDEX       streams indices that are used once past the caches, which the table needs more

#if SCATTERS
#define INDEXED GLOBAL
#else
#define INDEXED GLOBAL const
#endif

KERNEL(THREADS)
move(INDEXED u8* RESTRICT indexed_buffer, GLOBAL const u8* RESTRICT index_buffer,
     GLOBAL u8* RESTRICT dense_buffer, GLOBAL u64* flag, const WalkArguments p) {
  INDEXED ELEMENT_BITS* indexed = (INDEXED ELEMENT_BITS*)(indexed_buffer + p.indexed_offset);
  GLOBAL const INDEX* indices = (GLOBAL const INDEX*)(index_buffer + p.indices_offset);
  GLOBAL ELEMENT_BITS* dense = (GLOBAL ELEMENT_BITS*)(dense_buffer + p.dense_offset);
  const index_t first =
      (index_t)(p.first_group + group_id()) * (THREADS * PER_THREAD) + (index_t)thread_id();

  index_t indexed_at[PER_THREAD];
  index_t dense_at[PER_THREAD];
  INDEX index[PER_THREAD];
  FOR_EACH (i, PER_THREAD) {
    index_t index_at;
    LOCATE(p, min(first + i * THREADS, (index_t)p.count - 1), indexed_at[i], index_at, dense_at[i])
    index[i] = LOAD_INDEX(indices + index_at);
  }

  ELEMENT_BITS elements[PER_THREAD];
  bool is_inside[PER_THREAD];
  bool all_inside = true;
  FOR_EACH (i, PER_THREAD) {
    const index_t position = position_of(index[i], p.length);
    is_inside[i] = position >= 0;
    all_inside = all_inside && is_inside[i];
    indexed_at[i] += position * (index_t)p.stride;
    elements[i] = ELEMENT(ELEMENT_BITS, EMPTY_CHUNK, 0);
    if (SCATTERS) elements[i] = dense[dense_at[i]];
    if (!SCATTERS && is_inside[i]) elements[i] = indexed[indexed_at[i]];
  }

  FOR_EACH (i, PER_THREAD) {
    if (first + i * THREADS < (index_t)p.count && (is_inside[i] || OUTSIDE == OUTSIDE_ZERO)) {
#if SCATTERS
      indexed[indexed_at[i]] = elements[i];
#else
      store_stream(dense + dense_at[i], elements[i]);
#endif
    }
  }
  if (OUTSIDE == OUTSIDE_REPORT && !all_inside) *flag = p.stamp;
}
