// Makes the graph of strong links, by pointing each weak link back at its own row. A node that has
// a strong link becomes a candidate for the root of an aggregate.

// A hash of the node's number. Each step is invertible, so no two nodes have the same priority.
FUNCTION u32 priority_of(u32 node) {
  const u32 low_bits = 0x7FFFFFFFU;
  node = node * 0x2C1B3C6DU & low_bits;
  node ^= node >> 15;
  node = node * 0x297A2D39U & low_bits;
  node ^= node >> 14;
  return node + 1;
}

FUNCTION void run(Row row, GLOBAL const float* RESTRICT strengths,
                  GLOBAL const float* RESTRICT largest, float threshold, i32 first_node,
                  GLOBAL i32* RESTRICT neighbours, GLOBAL u32* RESTRICT keys) {
  const float own = largest[row.index];
  u32 has_strong = 0;
  FOR_ENTRIES (e, row) {
    const i32 column = row.columns[e];
    const float least = threshold * sqrt(own * largest[column]);
    const bool is_strong = least > 0 && strengths[e] >= least;
    neighbours[e] = is_strong ? column : row.index;
    has_strong |= is_strong ? 1 : 0;
  }
  has_strong = team_maximum(row, has_strong);
  if (row.lane == 0)
    keys[row.index] = has_strong != 0 ? priority_of((u32)first_node + (u32)row.index) : NOT_A_ROOT;
}
