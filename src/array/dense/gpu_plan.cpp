#include "array/dense/gpu_plan.hpp"

#include <algorithm>
#include <bit>

#include "sennit/views.hpp"

namespace sennit::dense {
namespace {

// The figures below are fractions of the roof (the speed of a plain copy) on an H100 or H200, for
// matrices of about 400 MB.

/// The thin kernel keeps its sums in registers, so it takes only a `b` whose rows have at most this
/// many bytes.
constexpr i64 thin_row_bytes = 64;
/// The registers that a thread of the thin kernel gives to its sums, in bytes.
constexpr i64 sum_bytes = 256;
/// In the thin kernel, a thread uses each element of `b` that it reads for this many rows of `a`.
/// Two or eight were no better.
constexpr i64 rows_per_thread = 4;
/// The thin kernel keeps this much of `b` (its panel) in shared memory, which leaves room for
/// several groups on a processor.
constexpr i64 panel_bytes = 16 * KiB;
/// If `a` has fewer elements than this, it cannot keep a group of the thin kernel busy.
constexpr i64 least_thin_elements = 8192;
constexpr i64 most_small_side = 16;
constexpr i64 most_small_depth = 4;
/// A lane of the small kernel makes this many loads along a row. Four reach 0.93, where one reached
/// 0.78 and sixteen 0.69.
constexpr i64 small_loads_per_lane = 4;
/// If neighbouring threads of the small kernel read the same row of `a`, a sum gets only one lane
/// for every this many terms.
constexpr i64 small_terms_per_lane = 128;

struct ThinPolicy {
  /// More lanes read longer runs along a row, but leave fewer rows to share the panel.
  i64 most_lanes;
  /// The bytes of loads that a thread has in flight.
  i64 loaded_bytes;
  /// Sums are split into parts until each processor has this many groups. More parts even out the
  /// work, but each writes a result of its own.
  i64 groups_per_processor;
};

ThinPolicy thin_policy(const Product& product, bool down, i64 vector) {
  const i64 columns = product.columns();
  if (down) {
    if (columns < 8) return {8, 128, columns == 1 ? 16 : 8};
    // The first policy reaches 0.88 on CUDA, but only 0.46 on OpenCL, where the second reaches
    // 0.64.
    return product.out.device().backend() == Backend::cuda ? ThinPolicy{8, 128, 4}
                                                           : ThinPolicy{8, 64, 8};
  }
  if (columns < 4 || vector == 1) return {32, 128, 16};
  // More sums leave fewer registers for loads. This policy raised four float64 columns from
  // 0.47 to 0.83 on OpenCL.
  if (columns < 8) return {32, 64, 16};
  // These policies raised eight float64 columns from 0.59 to 0.82, and sixteen of float32 from 0.46
  // to 0.65.
  return columns < 12 ? ThinPolicy{16, 64, 16} : ThinPolicy{8, 128, 16};
}

i64 floor_power(i64 n) {
  return static_cast<i64>(std::bit_floor(static_cast<u64>(std::max<i64>(n, 1))));
}
i64 ceil_power(i64 n) { return static_cast<i64>(std::bit_ceil(static_cast<u64>(n))); }
u8 log_of(i64 power) { return static_cast<u8>(std::countr_zero(static_cast<u64>(power))); }

/// The most elements in one load, up to 16 bytes, such that every row divides into aligned loads.
i64 vector_along_rows(const Array& matrices) {
  if (column_stride(matrices) != 1) return 1;
  const i64 size = size_of(matrices.dtype());
  i64 bits = address_of(matrices) / size | matrices.shape(-1) | 16 / size;
  for (int axis = 0; axis < matrices.ndim() - 1; ++axis) {
    if (matrices.shape()[axis] > 1) bits |= matrices.strides()[axis];
  }
  return bits & -bits;
}

/// The number of terms in each part of a sum, in whole steps. Sums are split only if there are too
/// few tiles to fill the device.
i64 span_for(const Product& product, const GpuPlan& plan, i64 step, i64 least_span,
             i64 wanted_groups) {
  const i64 tiles = product.batch() * ceil_div(product.rows(), plan.tile_rows) *
                    ceil_div(product.columns(), plan.tile_columns);
  const i64 splits = std::min(wanted_groups / tiles, product.depth() / least_span);
  return splits <= 1 ? product.depth() : round_up(ceil_div(product.depth(), splits), step);
}

GpuPlan plan_thin(const Product& product, const gpu::Limits& limits) {
  const i64 depth = product.depth();
  const i64 row_bytes = product.columns() * size_of(product.working());
  const bool down = is_column_major(product.a);
  const i64 most_rows = floor_power(sum_bytes / row_bytes);
  i64 vector = vector_along_rows(down ? matrix_transpose(product.a) : product.a);
  if (down) vector = std::min(vector, most_rows);
  const i64 load_rows = down ? vector : 1;

  const ThinPolicy policy = thin_policy(product, down, vector);
  const i64 thread_rows =
      std::max(load_rows, std::min({most_rows, rows_per_thread, ceil_power(product.rows())}));
  // A lane needs enough terms to repay adding its sums to the other lanes'. If there are few rows,
  // more lanes keep the group's threads busy.
  i64 lanes = floor_power(
      std::min({depth / product.columns(), depth / (down ? 8 : 2 * vector), policy.most_lanes}));
  lanes = std::clamp<i64>(limits.threads / ceil_power(ceil_div(product.rows(), thread_rows)),
                          std::min<i64>(lanes, limits.threads), limits.threads);

  const i64 row_loads = thread_rows / load_rows;
  const auto step_terms = [&] { return lanes * (down ? 1 : vector); };
  while (step_terms() * row_bytes > panel_bytes) vector /= 2;
  const i64 load_bytes = std::max<i64>(vector * size_of(product.a.dtype()), 4);
  const i64 steps = std::min({floor_power(policy.loaded_bytes / load_bytes / row_loads),
                              floor_power(panel_bytes / row_bytes / step_terms()),
                              ceil_div(depth, step_terms())});
  GpuPlan plan{{.method = Method::thin,
                .log_lanes = log_of(lanes),
                .vector = static_cast<u8>(vector),
                .columns = static_cast<u8>(product.columns()),
                .row_loads = static_cast<u8>(row_loads),
                .steps = static_cast<u8>(steps),
                .round_rows =
                    static_cast<u8>(std::min(thread_rows, floor_power(thin_row_bytes / row_bytes))),
                .a_down = down,
                .b_down = is_column_major(product.b),
                .out_down = is_column_major(product.out)},
               limits.threads / lanes * thread_rows,
               product.columns(),
               depth};
  const i64 step = steps * step_terms();
  plan.span = span_for(product, plan, step, std::max(4 * step, 32 * product.columns()),
                       policy.groups_per_processor * limits.processors);
  return plan;
}

GpuPlan plan_small(const Product& product, const gpu::Limits& limits) {
  const i64 columns = std::min({vector_along_rows(product.b), vector_along_rows(product.out),
                                32 / size_of(product.working())});
  const i64 terms = vector_along_rows(product.a);
  // Lanes help if each row of `a` serves few results, since neighbouring threads then do not share
  // its cache lines.
  const bool shares_rows = product.columns() <= 2 && !is_column_major(product.a);
  const i64 lanes = floor_power(
      product.depth() / (shares_rows ? small_loads_per_lane * terms : small_terms_per_lane));
  return {{.method = Method::small,
           .log_lanes = log_of(std::min<i64>({lanes, 32, limits.threads})),
           .vector = static_cast<u8>(terms),
           .columns = static_cast<u8>(columns)},
          1,
          columns,
          product.depth()};
}

GpuPlan plan_tiled(const Product& product, const gpu::Limits& limits) {
  const i64 size = size_of(product.working());
  const i64 across = i64{1} << (limits.log_threads() + 1) / 2;
  const i64 down = limits.threads / across;
  const auto tiles_with = [&](i64 side) {
    return product.batch() * ceil_div(product.rows(), down * side) *
           ceil_div(product.columns(), across * side);
  };
  i64 side = size == 4 && tiles_with(8) >= limits.processors ? 8 : 4;
  while (side > 2 && across * side >= 2 * std::min(product.rows(), product.columns())) side /= 2;
  const i64 terms = size == 16 ? 8 : 16;
  GpuPlan plan{{.method = Method::tiled,
                .log_lanes = log_of(across),
                .steps = static_cast<u8>(terms),
                .side = static_cast<u8>(side),
                .a_down = is_column_major(product.a),
                .b_down = is_column_major(product.b)},
               down * side,
               across * side,
               product.depth()};
  plan.span = span_for(product, plan, terms, 16 * terms, 4 * limits.processors);
  return plan;
}

}  // namespace

Method method_for(const Product& product) {
  const bool few_columns = product.columns() * size_of(product.working()) <= thin_row_bytes;
  const bool is_large = product.rows() * product.depth() >= least_thin_elements;
  if (few_columns && is_large) return Method::thin;
  const bool is_small = !is_large && product.columns() <= most_small_side;
  return is_small || product.depth() <= most_small_depth ? Method::small : Method::tiled;
}

bool gains_from_blas(const Product& product) {
  const Method method = method_for(product);
  if (method != Method::thin) return method == Method::tiled;
  // With eight columns of these types, only matrix units keep up with memory.
  constexpr i64 least_side = 1024;
  const bool has_matrix_units = product.type == DType::float64 || size_of(product.type) == 2;
  const Array along = is_column_major(product.a) ? matrix_transpose(product.a) : product.a;
  return has_matrix_units && product.columns() % 8 == 0 && product.a.dtype() == product.type &&
         std::min(product.rows(), product.depth()) >= least_side &&
         vector_along_rows(along) * size_of(product.type) == 16;
}

GpuPlan plan_product(const Product& product, Method method, const gpu::Limits& limits) {
  if (method == Method::thin) return plan_thin(product, limits);
  return method == Method::small ? plan_small(product, limits) : plan_tiled(product, limits);
}

GpuPlan plan_adding(i64 sums, i64 splits, const gpu::Limits& limits) {
  const i64 idle = limits.processors * limits.threads * 2 / sums;
  const i64 lanes = floor_power(std::min<i64>({idle, splits / 4, limits.threads}));
  return {{.method = Method::add_splits, .log_lanes = log_of(lanes)}, 1, 1, splits};
}

}  // namespace sennit::dense
