// An expression kernel's arguments: this header, then words. The host and the kernels compile this
// same file.

typedef struct {
  i64 first_group;
  // In slots. For tiles, the lengths of their two axes in elements; for rows, the number of threads
  // and the slots in a row.
  i64 kept;
  i64 reduced;
  // How many reduced slots one group takes, and how far apart groups leave their results.
  i64 span;
  i64 split_stride;
  i64 kept_groups;
  // The threads that share a result.
  i64 log_lanes;
} PassHeader;

// The words are each operand's offset, each axis, and each scalar's bits. An axis is its extent,
// its divisor's magic number and shift, and each operand's stride. Offsets and strides are in
// bytes.
#define AXIS_WORDS(operands) (2 + (operands))
#define FIRST_AXIS_WORD(operands, axis) ((operands) + (axis)*AXIS_WORDS(operands))

// The threads that take adjacent slots of a long row.
#define ROW_TEAM 32

// The most terms that a thread adds one after another.
#define LONGEST_RUN 32

// The rows that a team of packed_rows.cl takes in turn, if each thread holds so many elements of
// one.
#define PACKED_ROUNDS(held) ((held) < 16 ? 16 / (held) : 1)
