#include "array/dense/cpu_kernels.hpp"

#include <algorithm>

#include "cpu/addresses.hpp"
#include "cpu/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "array/dense/cpu_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sennit::dense::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Four rows of two vectors are eight sums, which keep two multipliers busy and fit in AVX2's
// registers.
constexpr int tile_rows = 4;

template <class V>
HWY_INLINE V multiply_add(V a, V b, V c) {
  if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    return hn::MulAdd(a, b, c);
  } else {
    return hn::Add(hn::Mul(a, b), c);
  }
}

template <class D, int rows, int vectors>
HWY_INLINE void combine_tile(const Block& block, i64 row, i64 column) {
  using T = hn::TFromD<D>;
  const D d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  const T* x = static_cast<const T*>(block.x) + row * block.x_row;
  const T* y = static_cast<const T*>(block.y) + column;
  hn::Vec<D> sums[rows][vectors];
  for (auto& of_row : sums) {
    for (auto& sum : of_row) sum = hn::Zero(d);
  }
  for (i64 term = 0; term < block.terms; ++term) {
    for (int i = 0; i < rows; ++i) {
      const auto factor = hn::Set(d, x[i * block.x_row + term * block.x_term]);
      for (int j = 0; j < vectors; ++j) {
        sums[i][j] =
            multiply_add(factor, hn::LoadU(d, y + term * block.y_pitch + j * lanes), sums[i][j]);
      }
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < vectors; ++j) {
      T* to = static_cast<T*>(block.sums) + (row + i) * block.sums_pitch + column + j * lanes;
      hn::StoreU(block.is_first ? sums[i][j] : hn::Add(sums[i][j], hn::LoadU(d, to)), d, to);
    }
  }
}

/// Computes as many whole panels of this width as fit from `column` on, and returns where they end.
template <class D, int vectors>
HWY_NOINLINE i64 combine_panels(const Block& given, i64 column) {
  const Block block = given;  // a copy, which stores to the sums cannot alias
  const i64 width = vectors * static_cast<i64>(hn::Lanes(D()));
  for (; column + width <= block.columns; column += width) {
    i64 row = 0;
    for (; row + tile_rows <= block.rows; row += tile_rows)
      combine_tile<D, tile_rows, vectors>(block, row, column);
    if (block.rows - row == 3) combine_tile<D, 3, vectors>(block, row, column);
    if (block.rows - row == 2) combine_tile<D, 2, vectors>(block, row, column);
    if (block.rows - row == 1) combine_tile<D, 1, vectors>(block, row, column);
  }
  return column;
}

template <class T>
void combine_rows(const Block& block) {
  using Whole = hn::ScalableTag<T>;
  using Least = hn::CappedTag<T, least_vector_bytes / sizeof(T)>;
  i64 column = combine_panels<Whole, 2>(block, 0);
  if (column < block.columns) column = combine_panels<Whole, 1>(block, column);
  if (column < block.columns) combine_panels<Least, 1>(block, column);
}

template <class T, int rows, int columns>
HWY_INLINE void dot_tile(const Block& block, i64 row, i64 column) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<i64>(hn::Lanes(d));
  const T* x = static_cast<const T*>(block.x) + row * block.x_row;
  const T* y = static_cast<const T*>(block.y) + column * block.y_pitch;
  hn::Vec<decltype(d)> sums[rows][columns];
  for (auto& of_row : sums) {
    for (auto& sum : of_row) sum = hn::Zero(d);
  }
  const i64 whole = round_down(block.terms, lanes);
  for (i64 term = 0; term < whole; term += lanes) {
    for (int i = 0; i < rows; ++i) {
      const auto part = hn::LoadU(d, x + i * block.x_row + term);
      for (int j = 0; j < columns; ++j)
        sums[i][j] = multiply_add(part, hn::LoadU(d, y + j * block.y_pitch + term), sums[i][j]);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 2
    for (int j = 0; j < columns; ++j) {
      T sum = hn::GetLane(hn::SumOfLanes(d, sums[i][j]));
#pragma GCC unroll 1
      for (i64 term = 0; term < block.terms % lanes; ++term)
        sum += x[i * block.x_row + whole + term] * y[j * block.y_pitch + whole + term];
      T& to = static_cast<T*>(block.sums)[(row + i) * block.sums_pitch + column + j];
      to = block.is_first ? sum : to + sum;
    }
  }
}

template <class T, int rows>
HWY_INLINE void dot_rows(const Block& block, i64 row) {
  i64 column = 0;
  for (; column + 2 <= block.columns; column += 2) dot_tile<T, rows, 2>(block, row, column);
  if (column < block.columns) dot_tile<T, rows, 1>(block, row, column);
}

template <class T>
void take_dots(const Block& given) {
  const Block block = given;
  i64 row = 0;
  // The processor's prefetcher does not follow several short rows that are read side by side.
  const i64 tile_bytes = tile_rows * block.x_row * i64{sizeof(T)};
  const bool prefetches = tile_bytes > 0 && tile_bytes <= 4 * KiB;
  for (; row + tile_rows <= block.rows; row += tile_rows) {
    if (prefetches) {
      cpu::prefetch(cpu::address_of(static_cast<const T*>(block.x), row * block.x_row) + 4 * KiB,
                    tile_bytes);
    }
    dot_rows<T, tile_rows>(block, row);
  }
  for (; row < block.rows; ++row) dot_rows<T, 1>(block, row);
}

BlockKernels kernels_for(DType working) {
  if (working == DType::float32) return {combine_rows<float>, take_dots<float>};
  if (working == DType::float64) return {combine_rows<double>, take_dots<double>};
  if (size_of(working) == 4) return {combine_rows<u32>, take_dots<u32>};
  return {combine_rows<u64>, take_dots<u64>};
}

}  // namespace
}  // namespace sennit::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sennit::dense {

HWY_EXPORT(kernels_for);

BlockKernels block_kernels(DType working) { return HWY_DYNAMIC_DISPATCH(kernels_for)(working); }

}  // namespace sennit::dense
#endif
