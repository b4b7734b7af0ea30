// How a CSR matrix is shared out. The host and the kernels compile this same file.

// Whole rows, or one piece of a row that is too long for a block.
typedef struct {
  i64 first_entry;
  i64 first_row;
  // Where a piece's sum goes; -1 for whole rows.
  i64 piece;
  u16 entries;
  u16 rows;
  u16 longest_row;
  u16 unused;
} RowBlock;

// A row whose pieces' sums are added afterwards, in order.
typedef struct {
  i64 row;
  i64 first_piece;
  i64 pieces;
} LongRow;
