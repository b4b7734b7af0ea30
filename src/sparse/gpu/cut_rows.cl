// Cuts rows into spans that each fill a block. Each thread cuts one chunk of rows greedily, so only
// a chunk's last span is short. The chunk's unused slots in `cuts` repeat its end.
//
// `a.parameter` is a block's capacity, in entries and in rows.

// The first row that has at least `work` entries plus rows before it.
FUNCTION i64 first_row_of_chunk(GLOBAL const OFFSET* indptr, i64 rows, i64 work) {
  i64 low = 0;
  for (i64 high = rows; low < high;) {
    const i64 middle = (low + high) / 2;
    if (indptr[middle] + middle < work) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

KERNEL(THREADS)
cut_rows(GLOBAL const OFFSET* RESTRICT indptr, GLOBAL i64* RESTRICT cuts,
         const StructureArguments a) {
  const i64 chunk = (a.first_group + group_id()) * THREADS + thread_id();
  if (chunk >= a.count) return;
  const i64 capacity = a.parameter;
  i64 row = first_row_of_chunk(indptr, a.rows, chunk * CHUNK_BLOCKS * capacity);
  const i64 end = first_row_of_chunk(indptr, a.rows, (chunk + 1) * CHUNK_BLOCKS * capacity);
  for (u32 slot = 0; slot < CHUNK_SLOTS; ++slot) {
    cuts[chunk * CHUNK_SLOTS + slot] = row;
    if (row == end) continue;
    const i64 limit = indptr[row] + capacity;
    // A span has at least one row, however long that is.
    ++row;
    for (i64 left = min(end - row, capacity - 1); left > 0; left /= 2) {
      if (indptr[row + (left - left / 2)] <= limit) row += left - left / 2;
    }
  }
}
