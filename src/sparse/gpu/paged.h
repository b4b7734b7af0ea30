// Reading a block of the packed format. csr.h defines the same names for CSR.
//
// PER_THREAD       the entries in a lane
// HIGH, COLUMN     the types of a column's high bits, and of a whole one
// CHUNK            the values in one load

#define MATRIX_PARAMETERS                                                               \
  GLOBAL const PagedBlock *blocks, GLOBAL const u16 *row_ends, GLOBAL const u16 *codes, \
      GLOBAL const HIGH *highs, GLOBAL const VALUE *values

typedef struct {
  RowBlock rows;
  GLOBAL const u32* pages;
  GLOBAL const u16* row_ends;
  GLOBAL const u16* codes;
  GLOBAL const HIGH* highs;
  GLOBAL const VALUE* values;
  int paged;
  // How many entries of the block's first lane belong to earlier blocks.
  int lead;
} Block;

FUNCTION Block open_block(MATRIX_PARAMETERS, i64 index) {
  Block block;
  block.rows = blocks[index].rows;
  block.lead = (int)((u64)block.rows.first_entry % PER_THREAD);
  block.pages = blocks[index].pages;
  block.row_ends = row_ends + block.rows.first_row;
  block.codes = codes + block.rows.first_entry;
  block.paged = blocks[index].first_high < 0;
  block.highs = highs + (blocks[index].first_high * PER_THREAD + block.lead);
  block.values = values;
  return block;
}

#define OPEN_BLOCK(index) open_block(blocks, row_ends, codes, highs, values, index)

FUNCTION COLUMN column_at(Block block, int entry) {
  const u32 code = load_stream(block.codes + entry);
  if (block.paged) return (COLUMN)paged_column(block.pages[page_of(code)], code);
  return (COLUMN)whole_column(load_stream(block.highs + entry), code);
}

FUNCTION GLOBAL const VALUE* value_place(Block block, int entry) {
  const u64 at = (u64)(block.rows.first_entry + entry);
  const u32 in_tile = (u32)at % (TILE_LANES * PER_THREAD);
  const u32 step = in_tile % PER_THREAD;
  return block.values + (at - in_tile) +
         ((step / CHUNK * TILE_LANES + in_tile / PER_THREAD) * CHUNK + step % CHUNK);
}

FUNCTION VALUE value_at(Block block, int entry) { return *value_place(block, entry); }

// The record of the row before `row`. A piece of a long row stores none, so its record is made up.
FUNCTION u32 record_before(Block block, int row) {
  if (row == 0 || row > block.rows.rows) return 0;
  return block.rows.piece >= 0 ? block.rows.entries : block.row_ends[row - 1];
}

FUNCTION int row_start(Block block, int row) {
  return (int)(record_before(block, row) & ((1 << END_BITS) - 1));
}
