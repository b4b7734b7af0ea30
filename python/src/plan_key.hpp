// What a schedule depends on, as bytes to look it up by.
#pragma once

#include <string>

#include "core/storage.hpp"

namespace sennit::python {

class PlanKey {
 public:
  PlanKey() { bytes_.reserve(192); }

  void add(i64 value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value)); }

  /// An output's strides are read at each run, so they are no part of the key.
  void add_output(const Array& array) {
    add(reinterpret_cast<i64>(&array.device().state()));
    add(static_cast<i64>(array.dtype()) << 8 | array.ndim());
    for (const i64 length : array.shape()) add(length);
  }

  void add_input(const Array& array) {
    add_output(array);
    for (const i64 stride : array.strides()) add(stride);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace sennit::python
