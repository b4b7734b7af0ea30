// The methods of Array that may copy.
#include "core/fail.hpp"
#include "core/storage.hpp"
#include "sennit/creation.hpp"

namespace sennit {
namespace {

/// Returns `shape` with its -1, if it has one, replaced so that it holds as many elements as `old`.
Dims resolved_shape(const Dims& old, const Dims& shape) {
  Dims result = shape;
  auto* const unknown = std::ranges::find(result, -1);
  if (unknown != result.end()) *unknown = 1;
  if (std::ranges::count(result, -1) > 0) fail("reshape: only one length may be -1");
  check_shape("reshape", result, 1);
  const i64 known = product(result);
  if (unknown != result.end() && known > 0) *unknown = product(old) / known;
  if (product(result) != product(old) || (unknown != result.end() && known == 0)) {
    fail("reshape: cannot turn shape {} into {}", to_string(old), to_string(shape));
  }
  return result;
}

}  // namespace

Array Array::reshape(const Dims& shape) const {
  const Dims new_shape = resolved_shape(shape_, shape);
  if (const auto strides = reshaped_strides(shape_, strides_, new_shape)) {
    return restride(*this, dtype_, new_shape, *strides);
  }
  return restride(copy(*this), dtype_, new_shape, row_major_strides(new_shape));
}

Array Array::to(const Device& device) const {
  return device == this->device() ? *this : copy(*this, empty(shape_, dtype_, device));
}

void Array::read(void* host, DType type) const { copy(*this, wrap(host, shape_, type)); }

void Array::read_item(void* host, DType type) const {
  if (size() != 1) fail("item: shape {} does not have exactly one element", to_string(shape_));
  read(host, type);
}

}  // namespace sennit
