// The second half of a round of choosing roots, after spread_keys.cl. A node with the greatest key
// within two links becomes a root, and a node within two links of a root is ruled out.

FUNCTION void run(Row row, GLOBAL const u32* RESTRICT nearby, GLOBAL u32* RESTRICT keys) {
  const u32 own = keys[row.index];
  if (own == ROOT || own == NOT_A_ROOT) return;
  u32 greatest = nearby[row.index];
  FOR_ENTRIES (e, row) {
    const u32 key = nearby[row.columns[e]];
    greatest = key > greatest ? key : greatest;
  }
  greatest = team_maximum(row, greatest);
  if (row.lane == 0) keys[row.index] = greatest == own ? ROOT : greatest == ROOT ? NOT_A_ROOT : own;
}
