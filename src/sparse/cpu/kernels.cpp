#include "sparse/cpu/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "copy/cpu/kernels.hpp"
#include "cpu/targets.hpp"
#include "sparse/cpu/operands.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sparse/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Each of these headers needs the ones before it, so they must not be sorted.
// clang-format off
#include "cpu/vectors-inl.hpp"
#include "sparse/cpu/entries-inl.hpp"
#include "sparse/cpu/panels-inl.hpp"
#include "sparse/cpu/rows-inl.hpp"
#include "sparse/cpu/slices-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace sennit::sparse::HWY_NAMESPACE {
namespace {

template <class Column>
Range span_of(const std::byte* untyped, i64 count) {
  const auto* columns = reinterpret_cast<const Column*>(untyped);
  if (count == 0) return {};
  Column lowest = columns[0];
  Column highest = columns[0];
  for (i64 i = 0; i < count; ++i) {
    lowest = std::min(lowest, columns[i]);
    highest = std::max(highest, columns[i]);
  }
  return {static_cast<i64>(lowest), static_cast<i64>(highest) + 1};
}

template <class T>
void combine(const Combination& terms, i64 count, std::byte* untyped_results) {
  using Real = decltype(std::real(T()));
  const auto reals = [](const std::byte* bytes) { return reinterpret_cast<const Real*>(bytes); };
  const Real* sums = reals(terms.sums);
  const Real* out = reals(terms.out);
  const Real* addend = reals(terms.addend);
  auto* results = reinterpret_cast<Real*>(untyped_results);
  const auto alpha = static_cast<Real>(terms.alpha);
  const auto beta = static_cast<Real>(terms.beta);
  const auto gamma = static_cast<Real>(terms.gamma);
  if (!std::is_floating_point_v<T>) count *= 2;
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (i64 i = 0; i < count; ++i) {
    Real result = alpha * sums[i];
    if (out != nullptr) result += beta * out[i];
    if (addend != nullptr) result += gamma * addend[i];
    results[i] = result;
  }
}

template <class T>
void dot(const std::byte* untyped_a, const std::byte* untyped_b, i64 count, std::byte* result) {
  const auto* a = reinterpret_cast<const T*>(untyped_a);
  const auto* b = reinterpret_cast<const T*>(untyped_b);
  T sum{};
  i64 i = 0;
  if constexpr (std::is_floating_point_v<T>) {
    using V = Vector<T>;
    constexpr i64 lanes = lanes_of<T>;
    V sums[2]{};
    for (; i + 2 * lanes <= count; i += 2 * lanes) {
      sums[0] += load_vector<V>(a + i) * load_vector<V>(b + i);
      sums[1] += load_vector<V>(a + i + lanes) * load_vector<V>(b + i + lanes);
    }
    sum = fold_lanes<T, lanes>(sums[0] + sums[1], Add());
  }
  for (; i < count; ++i) sum += times(conjugate(a[i]), b[i]);
  store_vector(result, sum);
}

template <class T, class Column>
constexpr BlockKernels kernels_of() {
  BlockKernels kernels{};
  // Only the packed format has such narrow columns.
  if constexpr (sizeof(Column) > 2) {
    kernels.sum_rows = sum_rows<T, Column>;
    kernels.sum_stencil = sum_stencil<T, Column>;
  }
  kernels.sum_slices = sum_slices<T, Column>;
  kernels.sum_piece = sum_piece<T, Column>;
  kernels.sum_panel_rows = sum_panel<PlainPanels, T, Column, u16>;
  kernels.sum_panel_slices = sum_panel<SlicePanels, T, Column, SortedRow>;
  kernels.span_of = span_of<Column>;
  kernels.combine = combine<T>;
  kernels.dot = dot<T>;
  return kernels;
}

template <class T>
const BlockKernels* kernels_by_size(i64 column_size) {
  static constexpr BlockKernels kernels[] = {kernels_of<T, u16>(), kernels_of<T, u32>(),
                                             kernels_of<T, u64>()};
  return &kernels[column_size / 4];
}

}  // namespace

const BlockKernels* select_real_kernels(DType working, i64 column_size) {
  return working == DType::float32 ? kernels_by_size<float>(column_size)
                                   : kernels_by_size<double>(column_size);
}

// Complex numbers are not vectorised, so their kernels are compiled for one instruction set only.
#if HWY_TARGET == HWY_STATIC_TARGET
const BlockKernels* select_complex_kernels(DType working, i64 column_size) {
  return working == DType::complex64 ? kernels_by_size<std::complex<float>>(column_size)
                                     : kernels_by_size<std::complex<double>>(column_size);
}
#endif

}  // namespace sennit::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::sparse {

HWY_EXPORT(select_real_kernels);

const BlockKernels& block_kernels(DType working, i64 column_size) {
  return is_complex(working) ? *HWY_STATIC_DISPATCH(select_complex_kernels)(working, column_size)
                             : *HWY_DYNAMIC_DISPATCH(select_real_kernels)(working, column_size);
}

}  // namespace sennit::sparse
#endif
