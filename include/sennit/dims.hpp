// Shapes, strides and lists of axes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "sennit/export.hpp"

namespace sennit {

inline constexpr int max_rank = 32;

/// Up to `max_rank` integers, stored without an allocation.
class SENNIT_API Dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Dims() {}  // NOLINT(modernize-use-equals-default): `Dims{}` would then zero every slot
  Dims(std::initializer_list<std::int64_t> values) { append(values); }
  Dims(const std::vector<std::int64_t>& values) { append(values); }
  Dims(const Dims& other) { *this = other; }
  Dims& operator=(const Dims& other) {  // NOLINT(bugprone-unhandled-self-assignment): harmless
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) values_[i] = other.values_[i];
    return *this;
  }

  static Dims filled(int size, std::int64_t value) {
    Dims dims;
    while (dims.size() < size) dims.push_back(value);
    return dims;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](std::ptrdiff_t i) { return values_[i]; }
  std::int64_t operator[](std::ptrdiff_t i) const { return values_[i]; }
  std::int64_t back() const { return values_[size_ - 1]; }
  iterator begin() { return values_; }
  iterator end() { return values_ + size_; }
  const_iterator begin() const { return values_; }
  const_iterator end() const { return values_ + size_; }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) refuse_rank();
    values_[size_++] = value;
  }
  void pop_back() { --size_; }
  void insert(int position, std::int64_t value) {
    push_back(value);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(int position) {
    std::rotate(begin() + position, begin() + position + 1, end());
    pop_back();
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <class Range>
  void append(const Range& values) {
    for (const std::int64_t value : values) push_back(value);
  }
  [[noreturn]] static void refuse_rank();

  int size_ = 0;
  std::int64_t values_[max_rank];
};

/// Formats the numbers as Python prints a tuple: "(3, 4)".
SENNIT_API std::string to_string(const Dims& dims);

}  // namespace sennit
