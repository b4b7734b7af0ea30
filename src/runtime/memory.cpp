#include "runtime/memory.hpp"

#include "core/fail.hpp"
#include "core/storage.hpp"
#include "sennit/creation.hpp"
#include "sennit/interop.hpp"

namespace sennit {
namespace {

/// Counts an allocation, and returns its bytes. Tests can make a chosen one fail.
i64 count_allocation(const Dims& shape, DType type, const Device& device) {
  check_shape("empty", shape, size_of(type));
  detail::DeviceState& state = device.state();
  const i64 bytes = product(shape) * size_of(type);
  if (state.allocations.fetch_add(1, std::memory_order_relaxed) == state.failing_allocation)
    fail<MemoryError>("cannot allocate {} bytes on {}: out of memory", bytes, to_string(device));
  return bytes;
}

/// Checks the strides and returns them. A huge one that addresses nothing becomes 0, so that no
/// later product can overflow.
Dims checked_strides(const Dims& shape, Dims strides, i64 element_size) {
  if (strides.size() != shape.size()) {
    fail("wrap: strides {} do not match shape {}", to_string(strides), to_string(shape));
  }
  double reach = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const double step =
        std::abs(static_cast<double>(strides[axis])) * static_cast<double>(element_size);
    if (step > max_bytes && (shape[axis] == 1 || product(shape) == 0)) {
      strides[axis] = 0;
    } else if (shape[axis] > 1) {
      reach += step * static_cast<double>(shape[axis] - 1);
    }
  }
  if (reach > max_bytes) {
    fail("wrap: shape {} with strides {} spans more than the limit of 2^56 bytes", to_string(shape),
         to_string(strides));
  }
  return strides;
}

}  // namespace

Array::Array() : dtype_(DType::float64), shape_{0}, strides_{1} {
  static const auto& nothing = *new std::shared_ptr(Device().state().adopt(nullptr, {}));
  storage_ = nothing;
}

Array empty(const Dims& shape, DType type, const Device& device, Order order) {
  const i64 bytes = count_allocation(shape, type, device);
  const Dims strides =
      order == Order::c ? row_major_strides(shape) : reversed(row_major_strides(reversed(shape)));
  return ArrayAccess::make(device.state().allocate(bytes), type, shape, strides);
}

Array scratch_array(const Dims& shape, DType type, const Device& device) {
  const i64 bytes = count_allocation(shape, type, device);
  return ArrayAccess::make(device.state().allocate_scratch(bytes), type, shape,
                           row_major_strides(shape));
}

Array empty_in_order(const Dims& shape, const Dims& order, DType type, const Device& device) {
  const i64 bytes = count_allocation(shape, type, device);
  const Dims sorted = row_major_strides(permuted(shape, order));
  Dims strides = shape;
  for (int i = 0; i < order.size(); ++i) strides[order[i]] = sorted[i];
  return ArrayAccess::make(device.state().allocate(bytes), type, shape, strides);
}

Array wrap(void* handle, const Dims& shape, DType type, const Device& device, WrapOptions options) {
  Array array = wrap_trusted(handle, shape, type, device, std::move(options));
  if (array.size() > 0 && !on_cpu(array)) {
    device.state().check_memory(handle, byte_span(shape, placement_of(array), size_of(type)));
  }
  return array;
}

Array wrap_trusted(void* handle, const Dims& shape, DType type, const Device& device,
                   WrapOptions&& options) {
  const i64 size = size_of(type);
  check_shape("wrap", shape, size);
  if (options.byte_offset < -max_bytes || options.byte_offset > max_bytes) {
    fail("wrap: the offset {} is past the limit of 2^56 bytes", options.byte_offset);
  }
  const Dims strides =
      options.strides ? checked_strides(shape, *options.strides, size) : row_major_strides(shape);
  Range used;
  if (product(shape) > 0) {
    if (handle == nullptr) fail("wrap: the handle is null");
    Placement placement{options.byte_offset, strides};
    for (i64& stride : placement.strides) stride *= size;
    used = byte_span(shape, placement, size);
  }
  std::shared_ptr<Storage> storage = device.state().adopt(handle, used);
  storage->is_borrowed = !options.owner;
  storage->owner = std::move(options.owner);
  Array array = ArrayAccess::make(std::move(storage), type, shape, strides, options.byte_offset);
  ArrayAccess::set_read_only(array, options.read_only);
  check_alignment("wrap", array);
  return array;
}

}  // namespace sennit
