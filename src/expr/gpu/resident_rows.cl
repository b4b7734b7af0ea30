// A program with row folds, in which each team loads one row. See row_phases.h.

KERNEL(THREADS) resident_rows(PARAMETERS) {
  SHARED u32 exchange[EXCHANGE_WORDS];
  PHASES(DECLARE_PHASE)
  BUFFERS(MOVE_TO_START)
  const int steps[OPERANDS] = {SLOT_STEPS};
  const index_t row_slots = (index_t)a.header.reduced;
  const index_t lanes = TEAM > 0 ? TEAM : 1 << (int)a.header.log_lanes;
  const index_t lane = thread_id() & (lanes - 1);
  index_t row = (index_t)(((a.header.first_group + group_id()) * THREADS + thread_id()) >>
                          a.header.log_lanes);
  // Spare teams repeat the last row, since every thread must take part in the exchanges.
  const bool is_active = row < (index_t)a.header.kept;
  row = min(row, (index_t)a.header.kept - 1);
  index_t start[OPERANDS];
  FOR_EACH (k, OPERANDS) start[k] = 0;
  ADVANCE(start, row, 0, KEPT_RANK)

  LOAD_SLOTS(STAGED, lane, UNROLL)
  FINISH_ROW
}
