// The integer operations that are more than an expression. The CPU and the kernels compile this
// same file.

// The low bits are right for any narrower or signed type too.
FUNCTION u64 power_bits(u64 base, u64 exponent) {
  u64 result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) result *= (exponent & 1) != 0 ? base : 1;
  return result;
}

// NVIDIA's compilers otherwise multiply in 64 bits, which takes an instruction more.
FUNCTION u64 multiply_wide(u32 a, u32 b) {
#ifdef PURE_PTX
  u64 product;
  PURE_PTX("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
  return product;
#else
  return (u64)a * b;
#endif
}

// The four words of a block of Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
FUNCTION void philox_block(u64 counter, u64 stream, u64 key, u32* words) {
  u32 a = (u32)counter;
  u32 b = (u32)(counter >> 32);
  u32 c = (u32)stream;
  u32 d = (u32)(stream >> 32);
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = multiply_wide(a, 0xD2511F53U);
    const u64 second = multiply_wide(c, 0xCD9E8D57U);
    a = (u32)(second >> 32) ^ b ^ ((u32)key + round * 0x9E3779B9U);
    c = (u32)(first >> 32) ^ d ^ ((u32)(key >> 32) + round * 0xBB67AE85U);
    b = (u32)second;
    d = (u32)first;
  }
  words[0] = a;
  words[1] = b;
  words[2] = c;
  words[3] = d;
}

// The first half of a block for each position.
FUNCTION u64 philox(u64 position, u64 stream, u64 key) {
  u32 words[4];
  philox_block(position, stream, key, words);
  return join_words(words[0], words[1]);
}

// Four positions share a block: two of them each half, or else one each word.
FUNCTION u64 philox_pair(u64 position, u64 stream, u64 key) {
  u32 words[4];
  philox_block(position >> 2, stream, key, words);
  return (position & 2) != 0 ? join_words(words[2], words[3]) : join_words(words[0], words[1]);
}

FUNCTION u64 philox_word(u64 position, u64 stream, u64 key) {
  return philox_pair(position, stream, key) >> (position & 1) * 32 & 0xFFFFFFFFU;
}
