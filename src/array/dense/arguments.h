// The dense kernels' arguments. The host and the kernels compile this same file.

#define MOST_BATCH_AXES 3

// The layout of an array's matrices. The offset is in bytes, and the strides are in elements.
typedef struct {
  i64 offset;
  i64 row;
  i64 column;
  i64 batch[MOST_BATCH_AXES];
} MatrixLayout;

typedef struct {
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout out;
  i64 rows;
  i64 columns;
  i64 depth;
  // Tiles are numbered by column (fastest), then by row, by part of a split sum, and by batch.
  Extent column_tiles;
  Extent row_tiles;
  Extent splits;
  Extent batch[MOST_BATCH_AXES];
  i64 tiles;
  i64 first_group;
  // The number of terms in each part of a split sum, and the distance between the parts' results.
  i64 span;
  i64 split_stride;
  // The real and imaginary parts of each factor, as bits of the working type.
  u64 alpha[2];
  u64 beta[2];
} DenseArguments;
