// Wide, aligned loads and stores for the copy kernels.
//
// SRC, OUT        the types that hold one element's bits
// VECTOR          the output elements that a thread writes at a time
// OUT_CHUNK       the type that holds that many
// SRC_CHUNK       the type of one wide load, of SRC_CHUNK_BYTES

#define SRC_SIZE ((int)sizeof(SRC))
#define OUT_SIZE ((int)sizeof(OUT))

typedef union {
  SRC_CHUNK whole;
  SRC at[SRC_CHUNK_BYTES / SRC_SIZE];
  u32 word[(SRC_CHUNK_BYTES + 3) / 4];
} SrcChunk;

typedef union {
  OUT_CHUNK whole;
  OUT at[VECTOR];
} OutChunk;

// The chunk at an aligned offset. Only at the array's two ends does it hang over the readable
// bytes.
FUNCTION SRC_CHUNK load_chunk(GLOBAL const u8* src, index_t at, index_t begin, index_t end) {
  if (at >= begin && at + SRC_CHUNK_BYTES <= end) return *(GLOBAL const SRC_CHUNK*)(src + at);
  union {
    SRC_CHUNK whole;
    u64 part[2];
  } chunk;
  u64 low = 0;
  u64 high = 0;
  ROLLED
  for (int i = SRC_CHUNK_BYTES - 1; i >= 0; --i) {
    high = high << 8 | low >> 56;
    low = low << 8 | (at + i >= begin && at + i < end ? src[at + i] : 0);
  }
  chunk.part[0] = low;
  chunk.part[1] = high;
  return chunk.whole;
}

// Stores the elements of a chunk that starts at `column`, leaving out those outside [0, length).
FUNCTION void store_chunk(GLOBAL u8* out, OutChunk chunk, int column, int length) {
  if (OUT_ALIGNED || (column >= 0 && column + VECTOR <= length)) {
    *(GLOBAL OUT_CHUNK*)out = chunk.whole;
    return;
  }
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) {
    if ((u32)(column + i) < (u32)length) ((GLOBAL OUT*)out)[i] = chunk.at[i];
  }
}
