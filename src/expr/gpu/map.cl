// Runs an element-wise program. A slot is VECTOR adjacent elements, and each thread takes UNROLL
// slots. The macros come from slots.h and source.cpp.

KERNEL(THREADS) map(PARAMETERS) {
  BUFFERS(MOVE_TO_START)
  const index_t first =
      (index_t)(a.header.first_group + group_id()) * (THREADS * UNROLL) + (index_t)thread_id();
  index_t at[UNROLL][OPERANDS];
  LOADED(DECLARE_LOADED)

  FOR_EACH (u, UNROLL) {
    index_t slot = first + u * THREADS;
    if (slot >= (index_t)a.header.kept) continue;
    FOR_EACH (k, OPERANDS) at[u][k] = 0;
    ADVANCE(at[u], slot, 0, RANK)
    LOADED(LOAD_ONE)
  }
  FOR_EACH (u, UNROLL) {
    if (first + u * THREADS >= (index_t)a.header.kept) continue;
    FINISH_SLOT
  }
}
