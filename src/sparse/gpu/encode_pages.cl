// Writes a block's codes, its rows' records and its table of pages. The threads build that table
// together, as a hash table, so the order of its pages may vary; no result depends on it.
//
// OPTION           the entries in a lane
// `a.parameter` says whether the columns fit in 32 bits. If they do not, no block has pages.

#define LANE OPTION
#define NO_PAGE 0xFFFFFFFFU

// Finds or inserts a column's page in the table. Returns its slot, or PAGES if the table is full.
FUNCTION u32 claim_page(IN_SHARED u32* pages, u32 column) {
  const u32 first = column >> PAGE_BITS << PAGE_BITS;
  for (u32 probe = 0; probe < PAGES; ++probe) {
    const u32 slot = ((column >> PAGE_BITS) + probe) % PAGES;
    u32 held = peek(pages + slot);
    if (held == NO_PAGE) held = compare_and_swap(pages + slot, NO_PAGE, first);
    if (held == NO_PAGE || held == first) return slot;
  }
  return PAGES;
}

// Where a row starts in its block. The ends are clamped, since a piece's row reaches beyond it.
FUNCTION u32 row_start(GLOBAL const OFFSET* indptr, RowBlock block, i32 row) {
  if (row == 0) return 0;
  if (row == block.rows) return block.entries;
  return (u32)(indptr[block.first_row + row] - block.first_entry);
}

KERNEL(THREADS)
encode_pages(GLOBAL const RowBlock* blocks, GLOBAL const OFFSET* RESTRICT indptr,
             GLOBAL const COLUMN* RESTRICT indices, GLOBAL u16* RESTRICT codes,
             GLOBAL u16* RESTRICT row_ends, GLOBAL u32* RESTRICT tables,
             GLOBAL BlockSummary* summaries, const StructureArguments a) {
  SHARED u32 pages[PAGES];
  // For each lane, a bit mask of the entries that end a row.
  SHARED u32 ends[THREADS];
  SHARED u32 overflows;
  SHARED u32 most_ends;
  const u32 thread = thread_id();
  const i64 index = a.first_group + group_id();
  const RowBlock block = blocks[index];
  const u32 lead = (u32)(block.first_entry % LANE);
  ends[thread] = 0;
  if (thread < PAGES) pages[thread] = NO_PAGE;
  if (thread == 0) {
    overflows = a.parameter != 0 ? 0 : 1;
    most_ends = 1;
  }
  group_barrier();

  u32 columns[LANE];
  u32 slots[LANE];
  UNROLLED
  for (u32 i = 0; i < LANE; ++i) {
    const u32 entry = thread + i * THREADS;
    columns[i] = entry < block.entries ? (u32)indices[block.first_entry + entry] : 0;
  }
  UNROLLED
  for (u32 i = 0; i < LANE; ++i) {
    const bool looks = thread + i * THREADS < block.entries && peek(&overflows) == 0;
    slots[i] = looks ? claim_page(pages, columns[i]) : 0;
    if (slots[i] == PAGES) or_atomically(&overflows, 1U);
  }
  for (i32 row = thread; row < block.rows; row += THREADS) {
    const u32 end = row_start(indptr, block, row + 1);
    const u32 last = lead + end - 1;
    if (end > row_start(indptr, block, row)) or_atomically(ends + last / LANE, 1U << last % LANE);
  }
  group_barrier();

  const bool is_paged = overflows == 0;
  UNROLLED
  for (u32 i = 0; i < LANE; ++i) {
    const u32 entry = thread + i * THREADS;
    if (entry >= block.entries) continue;
    const u32 code = is_paged ? slots[i] << PAGE_BITS | (columns[i] & ((1 << PAGE_BITS) - 1))
                              : columns[i] & (ENDS_ROW - 1);
    // The bound changes no value. Without it LLVM narrows the sum to 2 bits, which Oclgrind gets
    // wrong.
    const u32 place = min(lead + entry, (u32)(THREADS * LANE));
    const u32 ends_row = ends[place / LANE] >> place % LANE & 1;
    codes[block.first_entry + entry] = (u16)(code | ends_row << CODE_BITS);
  }
  for (i32 row = thread; row < block.rows && block.piece < 0; row += THREADS) {
    const u32 end = row_start(indptr, block, row + 1);
    const u32 last = lead + end - 1;
    const u32 earlier = end > row_start(indptr, block, row)
                            ? count_ones(ends[last / LANE] & ((1U << last % LANE) - 1))
                            : 0;
    row_ends[block.first_row + row] = (u16)(end | earlier << END_BITS);
  }
  if (thread < PAGES) tables[index * PAGES + thread] = pages[thread] == NO_PAGE ? 0 : pages[thread];
  if (count_ones(ends[thread]) > peek(&most_ends))
    keep_maximum(&most_ends, count_ones(ends[thread]));
  group_barrier();

  if (thread != 0) return;
  summaries[index].middle_column =
      block.entries > 0 ? indices[block.first_entry + block.entries / 2] : 0;
  summaries[index].is_paged = is_paged ? 1 : 0;
  summaries[index].most_ends = (i32)most_ends;
}
