// Writes a block's record in its slot, and the high bits of its columns if it has no pages.
//
// OPTION           the entries in a lane
// BITS             the type of a column's high bits

KERNEL(THREADS)
place_pages(GLOBAL const BlockPlace* places, GLOBAL const RowBlock* blocks,
            GLOBAL const u32* RESTRICT tables, GLOBAL const COLUMN* RESTRICT indices,
            GLOBAL PagedBlock* out, GLOBAL BITS* RESTRICT highs, const StructureArguments a) {
  const u32 thread = thread_id();
  const i64 slot = a.first_group + group_id();
  const i64 index = places[slot].block;
  const i64 first_high = places[slot].first_high;
  const RowBlock block = blocks[index];
  if (thread < PAGES) out[slot].pages[thread] = tables[index * PAGES + thread];
  if (thread == 0) {
    out[slot].rows = block;
    out[slot].first_high = first_high;
  }
  if (first_high < 0) return;
  const i64 first = first_high * OPTION + block.first_entry % OPTION;
  for (i32 entry = thread; entry < block.entries; entry += THREADS)
    highs[first + entry] = (BITS)(indices[block.first_entry + entry] >> CODE_BITS);
}
