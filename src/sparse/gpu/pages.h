// The GPUs' packed format. The host and the kernels compile this same file.
//
// Entries keep CSR's order, and each thread takes a few consecutive ones, called a lane. A page is
// a range of 1024 columns, and each block has a table of the pages that it touches. An entry's
// column is a 16-bit code: a slot in that table, and an offset in the page. In a block that touches
// too many pages, the code has the column's low 15 bits instead, and the high bits are stored
// apart. The code's top bit marks a row's last entry.

#define PAGES 32
#define PAGE_BITS 10
#define CODE_BITS 15
#define ENDS_ROW (1 << CODE_BITS)

// The low END_BITS of a row's record say where it ends in the block. The bits above count the rows
// that end earlier in the same lane.
#define END_BITS 12

// The values of this many lanes are interleaved, in the chunks that a thread loads.
#define TILE_LANES 32

typedef struct {
  RowBlock rows;
  // Where the high bits of the block's columns start, in lanes. It is -1 if the block has pages.
  i64 first_high;
  u32 pages[PAGES];
} PagedBlock;

FUNCTION u32 paged_column(u32 first_in_page, u32 code) {
  return first_in_page + (code & ((1 << PAGE_BITS) - 1));
}

FUNCTION u32 page_of(u32 code) { return code >> PAGE_BITS & (PAGES - 1); }

FUNCTION u64 whole_column(u64 high, u32 code) {
  return high << CODE_BITS | (code & (ENDS_ROW - 1));
}

// What encoding a block tells the host, which then lays the blocks out.
typedef struct {
  i64 middle_column;
  i32 is_paged;
  // The most rows that end in any one lane.
  i32 most_ends;
} BlockSummary;

// Which block goes in a slot of the table, and its `first_high`.
typedef struct {
  i64 block;
  i64 first_high;
} BlockPlace;
