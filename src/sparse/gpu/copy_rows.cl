// Gathers rows: each row of the result is filled with the source's entries from `starts[row]` on.

KERNEL(THREADS)
copy_rows(GLOBAL const OFFSET* RESTRICT indptr, GLOBAL const i64* RESTRICT starts,
          GLOBAL const COLUMN* RESTRICT indices, GLOBAL const BITS* RESTRICT values,
          GLOBAL COLUMN* RESTRICT out_indices, GLOBAL BITS* RESTRICT out_values,
          const StructureArguments a) {
  SHARED ROW bounds[2];
  ROW rows[ITEMS];
  find_rows(indptr, a, bounds, rows);
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (item(i) >= a.count) continue;
    const i64 source = starts[rows[i]] + (item(i) - indptr[rows[i]]);
    out_indices[item(i)] = indices[source];
    out_values[item(i)] = values[source];
  }
}
