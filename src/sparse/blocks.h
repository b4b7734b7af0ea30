// The blocks that a CSR matrix is cut into for products. The host and the kernels compile this
// file.

// A block holds whole rows, or one piece of a row that is too long for a block.
typedef struct {
  i64 first_entry;
  i64 first_row;
  // For a piece of a long row, the index of its partial sum. It is -1 for whole rows.
  i32 piece;
  // These would fit in 16 bits, but NVIDIA's assembler can lose one of a pair of 16-bit fields.
  i32 entries;
  i32 rows;
  i32 longest_row;
} RowBlock;

// A row that is cut into pieces, whose sums are added afterwards, in order.
typedef struct {
  i64 row;
  i64 first_piece;
  i64 pieces;
} LongRow;
