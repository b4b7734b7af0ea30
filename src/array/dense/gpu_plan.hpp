// Choosing a dense kernel, and the shape of its tiles.
#pragma once

#include "array/dense/product.hpp"
#include "gpu/driver.hpp"

namespace sennit::dense {

enum class Method : u8 { thin, small, tiled, add_splits };

/// The part of a kernel's variant that says how work is laid out. Each kernel's file explains the
/// fields that it uses.
struct Tiling {
  Method method;
  u8 log_lanes = 0;
  u8 vector = 1;
  u8 columns = 1;
  u8 row_loads = 1;
  u8 steps = 1;
  u8 round_rows = 1;
  u8 side = 1;
  bool a_down = false;
  bool b_down = false;
  bool out_down = false;
};

struct GpuPlan {
  Tiling tiling;
  /// The size of the tile of the result that a group computes, or that a team does in the small
  /// kernel.
  i64 tile_rows;
  i64 tile_columns;
  /// The number of terms in each part of a sum. It is the whole depth unless sums are split.
  i64 span;
};

/// The kernel that suits a product with no more columns than rows.
Method method_for(const Product& product);
/// Whether a BLAS that takes the product would be faster than that kernel.
bool gains_from_blas(const Product& product);
GpuPlan plan_product(const Product& product, Method method, const gpu::Limits& limits);
/// Plans the launch that adds up the `splits` parts of each of `sums` sums.
GpuPlan plan_adding(i64 sums, i64 splits, const gpu::Limits& limits);

}  // namespace sennit::dense
