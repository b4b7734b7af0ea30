// What the dense kernels share: arithmetic, finding a tile, and writing a result.
//
// A, B, OUT        the types that hold the elements' bits
// BITS             the same for the working type
// BATCH_RANK       the number of batch axes
// READS_OUT        whether beta is other than 0

#if IS_INTEGER
typedef BITS Number;
#define ZERO 0
#define read_number(bits) (bits)
#define write_number(x) (x)
#define add(x, y) ((x) + (y))
#define multiply_add(x, y, z) ((x) * (y) + (z))
#define scaled(factor, x) ((factor) * (x))
#define FACTOR(parts) ((Number)(parts)[0])
#else
#define FACTOR(parts) number(read_real((parts)[0]), read_real((parts)[1]))
#endif

#define FOR_EACH(i, count) \
  UNROLLED                 \
  for (int i = 0; i < (count); ++i)
#define LARGER(x, y) ((x) > (y) ? (x) : (y))

#define DENSE_PARAMETERS                                                                         \
  GLOBAL const u8 *RESTRICT a_buffer, GLOBAL const u8 *RESTRICT b_buffer, GLOBAL u8 *out_buffer, \
      const DenseArguments p

FUNCTION Number number_in_a(A bits) { return read_number(a_to_working(bits, 0)); }
FUNCTION Number number_in_b(B bits) { return read_number(b_to_working(bits, 0)); }

// Declares variables for a tile's place in the result, its range of terms, and its three matrices.
#define FIND_TILE(number)                                                              \
  index_t position = (number);                                                         \
  const index_t tile_column = take_coordinate(&position, p.column_tiles);              \
  const index_t tile_row = take_coordinate(&position, p.row_tiles);                    \
  const index_t split = IS_SPLIT ? take_coordinate(&position, p.splits) : 0;           \
  const index_t begin = split * (index_t)p.span;                                       \
  const index_t end = min(begin + (index_t)p.span, (index_t)p.depth);                  \
  GLOBAL const A* a = (GLOBAL const A*)(a_buffer + p.a.offset);                        \
  GLOBAL const B* b = (GLOBAL const B*)(b_buffer + p.b.offset);                        \
  GLOBAL OUT* out = (GLOBAL OUT*)(out_buffer + p.out.offset) + split * p.split_stride; \
  FOR_EACH (axis, BATCH_RANK) {                                                        \
    const index_t at =                                                                 \
        axis + 1 < BATCH_RANK ? take_coordinate(&position, p.batch[axis]) : position;  \
    a += at * (index_t)p.a.batch[axis];                                                \
    b += at * (index_t)p.b.batch[axis];                                                \
    out += at * (index_t)p.out.batch[axis];                                            \
  }

#define AT(matrix, i, j) (matrix + ((i) * (index_t)p.matrix.row + (j) * (index_t)p.matrix.column))

FUNCTION OUT result_of(Number sum, GLOBAL const OUT* old, Number alpha, Number beta) {
  Number result = scaled(alpha, sum);
#if READS_OUT
  result = add(result, scaled(beta, read_number(out_to_working(*old, 0))));
#endif
  return working_to_out(write_number(result), 0);
}

#define RESULT(i, j, sum) result_of(sum, AT(out, i, j), FACTOR(p.alpha), FACTOR(p.beta))
