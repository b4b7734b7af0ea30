// Reading a block of CSR. paged.h defines the same names for the packed format.
//
// PER_THREAD       a block holds this many entries for each thread
// OFFSET, COLUMN   the types of indptr and indices
// POSITION         the type of the values' positions; INDIRECT says whether there are any

#define MATRIX_PARAMETERS                                                           \
  GLOBAL const RowBlock *blocks, GLOBAL const u8 *indptr, GLOBAL const u8 *indices, \
      GLOBAL const u8 *positions, GLOBAL const u8 *values

typedef struct {
  RowBlock rows;
  GLOBAL const OFFSET* starts;
  GLOBAL const COLUMN* columns;
  GLOBAL const POSITION* positions;
  GLOBAL const VALUE* values;
} Block;

FUNCTION Block open_block(MATRIX_PARAMETERS, i64 index) {
  Block block;
  block.rows = blocks[index];
  block.starts = (GLOBAL const OFFSET*)indptr + block.rows.first_row;
  block.columns = (GLOBAL const COLUMN*)indices + block.rows.first_entry;
  block.positions = (GLOBAL const POSITION*)positions + block.rows.first_entry;
  block.values = (GLOBAL const VALUE*)values + (INDIRECT ? 0 : block.rows.first_entry);
  return block;
}

#define OPEN_BLOCK(index)                                                  \
  open_block(blocks, indptr + a.indptr_offset, indices + a.indices_offset, \
             positions + a.positions_offset, values + a.values_offset, index)

FUNCTION COLUMN column_at(Block block, int entry) { return load_stream(block.columns + entry); }

FUNCTION VALUE value_at(Block block, int entry) {
  return INDIRECT ? block.values[load_stream(block.positions + entry)]
                  : load_stream(block.values + entry);
}

// Where a row starts in its block. The ends are clamped, since a piece's row reaches beyond it.
FUNCTION int row_start(Block block, int row) {
  if (row == 0) return 0;
  if (row >= block.rows.rows) return block.rows.entries;
  return (int)(block.starts[row] - block.rows.first_entry);
}
