// The arguments of the gather and scatter kernels. The host and the kernels compile this same file.

#define MOST_WALK_AXES 12

// Strides are in each array's own elements.
typedef struct {
  Extent extent;
  i64 indexed;
  i64 indices;
  i64 dense;
} WalkAxis;

// Offsets are in bytes, and the innermost axis is the first.
typedef struct {
  WalkAxis axes[MOST_WALK_AXES];
  i64 indexed_offset;
  i64 indices_offset;
  i64 dense_offset;
  i64 count;
  i64 length;
  i64 stride;
  i64 first_group;
  // The value that a kernel writes to its flag to report an index outside the axis.
  u64 stamp;
} WalkArguments;

// The values of `Outside`.
#define OUTSIDE_REPORT 0
#define OUTSIDE_CLIP 1
#define OUTSIDE_ZERO 2
#define OUTSIDE_SKIP 3

typedef struct {
  WalkArguments walk;
  // The elements that each group takes.
  i64 share;
  // The lowest element that an index could reach, counted from the indexed array's offset.
  i64 lowest;
  // The slots of shared memory that are used, and the base-2 logarithm of how many each element
  // has.
  u32 slots;
  u32 log_copies;
} AtomicArguments;

// The walk is over the columns. Its indexed array is the target, and its dense array the values.
typedef struct {
  WalkArguments walk;
  Extent columns;
  i64 values;
  i64 value_stride;
  i64 order_offset;
  i64 chunks;
} RunArguments;

// The values that one thread reduces.
#define RUN_CHUNK 16
