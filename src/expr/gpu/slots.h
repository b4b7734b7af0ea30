// What the expression kernels share. A slot is VECTOR adjacent elements of every operand, and a
// thread loads UNROLL slots before it computes the first.
//
// A program is a set of macros. Each of these calls X for some of the operands, by their numbers:
// BUFFERS          X(k): those that have memory
// LOADED           X(k, type, elements to load)
// STAGED           X(k, type): inputs that go through shared memory
// STORED           X(k, type)
// REDUCED          X(k, type, fold, identity)
// COMPUTE(u, j) then takes element j of slot u from `in<k>` to `out<k>` and `sums<k>`.
// SLOT_VARIABLES declares what the elements of one slot share.
//
// ROW_CONSTANT     a bit for each input that is the same all along the reduced axes
// INNER_AXIS       the axis along which a slot's elements lie
// WORDS            how many are in the arguments; 0 if they are in a buffer

typedef struct {
  PassHeader header;
#if WORDS > 0
  i64 words[WORDS];
#endif
} PassArguments;

#define BUFFER_PARAMETER(k) GLOBAL u8 *p##k,
#if WORDS > 0
#define PARAMETERS          \
  BUFFERS(BUFFER_PARAMETER) \
  const PassArguments a
#define WORD(i) a.words[i]
#else
#define PARAMETERS          \
  BUFFERS(BUFFER_PARAMETER) \
  GLOBAL const i64 *words, const PassArguments a
#define WORD(i) words[i]
#endif

#define AXIS_WORD(axis, i) WORD(FIRST_AXIS_WORD(OPERANDS, axis) + (i))
// Knowing of a zero lets the compiler take a load out of a reduction's loop.
#define STRIDE(axis, k) \
  ((axis) >= KEPT_RANK && (ROW_CONSTANT >> (k)&1) != 0 ? 0 : (index_t)AXIS_WORD(axis, 2 + (k)))
// From one element of a slot to the next, for an operand that is read an element at a time.
#define ELEMENT_STRIDE(k) (STRIDE(INNER_AXIS, k) / VECTOR)
#define SCALAR(i) ((u64)AXIS_WORD(RANK, i))

#define MOVE_TO_START(k) p##k += WORD(k);

// Returns n mod the extent, and leaves the quotient in n.
FUNCTION index_t take_position(index_t* n, i64 extent, i64 magic_and_shift) {
  const Divisor divisor = {(u32)extent, (u32)magic_and_shift, (u32)(magic_and_shift >> 32)};
  const index_t whole = *n;
  *n = WIDE ? whole / (index_t)extent : (index_t)divide((u32)whole, divisor);
  return whole - *n * (index_t)extent;
}

// The extremes of floats, for folds, in which either of two zeros will do.
#if HAS_AMPERE_PTX
FUNCTION float fold_minimum(float a, float b, int unused) {
  PURE_PTX("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
FUNCTION float fold_maximum(float a, float b, int unused) {
  PURE_PTX("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#else
#define fold_minimum minimum_float32
#define fold_maximum maximum_float32
#endif

#define FOR_EACH(i, count) \
  UNROLLED                 \
  for (int i = 0; i < (count); ++i)
#define TAKE_POSITION(index, axis) take_position(&(index), AXIS_WORD(axis, 0), AXIS_WORD(axis, 1))

// Adds to each operand's offset that of slot `index` among some of the axes.
#define ADVANCE(offsets, index, first_axis, end_axis)                                        \
  FOR_EACH (i, (end_axis) - (first_axis)) {                                                  \
    const index_t position =                                                                 \
        (first_axis) + i + 1 == (end_axis) ? index : TAKE_POSITION(index, (first_axis) + i); \
    FOR_EACH (k, OPERANDS) (offsets)[k] += position * STRIDE((first_axis) + i, k);           \
  }

#define DECLARE_LOADED(k, type, count) Chunk in##k[UNROLL];
#define LOAD_ONE(k, type, count) \
  in##k[u] = load_chunk_cached(p##k + at[u][k], (count) * sizeof(type));
#define DECLARE_STORED(k, type) Chunk out##k = EMPTY_CHUNK;
#define STORE_ONE(k, type) store_chunk_cached(p##k + at[u][k], out##k, VECTOR * sizeof(type));

// Computes and stores slot `u`.
#define FINISH_SLOT        \
  {                        \
    SLOT_VARIABLES         \
    STORED(DECLARE_STORED) \
    FOR_EACH (j, VECTOR) { \
      COMPUTE(u, j)        \
    }                      \
    STORED(STORE_ONE)      \
  }
