// Where a padded position reads from. The CPU and the kernels compile this same file.

// PadMode's values.
#define PAD_CONSTANT 0
#define PAD_EDGE 1
#define PAD_REFLECT 2
#define PAD_SYMMETRIC 3
#define PAD_WRAP 4

// Returns the position in [0, length) that position `i` repeats, or -1 for the constant. `far` says
// that `i` may lie further out than the source is long, which takes a division.
FUNCTION index_t pad_index(index_t i, index_t length, int mode, bool far) {
  if (mode == PAD_CONSTANT) return i >= 0 && i < length ? i : -1;
  if (mode == PAD_EDGE) return i < 0 ? 0 : i < length ? i : length - 1;
  const index_t period = mode == PAD_WRAP ? length : 2 * length - (mode == PAD_REFLECT ? 2 : 0);
  if (far) i = period > 0 ? i % period : 0;
  if (far && i < 0) i += period;
  if (mode == PAD_WRAP) return i < 0 ? i + length : i < length ? i : i - length;
  const index_t repeats_edge = mode == PAD_SYMMETRIC ? 1 : 0;
  // This form keeps LLVM from emitting its `abs` intrinsic, which Oclgrind lacks.
  return i >= 0 && i < length ? i : (i < 0 ? 0 : period) - i - repeats_edge;
}
