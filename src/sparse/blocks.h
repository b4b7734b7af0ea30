// How a CSR matrix is shared out. The host and the kernels compile this same file.

// Whole rows, or one piece of a row that is too long for a block.
typedef struct {
  i64 first_entry;
  i64 first_row;
  // Where a piece's sum goes; -1 for whole rows.
  i32 piece;
  // These fit 16 bits, but NVIDIA's assembler can lose half of such a pair.
  i32 entries;
  i32 rows;
  i32 longest_row;
} RowBlock;

// A row whose pieces' sums are added afterwards, in order.
typedef struct {
  i64 row;
  i64 first_piece;
  i64 pieces;
} LongRow;
