// The second step of a merge. `new_before` counts the second matrix's new entries before each of
// its entries. A group writes a tile of the first matrix, each entry moved on by the new ones
// before it, and then the new entries in the same tile of the second.
//
// `a.parameter` is the second matrix's number of entries.
// OPTION           whether the second matrix is subtracted

#define second_value(place) scaled(number(OPTION ? -1 : 1, 0), read_number(second_values[place]))

KERNEL(THREADS)
merge_entries(GLOBAL const OFFSET* RESTRICT indptr, GLOBAL const COLUMN* RESTRICT indices,
              GLOBAL const BITS* RESTRICT values, GLOBAL const OFFSET* RESTRICT second_indptr,
              GLOBAL const COLUMN* RESTRICT second_indices,
              GLOBAL const BITS* RESTRICT second_values, GLOBAL const OFFSET* RESTRICT places,
              GLOBAL const OFFSET* RESTRICT new_before, GLOBAL COLUMN* RESTRICT out_indices,
              GLOBAL BITS* RESTRICT out_values, const StructureArguments a) {
  SHARED ROW bounds[2];
  ROW rows[ITEMS];
  find_rows(indptr, a, bounds, rows);
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (item(i) >= a.count) continue;
    const COLUMN column = indices[item(i)];
    const OFFSET end = second_indptr[rows[i] + 1];
    const OFFSET place = place_of_column(second_indices, second_indptr[rows[i]], end, column);
    Number value = read_number(values[item(i)]);
    if (place < end && second_indices[place] == column) value = add(value, second_value(place));
    const i64 to = item(i) + new_before[place];
    out_indices[to] = column;
    out_values[to] = write_number(value);
  }
  UNROLLED
  for (u32 i = 0; i < ITEMS; ++i) {
    if (item(i) >= a.parameter || new_before[item(i)] == new_before[item(i) + 1]) continue;
    const OFFSET to = places[item(i)] + new_before[item(i)];
    out_indices[to] = second_indices[item(i)];
    out_values[to] = write_number(second_value(item(i)));
  }
}
