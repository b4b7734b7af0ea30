// Calls a row kernel for each row.
//
// NAME             the kernel's name
// PARAMETERS       its buffers, each followed by a comma
// ARGUMENTS        what `run` takes after the row

KERNEL(THREADS)
NAME(GLOBAL const i32* indptr, GLOBAL const i32* indices, PARAMETERS const RowArguments a) {
  const i64 index = ((a.first_group + group_id()) * THREADS + thread_id()) >> a.log_lanes;
  // A warp's exchanges wait only for the threads that have not left.
  if (index >= a.rows) return;
  Row row;
  row.index = (i32)index;
  row.begin = indptr[index];
  row.end = indptr[index + 1];
  row.columns = indices;
  row.lanes = HAS_WARPS ? 1 << a.log_lanes : 1;
  row.lane = (i32)thread_id() & (row.lanes - 1);
  run(row, ARGUMENTS);
}
