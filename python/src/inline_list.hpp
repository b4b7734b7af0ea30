// A list of fixed capacity that allocates nothing, for the operands of small calls.
#pragma once

#include <memory>
#include <span>

namespace sennit::python {

template <class T, std::size_t capacity>
class InlineList {
 public:
  InlineList() {}  // NOLINT(modernize-use-equals-default): the items must stay unconstructed
  ~InlineList() { std::destroy_n(items_, size_); }
  InlineList(const InlineList&) = delete;
  InlineList& operator=(const InlineList&) = delete;

  /// Adds what `make` returns, without moving it. There must be room.
  template <class Make>
  T& add(const Make& make) {
    T* const item = new (items_ + size_) T(make());
    ++size_;
    return *item;
  }

  std::span<const T> items() const { return {items_, size_}; }

 private:
  union {
    T items_[capacity];
  };
  std::size_t size_ = 0;
};

}  // namespace sennit::python
