#include "numpy_arrays.hpp"

#include <bit>

#include "core/storage.hpp"

namespace sennit::python {
namespace {

// The leading fields, which NumPy 1 and NumPy 2 share as part of their binary interface.
struct NumpyType {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char letter;
  char byte_order;
  char unused;
  int number;
};

struct NumpyArray {
  static constexpr u32 writeable = 0x400;
  static constexpr u32 warns_on_write = 1U << 31;

  PyObject head;
  std::byte* data;
  int rank;
  const Py_ssize_t* shape;
  const Py_ssize_t* byte_strides;
  PyObject* base;
  const NumpyType* type;
  u32 flags;
};

std::optional<DType> type_of(const NumpyType& type) {
  using enum DType;
  // Other packages' types, such as ml_dtypes', reuse the letters.
  constexpr int first_user_type = 256;
  if (type.number >= first_user_type || type.byte_order == '>') return std::nullopt;
  constexpr std::string_view letters = "dflqi?BbhHILQeFD";
  constexpr DType types[] = {float64, float32, int64,     int64,     int32,  bool_,
                             uint8,   int8,    int16,     uint16,    uint32, uint64,
                             uint64,  float16, complex64, complex128};
  const std::size_t index = letters.find(type.letter);
  return index == std::string_view::npos ? std::nullopt : std::optional(types[index]);
}

/// All borrowed arrays share one storage, and lie at their own distances from its address.
const std::shared_ptr<Storage>& all_host_memory() {
  alignas(16) static std::byte origin;
  static const auto& storage = *new std::shared_ptr(Device().state().adopt(&origin, {}));
  return storage;
}

}  // namespace

bool is_numpy_array(nb::handle object) {
  static ForeignClass ndarray("numpy", "ndarray");
  if (Py_TYPE(object.ptr()) != ndarray.find()) return false;
  // The GIL guards this flag. A static initialiser's lock could deadlock if the import released the
  // GIL.
  static std::optional<bool> has_known_fields;
  if (!has_known_fields) {
    const nb::str version(nb::module_::import_("numpy").attr("__version__"));
    const std::string_view major(version.c_str(), 2);
    has_known_fields = major == "1." || major == "2.";
  }
  return *has_known_fields;
}

std::optional<Array> borrow_from_numpy(nb::handle object) {
  if (!is_numpy_array(object)) return std::nullopt;
  const auto& fields = *reinterpret_cast<const NumpyArray*>(object.ptr());
  const std::optional<DType> type = type_of(*fields.type);
  if (!type || fields.rank > max_rank) return std::nullopt;
  const i64 size = size_of(*type);
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < fields.rank; ++axis) {
    const i64 stride = fields.byte_strides[axis];
    if ((stride & (size - 1)) != 0 || std::abs(stride) > 1024 * GiB) return std::nullopt;
    shape.push_back(fields.shape[axis]);
    strides.push_back(stride >> std::countr_zero(static_cast<u64>(size)));
  }
  check_shape("wrap", shape, size);
  const std::shared_ptr<Storage>& storage = all_host_memory();
  Array array = ArrayAccess::make(storage, *type, shape, strides,
                                  reinterpret_cast<i64>(fields.data) - storage->origin);
  ArrayAccess::set_read_only(
      array, (fields.flags & (NumpyArray::writeable | NumpyArray::warns_on_write)) !=
                 NumpyArray::writeable);
  return array;
}

}  // namespace sennit::python
