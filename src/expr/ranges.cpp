// arange and linspace, computed on their device from each element's position.
#include <bit>
#include <cmath>

#include "core/fail.hpp"
#include "cpu/convert.hpp"
#include "expr/graph.hpp"
#include "sennit/creation.hpp"
#include "sennit/maths.hpp"

namespace sennit {
namespace {

using namespace expr;

struct Progression {
  Expr values;
  /// The first and the last value, if there are any.
  std::array<Scalar, 2> ends;
};

i64 checked_range_length(double length) {
  if (!(length <= max_bytes)) fail("arange: the range has no length within the limit of 2^56");
  return length > 0 ? static_cast<i64>(length) : 0;
}

Progression integer_progression(i64 start, i64 stop, i64 step) {
  // The arithmetic is unsigned, since the distance between the bounds may not fit int64.
  const auto first = static_cast<u64>(start);
  const auto stride = static_cast<u64>(step);
  const auto last = static_cast<u64>(stop);
  u64 length = 0;
  if (step > 0 && start < stop) length = (last - first - 1) / stride + 1;
  if (step < 0 && start > stop) length = (first - last - 1) / (0 - stride) + 1;
  const Expr at = positions({checked_range_length(static_cast<double>(length))}, {1});
  return {start + at * step, {start, static_cast<i64>(first + (length - 1) * stride)}};
}

/// Returns 2 if the distance between two finite bounds overflows, and otherwise 1. Callers divide
/// the bounds by this before they subtract.
double unit_between(double start, double stop) {
  return std::isfinite(start) && std::isfinite(stop) && std::isinf(stop - start) ? 2 : 1;
}

Progression real_progression(double start, double stop, double step) {
  const double unit = unit_between(start, stop);
  const double steps = (stop / unit - start / unit) / (step / unit);
  // The quotient may underflow, but a range that heads for its stop still holds its start.
  const bool heads_for_stop = step > 0 ? start < stop : start > stop;
  const i64 length = checked_range_length(steps == 0 && heads_for_stop ? 1 : std::ceil(steps));
  // An infinite step is never taken, and zero times it would be NaN.
  const double stride = std::isinf(step) ? std::copysign(1, step) : step;
  const auto value_at = [&](const auto& i) { return (start / unit + i * (stride / unit)) * unit; };
  return {value_at(positions({length}, {1})), {start, value_at(static_cast<double>(length - 1))}};
}

/// Evaluates the values. The host does it if they need float64 and the device lacks that.
Array run_range(const Expr& values, DType type, const Device& device) {
  const bool can_compute =
      device.has_float64() || (!is_floating(values.dtype()) && part_of(type) != DType::float64);
  return copy(values, empty(values.shape(), type, can_compute ? device : Device())).to(device);
}

}  // namespace

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step, std::optional<DType> type,
             const Device& device) {
  const Kind kind =
      std::max({kind_of(dtype_of(start)), kind_of(dtype_of(stop)), kind_of(dtype_of(step))});
  if (kind == Kind::complex) fail<TypeError>("arange: the bounds and the step must be real");
  if (to_complex(step) == 0.0) fail("arange: the step cannot be zero");
  const auto as_real = [](const Scalar& scalar) { return to_complex(scalar).real(); };
  const auto as_integer = [](const Scalar& scalar) {
    return std::bit_cast<std::array<i64, 2>>(cpu::to_element("arange", scalar, DType::int64))[0];
  };
  const auto [values, ends] =
      kind == Kind::real
          ? real_progression(as_real(start), as_real(stop), as_real(step))
          : integer_progression(as_integer(start), as_integer(stop), as_integer(step));
  if (!type) type = values.dtype();
  if (is_integer(*type) && values.shape()[0] > 0) {
    for (const Scalar& end : ends) cpu::to_element("arange", end, *type);
  }
  return run_range(values, *type, device);
}

Array linspace(const Scalar& start, const Scalar& stop, i64 num, std::optional<DType> type,
               const Device& device, bool endpoint) {
  if (num < 0) fail("linspace: the number of points cannot be {}", num);
  const DType working = result_type({dtype_of(start), dtype_of(stop), DType::float64});
  const double unit = std::max(unit_between(to_complex(start).real(), to_complex(stop).real()),
                               unit_between(to_complex(start).imag(), to_complex(stop).imag()));
  const Expr first = promoted(start, working) / unit;
  const Expr step = (promoted(stop, working) / unit - first) / std::max<i64>(num - endpoint, 1);
  const Expr at = positions({num}, {1});
  Expr values = (first + at * step) * unit;
  if (endpoint && num > 1) values = where(at == num - 1, stop, values);
  if (!type) type = working;
  return run_range(is_integer(*type) ? floor(values) : values, *type, device);
}

}  // namespace sennit
