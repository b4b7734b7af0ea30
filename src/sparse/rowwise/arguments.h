// The arguments of a row kernel. The host and the kernels compile this same file.

#define MOST_ROW_NUMBERS 4

typedef struct {
  i64 first_group;
  i32 rows;
  i32 log_lanes;
  // The kernel's scalar arguments, integers and floats alike, as bits.
  u32 numbers[MOST_ROW_NUMBERS];
} RowArguments;
