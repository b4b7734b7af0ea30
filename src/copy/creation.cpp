// New arrays with values in them.
#include "sennit/creation.hpp"

#include "copy/execute.hpp"
#include "core/storage.hpp"

namespace sennit {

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

}  // namespace sennit
