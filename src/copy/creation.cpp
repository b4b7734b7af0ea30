// New arrays with values in them.
#include "sennit/creation.hpp"

#include <cmath>

#include "copy/execute.hpp"
#include "core/fail.hpp"
#include "core/storage.hpp"

namespace sennit {
namespace {

template <class T>
Array sequence(i64 count, FunctionRef<T(i64)> value_at) {
  Array values = empty({count}, dtype_of<T>(), Device());
  T* data = values.data<T>();
  for (i64 i = 0; i < count; ++i) data[i] = value_at(i);
  return values;
}

i64 checked_count(double count) {
  if (!(count <= max_bytes)) fail("arange: the range has no length within the limit of 2^56");
  return count > 0 ? static_cast<i64>(count) : 0;
}

Array integer_range(const Scalar& start, const Scalar& stop, const Scalar& step) {
  const auto integer = [](const Scalar& scalar) {
    return std::bit_cast<std::array<i64, 2>>(cpu::to_element("arange", scalar, DType::int64))[0];
  };
  // Unsigned arithmetic, since a distance may not fit int64.
  const auto first = static_cast<u64>(integer(start));
  const auto stride = static_cast<u64>(integer(step));
  const auto last = static_cast<u64>(integer(stop));
  const bool rising = integer(step) > 0;
  u64 count = 0;
  if (rising ? integer(start) < integer(stop) : integer(start) > integer(stop)) {
    count = rising ? (last - first - 1) / stride + 1 : (first - last - 1) / (0 - stride) + 1;
  }
  return sequence<i64>(checked_count(static_cast<double>(count)), [&](i64 i) {
    return static_cast<i64>(first + static_cast<u64>(i) * stride);
  });
}

Array real_range(double start, double stop, double step) {
  return sequence<double>(checked_count(std::ceil((stop - start) / step)),
                          [&](i64 i) { return start + static_cast<double>(i) * step; });
}

}  // namespace

Array full(const Dims& shape, const Scalar& value, std::optional<DType> type, const Device& device,
           Order order) {
  if (!type) {
    const auto* natural = std::get_if<u64>(&value.value());
    type = natural != nullptr && *natural >> 63 == 0 ? DType::int64 : dtype_of(value);
  }
  const cpu::Element element = cpu::to_element("full", value, *type);
  Array array = empty(shape, *type, device, order);
  copying::fill(array, element);
  return array;
}

Array zeros(const Dims& shape, DType type, const Device& device, Order order) {
  return full(shape, 0, type, device, order);
}

Array ones(const Dims& shape, DType type, const Device& device, Order order) {
  return full(shape, 1, type, device, order);
}

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step, std::optional<DType> type,
             const Device& device) {
  const Kind kind =
      std::max({kind_of(dtype_of(start)), kind_of(dtype_of(stop)), kind_of(dtype_of(step))});
  if (kind == Kind::complex) fail<TypeError>("arange: the bounds and the step must be real");
  if (to_complex(step) == 0.0) fail("arange: the step cannot be zero");
  const Array values =
      kind == Kind::real
          ? real_range(to_complex(start).real(), to_complex(stop).real(), to_complex(step).real())
          : integer_range(start, stop, step);
  if (!type || *type == values.dtype()) return values.to(device);
  if (is_integer(*type) && values.size() > 0) {
    for (const i64 end : {0, -1}) {
      const Array x = values[end];
      cpu::to_element("arange", kind == Kind::real ? Scalar(x.item<double>()) : x.item<i64>(),
                      *type);
    }
  }
  return copy(values, empty(values.shape(), *type, device));
}

}  // namespace sennit
