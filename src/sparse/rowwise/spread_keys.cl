// The first half of a round of choosing roots: the greatest key within one link of each node.

FUNCTION void run(Row row, GLOBAL const u32* RESTRICT keys, GLOBAL u32* RESTRICT nearby) {
  // Once the greatest nearby key is one of these two, it never changes again.
  if (nearby[row.index] == ROOT || nearby[row.index] == NOT_A_ROOT) return;
  u32 greatest = keys[row.index];
  FOR_ENTRIES (e, row) {
    const u32 key = keys[row.columns[e]];
    greatest = key > greatest ? key : greatest;
  }
  greatest = team_maximum(row, greatest);
  if (row.lane == 0) nearby[row.index] = greatest;
}
