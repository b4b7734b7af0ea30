#include "primitives/scan.hpp"

#include "primitives/ordered_jobs.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {

Array scan(const Array& x, DType type, const ScanOptions& options) {
  const int axis = options.axis;
  Dims shape = x.shape();
  shape[axis] += options.include_initial ? 1 : 0;
  if (x.size() == 0) return full(shape, options.op == ScanOp::sum ? 0 : 1, type, x.device());

  // The back ends convert straight to the working type, which in these cases would skip the
  // rounding or the saturation to `type`.
  const bool converts_first =
      x.dtype() != type && (is_narrow_float(type) || (is_floating(x.dtype()) && is_integer(type)));
  const Array terms = converts_first ? copy(x, {.dtype = type}) : dense(x);
  Array out = empty(shape, type, x.device());
  i64 outer = 1;
  for (int i = 0; i < axis; ++i) outer *= shape[i];
  const ScanJob job{terms.reshape({outer, x.shape(axis), -1}),
                    out.reshape({outer, shape[axis], -1}), options.op};
  (on_cpu(x) ? scan_on_cpu : scan_on_gpu)(job);
  return out;
}

}  // namespace sennit::primitives
