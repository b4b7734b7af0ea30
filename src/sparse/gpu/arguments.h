// The sparse kernels' arguments. The host and the kernels compile this same file.

// What every product knows about `x` and `out`. Offsets are in bytes, and strides in elements.
typedef struct {
  i64 x_offset;
  i64 x_row;
  i64 x_column;
  i64 last_x_row;
  i64 out_offset;
  i64 out_row;
  i64 out_column;
  i64 columns;
  // The factors, as bits of the working type. Alpha and beta have a real and an imaginary part.
  u64 alpha[2];
  u64 beta[2];
  u64 gamma;
  // The offset of the addend, or of a dot product's other factor. Its strides are those of `out`.
  i64 other_offset;
  u32 reads_out;
  u32 unused;
} DenseOperands;

// A launch takes `panels` groups for each block from `first_block` on.
typedef struct {
  DenseOperands dense;
  // Only for CSR, whose arrays may be views.
  i64 indptr_offset;
  i64 indices_offset;
  i64 positions_offset;
  i64 values_offset;
  i64 blocks;
  i64 first_block;
  i64 first_panel;
  Divisor panels;
  u32 log_lanes;
} ProductArguments;

typedef struct {
  DenseOperands dense;
  i64 first_sum;
  i64 sums;
} LongRowArguments;

// The threads that add up one long row's pieces.
#define PIECE_TEAM 32
