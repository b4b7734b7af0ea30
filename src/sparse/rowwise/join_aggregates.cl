// A node that is in no aggregate joins the aggregate of its strongest neighbour that has one.
// `none` stands for no aggregate, and is greater than every aggregate's number.

FUNCTION void run(Row row, GLOBAL const float* RESTRICT strengths,
                  GLOBAL const i32* RESTRICT before, i32 none, GLOBAL i32* RESTRICT after) {
  if (before[row.index] != none) {
    if (row.lane == 0) after[row.index] = before[row.index];
    return;
  }
  float strongest = 0;
  i32 chosen = none;
  FOR_ENTRIES (e, row) {
    const i32 aggregate = before[row.columns[e]];
    if (aggregate == none || strengths[e] <= 0) continue;
    if (strengths[e] > strongest || (strengths[e] == strongest && aggregate < chosen)) {
      strongest = strengths[e];
      chosen = aggregate;
    }
  }
  const bool is_best = strongest == team_largest(row, strongest);
  chosen = none - (i32)team_maximum(row, is_best ? (u32)(none - chosen) : 0);
  if (row.lane == 0) after[row.index] = chosen;
}
