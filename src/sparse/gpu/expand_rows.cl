// Writes the row of each entry.

KERNEL(THREADS)
expand_rows(GLOBAL const OFFSET* RESTRICT indptr, GLOBAL ROW* RESTRICT out,
            const StructureArguments a) {
  SHARED ROW bounds[2];
  ROW rows[ITEMS];
  find_rows(indptr, a, bounds, rows);
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (item(i) < a.count) out[item(i)] = rows[i];
  }
}
