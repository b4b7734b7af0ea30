// How the bits of an element become an unsigned key that rises in the order of a sort. The host
// compiles this too.

typedef struct {
  // These two are for floats. Greater magnitudes than `infinity` are NaN.
  u64 sign;
  u64 infinity;
  // The bits to invert last: an integer's sign, and then all of them to descend.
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

// The way back, from a key whose flip is undone. It gives +0 for a zero, and is not for NaN.
#define FLOAT_BITS(T, key, order) \
  (((key) & (T)(order).sign) != 0 ? (T)((key) ^ (T)(order).sign) : (T)(0 - (key)))
