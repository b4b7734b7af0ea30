// The length of an axis, by which kernels divide a position into coordinates. The host compiles
// this too.

typedef struct {
  i64 length;
  // The divisor is valid only in kernels that use 32-bit indices.
  Divisor divisor;
  u32 unused;
} Extent;

#ifdef index_t
// Returns the coordinate along the axis, and leaves the quotient in `position` for the other axes.
FUNCTION index_t take_coordinate(index_t* position, Extent extent) {
  const index_t whole = *position;
  *position = sizeof(index_t) == 4 ? (index_t)divide((u32)whole, extent.divisor)
                                   : whole / (index_t)extent.length;
  return whole - *position * (index_t)extent.length;
}
#endif
