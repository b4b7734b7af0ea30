// Turns a block back into CSR's indptr and indices.
//
// OPTION           the entries in a lane
// BITS             the type of a column's high bits
// `a.parameter` is the number of long rows.

FUNCTION bool is_last_piece(GLOBAL const LongRow* long_rows, i64 count, RowBlock block) {
  i64 found = 0;
  for (i64 left = count - 1; left > 0; left /= 2) {
    if (long_rows[found + (left - left / 2)].row <= block.first_row) found += left - left / 2;
  }
  return block.piece + 1 == long_rows[found].first_piece + long_rows[found].pieces;
}

KERNEL(THREADS)
decode_pages(GLOBAL const PagedBlock* blocks, GLOBAL const LongRow* long_rows,
             GLOBAL const u16* RESTRICT row_ends, GLOBAL const u16* RESTRICT codes,
             GLOBAL const BITS* RESTRICT highs, GLOBAL OFFSET* RESTRICT indptr,
             GLOBAL COLUMN* RESTRICT indices, const StructureArguments a) {
  const u32 thread = thread_id();
  const i64 index = a.first_group + group_id();
  const RowBlock block = blocks[index].rows;
  const i64 first_high = blocks[index].first_high;
  const i64 first = first_high * OPTION + block.first_entry % OPTION;
  for (i32 entry = thread; entry < block.entries; entry += THREADS) {
    const u32 code = codes[block.first_entry + entry];
    indices[block.first_entry + entry] =
        first_high < 0 ? (COLUMN)paged_column(blocks[index].pages[page_of(code)], code)
                       : (COLUMN)whole_column(highs[first + entry], code);
  }
  for (i32 row = thread; row < block.rows; row += THREADS) {
    if (block.piece >= 0 && !is_last_piece(long_rows, a.parameter, block)) continue;
    const i32 end =
        block.piece >= 0 ? block.entries : row_ends[block.first_row + row] & ((1 << END_BITS) - 1);
    indptr[block.first_row + row + 1] = (OFFSET)(block.first_entry + end);
  }
}
