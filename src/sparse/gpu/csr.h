// What the two CSR kernels share.
//
// OFFSET, COLUMN   the types of indptr and indices
// POSITION         the type of the values' positions; INDIRECT says whether there are any
// PER_THREAD       a block holds this many entries for each thread

#define CAPACITY (THREADS * PER_THREAD)

#define CSR_PARAMETERS                                                              \
  GLOBAL const RowBlock *blocks, GLOBAL const u8 *indptr, GLOBAL const u8 *indices, \
      GLOBAL const POSITION *positions, GLOBAL const u8 *values,                    \
      GLOBAL const u8 *RESTRICT x_buffer, GLOBAL u8 *out, GLOBAL Number *partial,   \
      const CsrArguments a

FUNCTION VALUE load_value(GLOBAL const u8* values, GLOBAL const POSITION* positions, i64 entry) {
  GLOBAL const VALUE* all = (GLOBAL const VALUE*)values;
  return INDIRECT ? all[load_stream(positions + entry)] : load_stream(all + entry);
}

// Where a row starts in its block. A piece's row reaches beyond it on both sides.
FUNCTION int row_start(GLOBAL const u8* indptr, RowBlock block, int row) {
  if (row == 0) return 0;
  if (row >= block.rows) return block.entries;
  return (int)(((GLOBAL const OFFSET*)indptr)[block.first_row + row] - block.first_entry);
}

FUNCTION void finish_row(GLOBAL u8* out, GLOBAL Number* partial, RowBlock block, int row,
                         index_t column, Number sum, DenseOperands dense) {
  if (block.piece >= 0) {
    partial[block.piece * dense.columns + column] = sum;
  } else {
    finish(out, (index_t)(block.first_row + row), column, sum, dense);
  }
}
