// Running sums and products.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "primitives/scan.hpp"
#include "sennit/sorting.hpp"

namespace sennit {
namespace {

Array accumulate(std::string_view name, primitives::ScanOp op, const Array& x,
                 const CumulativeOptions& options) {
  if (!options.axis && x.ndim() > 1)
    fail("{}: shape {} is not a vector, so an axis must be given", name, to_string(x.shape()));
  const Array terms = x.ndim() == 0 ? x.reshape({1}) : x;
  const int axis = checked_axis(name, options.axis.value_or(0), terms.ndim());
  const DType wide = kind_of(x.dtype()) == Kind::unsigned_integer ? DType::uint64 : DType::int64;
  const DType type = options.dtype.value_or(is_floating(x.dtype()) ? x.dtype() : wide);
  if (type == DType::bool_) fail<TypeError>("{}: dtype must be a type of number, not bool", name);
  check_convertible(name, x.dtype(), type);

  // A transposed array is scanned in its memory order, and the result gets the same layout.
  Dims order = memory_order(terms.strides());
  if (terms.is_contiguous() || !terms.permute(order).is_contiguous()) std::ranges::sort(order);
  Dims back = order;
  for (int i = 0; i < order.size(); ++i) back[order[i]] = i;
  return primitives::scan(terms.permute(order), type,
                          {static_cast<int>(back[axis]), op, options.include_initial})
      .permute(back);
}

}  // namespace

Array cumulative_sum(const Array& x, const CumulativeOptions& options) {
  return accumulate("cumulative_sum", primitives::ScanOp::sum, x, options);
}

Array cumulative_prod(const Array& x, const CumulativeOptions& options) {
  return accumulate("cumulative_prod", primitives::ScanOp::product, x, options);
}

Array cumsum(const Array& x, const CumulativeOptions& options) {
  return accumulate("cumsum", primitives::ScanOp::sum, options.axis ? x : x.reshape({-1}), options);
}

Array cumprod(const Array& x, const CumulativeOptions& options) {
  return accumulate("cumprod", primitives::ScanOp::product, options.axis ? x : x.reshape({-1}),
                    options);
}

}  // namespace sennit
