// The first step of a merge. For each entry of the second matrix, it finds the position in the
// first at which it belongs, and whether the first lacks it.

KERNEL(THREADS)
match_entries(GLOBAL const OFFSET* RESTRICT first_indptr,
              GLOBAL const COLUMN* RESTRICT first_indices, GLOBAL const OFFSET* RESTRICT indptr,
              GLOBAL const COLUMN* RESTRICT indices, GLOBAL OFFSET* RESTRICT places,
              GLOBAL u8* RESTRICT is_new, const StructureArguments a) {
  SHARED ROW bounds[2];
  ROW rows[ITEMS];
  find_rows(indptr, a, bounds, rows);
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (item(i) >= a.count) continue;
    const COLUMN column = indices[item(i)];
    const OFFSET end = first_indptr[rows[i] + 1];
    const OFFSET place = place_of_column(first_indices, first_indptr[rows[i]], end, column);
    places[item(i)] = place;
    is_new[item(i)] = place == end || first_indices[place] != column ? 1 : 0;
  }
}
