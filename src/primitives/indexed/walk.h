// Finding an element of a walk, and what its index means.
//
// RANK             the number of axes
// INDEX            the type of the indices
// OUTSIDE          what an index outside the axis does

#define FOR_EACH(i, count) \
  UNROLLED                 \
  for (int i = 0; i < (count); ++i)

// Sets the element's offset in each of the three arrays.
#define LOCATE(walk, number, indexed_at, index_at, dense_at)                                      \
  {                                                                                               \
    index_t rest = (number);                                                                      \
    indexed_at = index_at = dense_at = 0;                                                         \
    FOR_EACH (axis, RANK) {                                                                       \
      const index_t at = axis + 1 < RANK ? take_coordinate(&rest, walk.axes[axis].extent) : rest; \
      indexed_at += at * (index_t)walk.axes[axis].indexed;                                        \
      index_at += at * (index_t)walk.axes[axis].indices;                                          \
      dense_at += at * (index_t)walk.axes[axis].dense;                                            \
    }                                                                                             \
  }

// The position on the axis that an index refers to, or -1 if it is outside and is not clipped.
FUNCTION index_t position_of(INDEX index, i64 length) {
  const bool from_end = (INDEX)-1 < 0 && (i64)index < 0;
  const u64 position = (u64)index + (from_end ? length : 0);
  if (position < (u64)length) return (index_t)position;
  return OUTSIDE != OUTSIDE_CLIP ? -1 : from_end ? 0 : (index_t)length - 1;
}
