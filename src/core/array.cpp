// An array's properties.
#include "sennit/array.hpp"

#include "core/fail.hpp"
#include "core/storage.hpp"

namespace sennit {

Array::Array(std::shared_ptr<Storage> storage, DType type)
    : storage_(std::move(storage)), dtype_(type) {}

i64 Array::shape(int axis) const { return shape_[checked_axis("shape", axis, ndim())]; }

i64 Array::size() const { return product(shape_); }

Device Array::device() const { return Device(*storage_->device); }

void* Array::native_handle() const { return storage_->handle; }

bool Array::is_contiguous() const {
  i64 expected = 1;
  for (int axis = ndim() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return size() == 0;
    expected *= shape_[axis];
  }
  return true;
}

void* Array::checked_data(DType type, bool writing) const {
  if (type != dtype_) {
    fail<TypeError>("data: the array holds {}, not {}", to_string(dtype_), to_string(type));
  }
  if (device().backend() == Backend::opencl) {
    fail("data: OpenCL memory has no pointer; use native_handle and byte_offset");
  }
  if (writing && read_only_) fail("data: the array is read-only; ask for a const type");
  if (address_of(*this) % size_of(part_of(type)) != 0) {
    fail("data: the array is not aligned for {}; copy it first", to_string(type));
  }
  return bytes_of(*this);
}

Array restride(const Array& array, DType type, const Dims& shape, const Dims& strides,
               i64 byte_shift) {
  Array view = ArrayAccess::make(ArrayAccess::shared_storage(array), type, shape, strides,
                                 array.byte_offset() + byte_shift);
  ArrayAccess::set_read_only(view, array.read_only());
  return view;
}

Array read_only_view(Array array) {
  ArrayAccess::set_read_only(array, true);
  return array;
}

Placement placement_of(const Array& array) {
  Placement placement{array.byte_offset(), array.strides()};
  for (i64& stride : placement.strides) stride *= size_of(array.dtype());
  return placement;
}

void check_alignment(std::string_view operation, const Array& array) {
  const i64 size = size_of(array.dtype());
  if (!on_cpu(array) && address_of(array) % size != 0 && array.size() > 0) {
    fail("{}: on {}, {} data must start at a multiple of {} bytes", operation,
         to_string(array.device()), to_string(array.dtype()), size);
  }
}

}  // namespace sennit
