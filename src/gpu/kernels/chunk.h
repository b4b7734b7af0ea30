// Up to 16 bytes of elements in registers. Sizes and positions are constants after unrolling.
//
// Kernels use these instead of unions. NVIDIA's assembler (12.8 to 13.5) can lose half of a 64-bit
// register that is put together from narrower parts, so they stay in 32-bit words.

typedef u32x4 Chunk;

FUNCTION Chunk make_chunk(u32 x, u32 y, u32 z, u32 w) {
  Chunk chunk;
  chunk.x = x;
  chunk.y = y;
  chunk.z = z;
  chunk.w = w;
  return chunk;
}

#define EMPTY_CHUNK make_chunk(0, 0, 0, 0)

FUNCTION u32 u32_in(Chunk c, int i) { return i == 0 ? c.x : i == 1 ? c.y : i == 2 ? c.z : c.w; }
FUNCTION u8 u8_in(Chunk c, int i) { return (u8)(u32_in(c, i / 4) >> i % 4 * 8); }
FUNCTION u16 u16_in(Chunk c, int i) { return (u16)(u32_in(c, i / 2) >> i % 2 * 16); }
FUNCTION u64 u64_in(Chunk c, int i) { return join_words(u32_in(c, 2 * i), u32_in(c, 2 * i + 1)); }
FUNCTION u32x4 u32x4_in(Chunk c, int i) { return c; }

// Each `_into` function ORs a value into element `i`, which must still be zero.
FUNCTION Chunk u32_into(Chunk c, int i, u32 x) {
  return make_chunk(c.x | (i == 0 ? x : 0), c.y | (i == 1 ? x : 0), c.z | (i == 2 ? x : 0),
                    c.w | (i == 3 ? x : 0));
}
FUNCTION Chunk u8_into(Chunk c, int i, u8 x) { return u32_into(c, i / 4, (u32)x << i % 4 * 8); }
FUNCTION Chunk u16_into(Chunk c, int i, u16 x) { return u32_into(c, i / 2, (u32)x << i % 2 * 16); }
FUNCTION Chunk u64_into(Chunk c, int i, u64 x) {
  return u32_into(u32_into(c, 2 * i, (u32)x), 2 * i + 1, (u32)(x >> 32));
}
FUNCTION Chunk u32x4_into(Chunk c, int i, u32x4 x) { return x; }

#define GLUE(a, b) a##b
#define ELEMENT(type, chunk, i) GLUE(type, _in)(chunk, i)
#define PUT(type, chunk, i, value) chunk = GLUE(type, _into)(chunk, i, value)

#define load_cached(pointer) (*(pointer))
#define store_cached(pointer, value) (*(pointer) = (value))

// The addresses are aligned to `bytes`.
#define DEFINE_CHUNK_ACCESS(how)                                                 \
  FUNCTION Chunk load_chunk_##how(GLOBAL const void* at, int bytes) {            \
    if (bytes == 16) return load_##how((GLOBAL const u32x4*)at);                 \
    if (bytes == 8) {                                                            \
      const u32x2 pair = load_##how((GLOBAL const u32x2*)at);                    \
      return make_chunk(pair.x, pair.y, 0, 0);                                   \
    }                                                                            \
    return make_chunk(bytes == 4   ? load_##how((GLOBAL const u32*)at)           \
                      : bytes == 2 ? load_##how((GLOBAL const u16*)at)           \
                                   : load_##how((GLOBAL const u8*)at),           \
                      0, 0, 0);                                                  \
  }                                                                              \
  FUNCTION void store_chunk_##how(GLOBAL void* at, Chunk chunk, int bytes) {     \
    if (bytes == 16) store_##how((GLOBAL u32x4*)at, chunk);                      \
    if (bytes == 8) store_##how((GLOBAL u32x2*)at, make_pair(chunk.x, chunk.y)); \
    if (bytes == 4) store_##how((GLOBAL u32*)at, chunk.x);                       \
    if (bytes == 2) store_##how((GLOBAL u16*)at, (u16)chunk.x);                  \
    if (bytes == 1) store_##how((GLOBAL u8*)at, (u8)chunk.x);                    \
  }

DEFINE_CHUNK_ACCESS(cached)
DEFINE_CHUNK_ACCESS(stream)

// A streaming load that gives zeros unless it is wanted. Under NVIDIA's OpenCL, writing it as one
// instruction raised thin dense products from 0.79 of the roof to 0.87.
FUNCTION Chunk load_chunk_if(bool is_wanted, GLOBAL const void* at, int bytes) {
#if HAS_PTX
  if (bytes == 16) {
    u32 x = 0, y = 0, z = 0, w = 0;
    PTX("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4]; }"
        : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
        : "l"(at), "r"((u32)is_wanted));
    return make_chunk(x, y, z, w);
  }
#endif
  if (!is_wanted) return EMPTY_CHUNK;
  return load_chunk_stream(at, bytes);
}

// Returns the chunk that starts `shift` bytes into `low`, when `high` follows it. Each holds
// `bytes` bytes, at least 4, and the shift is a multiple of `step`.
FUNCTION Chunk shift_chunks(Chunk low, Chunk high, int bytes, int shift, int step) {
  if (bytes == 8) low = make_chunk(low.x, low.y, high.x, high.y);
  if (bytes == 4) low = make_chunk(low.x, high.x, 0, 0);
  if (bytes == 16 && (shift & 8) != 0) {
    low = make_chunk(low.z, low.w, high.x, high.y);
    high = make_chunk(high.z, high.w, 0, 0);
  }
  if (bytes >= 8 && step <= 4 && (shift & 4) != 0) {
    low = make_chunk(low.y, low.z, low.w, high.x);
    high = make_chunk(high.y, 0, 0, 0);
  }
  if (step >= 4) return low;
  return make_chunk(shift_pair(low.x, low.y, 8 * shift), shift_pair(low.y, low.z, 8 * shift),
                    shift_pair(low.z, low.w, 8 * shift), shift_pair(low.w, high.x, 8 * shift));
}
