// The arguments of the kernels that build structures. The host and the kernels compile this file.

// Every buffer starts with its first element, so there are no offsets.
typedef struct {
  i64 first_group;
  // How many things the launch has to do: entries, places, chunks or tasks.
  i64 count;
  i64 rows;
  // Each kernel's file says what this is, if it has one.
  i64 parameter;
} StructureArguments;

// The entries or places that each thread takes.
#define ITEMS 8

// A chunk of rows has about this many blocks' worth of entries and rows. Two adjacent blocks have
// more than one block's worth, which bounds how many a chunk can have.
#define CHUNK_BLOCKS 64
#define CHUNK_SLOTS (2 * CHUNK_BLOCKS + 4)
