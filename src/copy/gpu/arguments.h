// The copy kernels' arguments. The host and the kernels compile this same file.
// Offsets and strides are in bytes, and lists of axes start with the one that varies fastest.

// What every copy kernel knows about its source and its output.
typedef struct {
  // The offsets from the buffers to aligned addresses below the arrays. The other offsets count
  // from these.
  i64 src_base;
  i64 out_base;
  i64 src_first;
  i64 out_first;
  // The source bytes that a wide load may touch.
  i64 readable_begin;
  i64 readable_end;
  u64 scale;
} Ends;

// A kernel of a lower rank takes a shorter list, since large arguments slow a launch.
#ifndef MAX_ROW_AXES
#define MAX_ROW_AXES 12
#endif

typedef struct {
  i64 src_stride;
  i64 out_stride;
  // The output position of the source's first element, and the source's length.
  i64 before;
  i64 length;
  Divisor extent;
  u32 unused;
} RowAxis;

typedef struct {
  Ends ends;
  u32 fill[4];
  u32 slots;
  Divisor slots_per_row;
  // A row's first slot starts at its address rounded down by this mask.
  u32 lead_mask;
  u32 outer_rank;
  RowAxis inner;
  RowAxis outer[MAX_ROW_AXES];
} RowArguments;

#define MAX_TILE_AXES 13
#define MAX_DIGITS 7
// The most runs on either side of a tile, and the most elements in an output run.
#define MAX_RUNS 256
#define MAX_RUN_LENGTH 512

// An axis along which there are several tiles. The last tile overlaps the one before, so that it is
// as large as the others.
typedef struct {
  i64 src_stride;
  i64 out_stride;
  Divisor tiles;
  u32 step;
  u32 last;
  u32 unused;
} TileAxis;

// An axis inside a tile, as one digit of a mixed-radix index. Positions are small there, so its
// division needs no shift.
typedef struct {
  i64 stride;
  u32 magic;
  u16 extent;
  // The stride in shared memory, in elements.
  i16 staged;
} Digit;

typedef struct {
  Ends ends;
  i64 out_step;
  Divisor chunks_per_run;
  Divisor slots_per_run;
  // An output run that is too long is cut into pieces. The last piece overlaps the one before.
  Divisor pieces;
  u16 piece_step;
  u16 piece_last;
  u16 piece_stride;
  i16 piece_staged;
  u16 src_runs;
  u16 src_run_bytes;
  u16 out_runs;
  u16 out_run_length;
  // The distance from a source run's lowest byte to its first element.
  u16 src_lead;
  u8 skewed;
  u8 tile_rank;
  u8 src_rank;
  u8 out_rank;
  u8 column_rank;
  u8 unused[5];
  Digit src_digits[MAX_DIGITS];
  Digit out_digits[MAX_DIGITS];
  Digit column_digits[MAX_DIGITS];
  TileAxis axes[MAX_TILE_AXES];
} TileArguments;

#define MAX_BAND_AXES 9
// A sector is the smallest unit in which GPU memory is written at full speed.
#define SECTOR_BYTES 32

typedef struct {
  i64 src_stride;
  i64 out_stride;
  Divisor extent;
  u32 unused;
} BandAxis;

// Columns are adjacent in the source, and rows in the output.
typedef struct {
  Ends ends;
  i64 column_stride;
  u32 rows;
  u32 columns;
  u32 strip_columns;
  u32 bands_first;
  Divisor bands;
  Divisor strips;
  // The first `row_rank` axes make up the rows.
  u32 row_rank;
  u32 rank;
  BandAxis axes[MAX_BAND_AXES];
} BandArguments;
