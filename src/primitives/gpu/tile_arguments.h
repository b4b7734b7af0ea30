// The arguments of the kernels that scan, sort, compact and search. The host compiles this too.
// Offsets are in bytes, and outputs have none.

typedef struct {
  i64 first_group;
  i64 x_offset;
  // The output is a matrix of `rows` by `columns`, whose scans restart every `length` rows.
  i64 rows;
  i64 columns;
  i64 length;
  // The lesser of `length` and twice a tile's rows. See `phase_of` in scan_terms.h.
  Divisor period;
  // A group of scan_tiles takes `width` columns and `span` rows. Either each line is cut into
  // `pieces` spans, or a span holds whole lines.
  Divisor width;
  i64 strips;
  i64 span;
  i64 pieces;
  // How many elements ahead scan_rows prefetches.
  i64 lead;
} ScanArguments;

typedef struct {
  i64 first_group;
  i64 keys_offset;
  i64 values_offset;
  i64 rows;
  KeyOrder order;
  Divisor length;
  // The threads that share a row.
  Divisor team;
} MergeArguments;

typedef struct {
  i64 first_group;
  i64 keys_offset;
  i64 values_offset;
  i64 length;
  // The number of groups for each row, and of keys for each group.
  i64 groups;
  i64 span;
  i64 rows;
  KeyOrder order;
  u32 pass;
  u32 passes;
} RadixArguments;

// The words of a radix sort's state. Each row's counts of digits follow them.
enum { varying_low_word, varying_high_word, unsorted_word, first_ticket_word, state_words = 32 };

typedef struct {
  i64 first_group;
  i64 x_offset;
  i64 size;
  KeyOrder order;
  u32 equal_nan;
} MarkArguments;

typedef struct {
  i64 first_group;
  i64 x_offset;
  i64 stride;
  i64 extent;
  Divisor narrow_stride;
  Divisor narrow_extent;
} CompactArguments;

typedef struct {
  i64 first_group;
  i64 sorted_offset;
  i64 values_offset;
  i64 length;
  i64 count;
  KeyOrder order;
  u32 after_equals;
} SearchArguments;
