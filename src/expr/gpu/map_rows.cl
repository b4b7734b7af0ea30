// An element-wise program over long contiguous rows that are too ill aligned for wide slots. A
// thread finds its row once, and its slots then lie at distances that the compiler knows.
//
// SLOT_STEPS       the bytes from one slot of each operand to the next

KERNEL(THREADS) map_rows(PARAMETERS) {
  BUFFERS(MOVE_TO_START)
  const int steps[OPERANDS] = {SLOT_STEPS};
  index_t row = (index_t)(a.header.first_group + group_id()) * THREADS + (index_t)thread_id();
  if (row >= (index_t)a.header.kept) return;
  const index_t lane = RANK == 1 ? row : TAKE_POSITION(row, 0);
  const index_t first = lane * UNROLL - (lane & (ROW_TEAM - 1)) * (UNROLL - 1);
  const index_t left = (index_t)a.header.reduced - first;
  index_t start[OPERANDS];
  FOR_EACH (k, OPERANDS) start[k] = first * steps[k];
  ADVANCE(start, row, 1, RANK)

  i64 at[UNROLL][OPERANDS];
  LOADED(DECLARE_LOADED)
  FOR_EACH (u, UNROLL) {
    if (u * ROW_TEAM >= left) continue;
    FOR_EACH (k, OPERANDS) at[u][k] = (i64)start[k] + u * ROW_TEAM * steps[k];
    LOADED(LOAD_ONE)
  }
  FOR_EACH (u, UNROLL) {
    if (u * ROW_TEAM >= left) continue;
    FINISH_SLOT
  }
}
