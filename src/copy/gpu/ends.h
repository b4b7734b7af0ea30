// Wide, aligned loads and stores that may hang over an array's or a row's ends.
//
// SRC, OUT        the types that hold one element's bits
// VECTOR          the output elements that a thread writes at a time
// OUT_ALIGNED     every row is a whole number of such chunks

#define SRC_SIZE ((int)sizeof(SRC))
#define OUT_SIZE ((int)sizeof(OUT))

// Loads the chunk at an aligned offset. At the array's two ends it may hang over the readable
// bytes, and is then loaded byte by byte.
FUNCTION Chunk load_readable(GLOBAL const u8* src, index_t at, int bytes, Ends ends) {
  const index_t begin = (index_t)ends.readable_begin;
  const index_t end = (index_t)ends.readable_end;
  if (at >= begin && at + bytes <= end) return load_chunk_cached(src + at, bytes);
  Chunk c = EMPTY_CHUNK;
  ROLLED
  for (int i = bytes - 1; i >= 0; --i) {
    const u32 byte = at + i >= begin && at + i < end ? src[at + i] : 0;
    c = make_chunk(c.x << 8 | byte, shift_pair(c.x, c.y, 24), shift_pair(c.y, c.z, 24),
                   shift_pair(c.z, c.w, 24));
  }
  return c;
}

// Stores the elements of a chunk that starts at `column`, leaving out those outside [0, length).
FUNCTION void store_in_row(GLOBAL u8* out, Chunk chunk, int column, int length) {
  if (OUT_ALIGNED || (column >= 0 && column + VECTOR <= length)) {
    store_chunk_cached(out, chunk, VECTOR * OUT_SIZE);
    return;
  }
  UNROLLED
  for (int i = 0; i < VECTOR; ++i) {
    if ((u32)(column + i) < (u32)length) ((GLOBAL OUT*)out)[i] = ELEMENT(OUT, chunk, i);
  }
}
