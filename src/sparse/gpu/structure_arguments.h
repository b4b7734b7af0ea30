// The arguments of the kernels that build structures. The host and the kernels compile this file.

// Every buffer starts with its first element, so there are no offsets.
typedef struct {
  i64 first_group;
  // The number of items in the launch: entries, places, chunks or tasks.
  i64 count;
  i64 rows;
  // One more number, whose meaning each kernel's file gives if it uses it.
  i64 parameter;
} StructureArguments;

// The number of entries or places that each thread takes.
#define ITEMS 8

// A chunk of rows has about CHUNK_BLOCKS blocks' worth of entries and rows. Any two adjacent blocks
// hold more than one block's worth, so a chunk has at most CHUNK_SLOTS blocks.
#define CHUNK_BLOCKS 64
#define CHUNK_SLOTS (2 * CHUNK_BLOCKS + 4)
