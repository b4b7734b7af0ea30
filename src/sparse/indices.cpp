#include "sparse/indices.hpp"

#include "primitives/gather.hpp"
#include "sennit/creation.hpp"

namespace sennit::sparse {

bool is_plain(const Array& array, DType type, const Device& device) {
  return array.dtype() == type && array.device() == device && array.is_contiguous() &&
         address_of(array) % size_of(part_of(type)) == 0;
}

Array as_plain(const Array& array, DType type, const Device& device) {
  return is_plain(array, type, device) ? array : copy(array, empty(array.shape(), type, device));
}

Array in_order(const Array& values, const std::optional<Array>& order) {
  return order ? primitives::gather(values, *order) : values;
}

}  // namespace sennit::sparse
