#include "copy/execute.hpp"

#include <cstring>

#include "copy/cpu/run.hpp"
#include "copy/gpu/run.hpp"
#include "copy/transfer.hpp"
#include "core/overlap.hpp"
#include "core/settings.hpp"
#include "core/storage.hpp"
#include "cpu/host.hpp"
#include "gpu/gpu.hpp"
#include "runtime/memory.hpp"
#include "sennit/copy.hpp"
#include "sennit/views.hpp"

namespace sennit::copying {
namespace {

void run(const Move& move, const Array& src, const Array& out) {
  if (on_cpu(out)) return run_on_cpu(move, move.traffic());
  run_on_gpu(move, src, out);
}

/// Whether the copy is one small memmove. Planning it would take longer than making it.
bool is_small_memmove(const Array& src, const Array& out) {
  return src.dtype() == out.dtype() && on_cpu(src) && on_cpu(out) && src.is_contiguous() &&
         out.is_contiguous() && out.nbytes() < cpu::limits().task_bytes;
}

/// Returns a temporary copy of `src` on `device`, converted and scaled. Broadcast elements are
/// copied only once.
Array staged(const Array& src, const Device& device, DType type, double scale) {
  const Array distinct = distinct_elements(src);
  const Array stage = empty_like(distinct, type, device);
  if (on_cpu(src) && !on_cpu(stage)) {
    upload(distinct, stage, scale);
  } else {
    execute(distinct, stage, scale);
  }
  return broadcast_to(stage, src.shape());
}

/// Whether `src` is converted before it crosses between the host and the GPU. The smaller type
/// crosses, unless the GPU cannot do the arithmetic.
bool converts_first(const Array& src, const Array& out, double scale) {
  const Conversion conversion{src.dtype(), out.dtype(), scale};
  const Device gpu = on_cpu(src) ? out.device() : src.device();
  if (conversion.needs_float64() && !gpu.has_float64()) return on_cpu(src);
  return size_of(out.dtype()) < size_of(src.dtype());
}

void execute_upload(const Array& src, const Array& out, double scale, const Padding* padding) {
  const bool early = converts_first(src, out, scale);
  const bool host_does_all = early || (src.dtype() == out.dtype() && scale == 1);
  if (host_does_all && padding == nullptr && crosses_directly(out, src)) {
    return upload(src, out, scale);
  }
  const Array stage = staged(src, out.device(), (early ? out : src).dtype(), early ? scale : 1);
  execute(stage, out, early ? 1 : scale, padding);
}

void execute_download(const Array& src, const Array& out, double scale, const Padding* padding) {
  const bool early = converts_first(src, out, scale);
  const DType crossing = (early ? out : src).dtype();
  if (padding != nullptr || distinct_elements(src).size() < src.size()) {
    const Array stage = staged(src, out.device(), crossing, early ? scale : 1);
    return execute(stage, out, early ? 1 : scale, padding);
  }
  if (!early && crosses_directly(src, out)) return download(src, out, scale);
  const Array stage = empty_like(out, crossing, src.device());
  execute(src, stage, early ? scale : 1);
  download(stage, out, early ? 1 : scale);
}

}  // namespace

void execute(const Array& src, const Array& out, double scale, const Padding* padding) {
  if (out.size() == 0) return;
  if (padding == nullptr && scale == 1 && is_small_memmove(src, out)) {
    if (logging()) log("cpu: copy of {} bytes in one move", out.nbytes());
    std::memmove(bytes_of(out), bytes_of(src), static_cast<std::size_t>(out.nbytes()));
    return;
  }
  if (padding != nullptr && src.size() == 0) return fill(out, padding->fill);
  if (padding != nullptr && src.shape() == out.shape()) padding = nullptr;

  if (src.device() != out.device()) {
    if (on_cpu(src)) return execute_upload(src, out, scale, padding);
    if (on_cpu(out)) return execute_download(src, out, scale, padding);
    return execute(staged(src, Device(), src.dtype(), 1), out, scale, padding);
  }
  if (same_elements(src, out)) {
    if (src.dtype() == out.dtype() && scale == 1) return;
  } else if (may_overlap(src, out)) {
    return execute(staged(src, src.device(), src.dtype(), 1), out, scale, padding);
  }
  run(make_move(src, out, scale, padding), src, out);
}

void fill(const Array& out, const cpu::Element& value) {
  if (out.size() > 0) run(make_fill(out, value), out, out);
}

Array contiguous(const Array& array) { return array.is_contiguous() ? array : copy(array); }

Array distinct_elements(const Array& array) {
  Dims shape = array.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (array.strides()[axis] == 0) shape[axis] = std::min<i64>(shape[axis], 1);
  }
  return restride(array, array.dtype(), shape, array.strides());
}

Array empty_like(const Array& like, DType type, const Device& device) {
  return empty_in_order(like.shape(), memory_order(like.strides()), type, device);
}

}  // namespace sennit::copying
