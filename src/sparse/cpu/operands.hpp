// What the CPU's products share: their arithmetic, and `x` and `out` in the working type.
#pragma once

#include <array>
#include <complex>

#include "core/function_ref.hpp"
#include "cpu/addresses.hpp"
#include "cpu/streamer.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

template <class T>
T times(T a, T b) {
  return a * b;
}

// The standard's product checks for NaN and calls a library function to mend it.
template <class T>
std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

template <class T>
T conjugate(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return x;
  } else {
    return std::conj(x);
  }
}

template <class T>
T scaled(T factor, T value) {
  // A real factor must not turn one infinite part into two NaNs.
  return std::imag(factor) == 0 ? std::real(factor) * value : times(factor, value);
}

template <class T>
class Operands {
 public:
  /// For a product that `with_working_operands` has prepared.
  explicit Operands(const Product& product)
      : x(reinterpret_cast<const T*>(bytes_of(product.x))),
        rows(product.out.shape()[0]),
        columns(product.columns()),
        out_(reinterpret_cast<T*>(bytes_of(product.out))),
        out_row_(product.out.strides()[0]),
        out_column_(product.out.strides()[1]),
        alpha_(factor(product.alpha)),
        beta_(factor(product.beta)),
        addend_(product.addend != nullptr ? reinterpret_cast<const T*>(bytes_of(*product.addend))
                                          : nullptr),
        gamma_(static_cast<Real>(product.gamma)),
        reads_out_(product.reads_out()),
        streams_(!reads_out_ && product.out.nbytes() > cpu::limits().cache_bytes / 2) {}

  void finish(i64 row, i64 column, T sum) const {
    const i64 place = row * out_row_ + column * out_column_;
    sum = scaled(alpha_, sum);
    if (reads_out_) sum += scaled(beta_, out_[place]);
    out_[place] = addend_ != nullptr ? sum + gamma_ * addend_[place] : sum;
  }

  /// The same for adjacent columns.
  template <std::size_t width>
  [[gnu::always_inline]] void finish_run(i64 row, i64 column, std::array<T, width> sums) const {
    if (out_column_ != 1) {
      for (std::size_t j = 0; j < width; ++j) finish(row, column + j, sums[j]);
      return;
    }
    const i64 place = row * out_row_ + column;
    for (T& sum : sums) sum = scaled(alpha_, sum);
    for (std::size_t j = 0; reads_out_ && j < width; ++j) sums[j] += scaled(beta_, out_[place + j]);
    for (std::size_t j = 0; addend_ != nullptr && j < width; ++j)
      sums[j] += gamma_ * addend_[place + j];
    for (std::size_t j = 0; j < width; ++j) out_[place + j] = sums[j];
  }

  /// The same for the only column of a range of rows.
  void finish_rows(Range range, T* sums) const {
    if (out_row_ != 1) {
      for (i64 i = 0; i < range.size(); ++i) finish(range.begin + i, 0, sums[i]);
      return;
    }
    T* const first = out_ + range.begin;
    T* const results = streams_ ? sums : first;
    if (reads_out_) {
      for (i64 i = 0; i < range.size(); ++i)
        results[i] = scaled(alpha_, sums[i]) + scaled(beta_, first[i]);
    } else {
      for (i64 i = 0; i < range.size(); ++i) results[i] = scaled(alpha_, sums[i]);
    }
    if (addend_ != nullptr) {
      for (i64 i = 0; i < range.size(); ++i) results[i] += gamma_ * addend_[range.begin + i];
    }
    if (streams_)
      cpu::Streamer().write(reinterpret_cast<std::byte*>(first), reinterpret_cast<std::byte*>(sums),
                            range.size() * i64{sizeof(T)});
  }

  /// Asks for a row's result to be brought into the cache.
  void fetch(i64 row) const {
    if (!streams_) __builtin_prefetch(out_ + row * out_row_, 1, 2);
  }

  /// Row-major.
  const T* x;
  i64 rows;
  i64 columns;

 private:
  using Real = decltype(std::real(T()));

  static T factor(std::complex<double> value) {
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(value.real());
    } else {
      return T(value);
    }
  }

  T* out_;
  i64 out_row_;
  i64 out_column_;
  T alpha_;
  T beta_;
  const T* addend_;
  Real gamma_;
  bool reads_out_;
  bool streams_;
};

/// Runs a product whose `x` is contiguous and, like its `out`, of the working type.
void with_working_operands(const Product& product, FunctionRef<void(const Product&)> run);

/// Calls `visit` with a value of the C++ type for a working type.
template <class Visitor>
void visit_working_type(DType type, Visitor&& visit) {
  switch (type) {
    case DType::float32: return visit(float{});
    case DType::float64: return visit(double{});
    case DType::complex64: return visit(std::complex<float>{});
    default: return visit(std::complex<double>{});
  }
}

}  // namespace sennit::sparse
