// The public `copy` and `pad`. They check their arguments, and leave the work to execute.cpp.
#include "sennit/copy.hpp"

#include "copy/execute.hpp"
#include "copy/shapes.hpp"
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "core/storage.hpp"
#include "sennit/creation.hpp"
#include "sennit/views.hpp"

namespace sennit {
namespace {

void check_destination(std::string_view operation, const Array& src, const Array& out,
                       std::optional<DType> type) {
  if (type && *type != out.dtype()) {
    fail<TypeError>("{}: dtype is {}, but the output holds {}", operation, to_string(*type),
                    to_string(out.dtype()));
  }
  check_convertible(operation, src.dtype(), out.dtype());
  check_output(operation, out);
}

/// Crops `src` to `shape`, keeping the start of each axis. The result has as many axes as `shape`.
Array cropped(Array src, const Dims& shape) {
  if (src.ndim() > shape.size()) {
    fail("copy: shape {} has more axes than the output's {}", to_string(src.shape()),
         to_string(shape));
  }
  while (src.ndim() < shape.size()) src = expand_dims(src);
  for (int axis = 0; axis < shape.size(); ++axis) src = src.slice(axis, {0, shape[axis]});
  return src;
}

}  // namespace

Array copy(const Array& src, const CopyOptions& options) {
  const DType type = options.dtype.value_or(src.dtype());
  check_convertible("copy", src.dtype(), type);
  if (options.fill) return copy(src, empty(src.shape(), type, src.device()), options);
  Array out = empty(src.shape(), type, src.device());
  copying::execute(src, out, options.scale);
  return out;
}

Array copy(const Array& src, const Output& out, const CopyOptions& options) {
  check_destination("copy", src, out, options.dtype);
  if (options.fill) {
    const copying::Padding padding{Dims::filled(out.ndim(), 0), PadMode::constant,
                                   cpu::to_element("copy", *options.fill, out.dtype())};
    copying::execute(cropped(src, out.shape()), out, options.scale, &padding);
  } else if (src.shape() == out.shape()) {
    copying::execute(src, out, options.scale);
  } else if (const auto strides = broadcast_strides(src.shape(), src.strides(), out.shape())) {
    copying::execute(restride(src, src.dtype(), out.shape(), *strides), out, options.scale);
  } else {
    fail("copy: cannot broadcast shape {} to {}; pass fill to pad or crop", to_string(src.shape()),
         to_string(out.shape()));
  }
  return out;
}

Array pad(const Array& src, const std::vector<PadWidth>& widths, const PadOptions& options) {
  const DType type = options.dtype.value_or(src.dtype());
  return pad(src, widths,
             empty(copying::padded_shape(src.shape(), widths, options.mode), type, src.device()),
             options);
}

Array pad(const Array& src, const std::vector<PadWidth>& widths, const Output& out,
          const PadOptions& options) {
  check_destination("pad", src, out, options.dtype);
  if (const Dims shape = copying::padded_shape(src.shape(), widths, options.mode);
      shape != out.shape()) {
    fail("pad: the result has shape {}, but the output has {}", to_string(shape),
         to_string(out.shape()));
  }
  copying::Padding padding{{}, options.mode, cpu::to_element("pad", options.value, out.dtype())};
  for (int axis = 0; axis < src.ndim(); ++axis) {
    padding.before.push_back(copying::width_of(widths, axis).before);
  }
  copying::execute(src, out, options.scale, &padding);
  return out;
}

}  // namespace sennit
