// Finding an entry's row, and a column's place in a row. Kernels that share out entries rather than
// rows use them, and so take the same time whatever the rows' lengths.
//
// OFFSET, COLUMN, ROW   the types of indptr, of the indices, and of a row's number

#define TILE (THREADS * ITEMS)
#define first_in_tile() ((a.first_group + group_id()) * TILE)
#define item(i) (first_in_tile() + thread_id() + (i)*THREADS)

// The first position from `begin` up to `end` whose column is not less than `column`.
FUNCTION OFFSET place_of_column(GLOBAL const COLUMN* indices, OFFSET begin, OFFSET end,
                                COLUMN column) {
  for (OFFSET left = end - begin; left > 0;) {
    const OFFSET middle = left / 2;
    const bool is_before = indices[begin + middle] < column;
    begin += is_before ? middle + 1 : 0;
    left = is_before ? left - middle - 1 : middle;
  }
  return begin;
}

// Finds the rows of this thread's items. Two threads first find the rows of the tile's first and
// last entries, so that the other searches are short and stay in the cache. `bounds` has room for
// those two.
FUNCTION void find_rows(GLOBAL const OFFSET* indptr, StructureArguments a, IN_SHARED ROW* bounds,
                        ROW* rows) {
  if (thread_id() < 2) {
    const i64 entry = min(first_in_tile() + thread_id() * (TILE - 1), a.count - 1);
    ROW row = 0;
    for (ROW left = (ROW)(a.rows - 1); left > 0; left /= 2) {
      if (indptr[row + (left - left / 2)] <= entry) row += left - left / 2;
    }
    bounds[thread_id()] = row;
  }
  group_barrier();
  OFFSET entries[ITEMS];
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    entries[i] = (OFFSET)min(item(i), a.count - 1);
    rows[i] = bounds[0];
  }
  for (ROW left = bounds[1] - bounds[0]; left > 0; left /= 2) {
    const ROW step = left - left / 2;
    UNROLLED
    for (u32 i = 0; i < ITEMS; ++i) rows[i] += indptr[rows[i] + step] <= entries[i] ? step : 0;
  }
}
