// How the bits of an element become an unsigned key that rises in the order of a sort. The host
// compiles this too.

typedef struct {
  // For floats, the sign bit and the bits of infinity. Any greater magnitude is a NaN.
  u64 sign;
  u64 infinity;
  // The bits that are inverted last: a signed integer's sign bit, and all bits again for a
  // descending sort.
  u64 flip;
} KeyOrder;

// The functions are macros so that they work in any unsigned type T of the element's width. The two
// zeros get one key, and all NaNs get the greatest.
#define IS_NAN_BITS(T, bits, order) ((T)((bits) & ~(T)(order).sign) > (T)(order).infinity)
#define FLOAT_KEY(T, bits, order)                      \
  (IS_NAN_BITS(T, bits, order)       ? (T) ~(T)0       \
   : ((bits) & (T)(order).sign) != 0 ? (T)(0 - (bits)) \
                                     : (T)((bits) | (T)(order).sign))
#define KEY_OF_BITS(T, is_float, bits, order) \
  ((T)(((is_float) ? FLOAT_KEY(T, bits, order) : (bits)) ^ (T)(order).flip))

// The inverse of FLOAT_KEY, for a key whose flip has been undone. It gives +0 for either zero, and
// does not work for NaN.
#define FLOAT_BITS(T, key, order) \
  (((key) & (T)(order).sign) != 0 ? (T)((key) ^ (T)(order).sign) : (T)(0 - (key)))
