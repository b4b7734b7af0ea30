// The key under which a schedule is cached: everything that it depends on, packed into bytes.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/storage.hpp"

namespace sennit::expr {

class PlanKey {
 public:
  void add(i64 value) {
    if (size_ < first_words_.size()) {
      first_words_[size_] = value;
    } else {
      if (size_ == first_words_.size()) all_words_.assign(first_words_.begin(), first_words_.end());
      all_words_.push_back(value);
    }
    ++size_;
  }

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

  std::string_view bytes() const {
    const i64* words = all_words_.empty() ? first_words_.data() : all_words_.data();
    return {reinterpret_cast<const char*>(words), size_ * sizeof(i64)};
  }

 private:
  /// Most keys fit here, and so allocate nothing.
  std::array<i64, 32> first_words_;
  std::vector<i64> all_words_;
  std::size_t size_ = 0;
};

}  // namespace sennit::expr
