// Finds where each (row, column) pair is stored. A pair that is not stored gets `a.parameter`.

KERNEL(THREADS)
locate(GLOBAL const OFFSET* RESTRICT indptr, GLOBAL const COLUMN* RESTRICT indices,
       GLOBAL const ROW* RESTRICT rows, GLOBAL const COLUMN* RESTRICT columns,
       GLOBAL OFFSET* RESTRICT out, const StructureArguments a) {
  for (u32 i = 0; i < ITEMS && item(i) < a.count; ++i) {
    const ROW row = rows[item(i)];
    const COLUMN column = columns[item(i)];
    const OFFSET end = indptr[row + 1];
    const OFFSET place = place_of_column(indices, indptr[row], end, column);
    out[item(i)] = place < end && indices[place] == column ? place : (OFFSET)a.parameter;
  }
}
