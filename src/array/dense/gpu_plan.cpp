#include "array/dense/gpu_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "sennit/views.hpp"

namespace sennit::dense {
namespace {

i64 tune(const char* name, i64 value) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atol(text) : value;
}

/// The most bytes in a row of `b` for the thin kernel, whose sums must fit in registers.
constexpr i64 thin_row_bytes = 64;
/// The registers that a thread of the thin kernel gives to sums, and to loads in flight, in bytes.
constexpr i64 sum_bytes = 256;
constexpr i64 loaded_bytes = 128;
/// The thin kernel's panel of `b`, which leaves room for several groups on a processor.
constexpr i64 panel_bytes = 16 * KiB;
/// A matrix with fewer elements cannot keep a whole group busy.
constexpr i64 least_thin_elements = 8192;
constexpr i64 most_small_side = 16;
constexpr i64 most_small_depth = 4;

i64 floor_power(i64 n) {
  return static_cast<i64>(std::bit_floor(static_cast<u64>(std::max<i64>(n, 1))));
}
i64 ceil_power(i64 n) { return static_cast<i64>(std::bit_ceil(static_cast<u64>(n))); }
u8 log_of(i64 power) { return static_cast<u8>(std::countr_zero(static_cast<u64>(power))); }

/// The most elements, up to 16 bytes, in which every row divides into aligned loads.
i64 vector_along_rows(const Array& matrices) {
  if (column_stride(matrices) != 1) return 1;
  const i64 size = size_of(matrices.dtype());
  i64 bits = address_of(matrices) / size | matrices.shape(-1) | 16 / size;
  for (int axis = 0; axis < matrices.ndim() - 1; ++axis) {
    if (matrices.shape()[axis] > 1) bits |= matrices.strides()[axis];
  }
  return bits & -bits;
}

/// Splits sums when there are too few tiles to fill the device. Each part has whole steps.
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
  const i64 most_rows = floor_power(tune("T_SUMB", sum_bytes) / row_bytes);
  i64 vector = vector_along_rows(down ? matrix_transpose(product.a) : product.a);
  if (down) vector = std::min(vector, most_rows);
  const i64 load_rows = down ? vector : 1;

  // Each number that is read from the panel serves all of a thread's rows.
  const i64 thread_rows =
      std::max(load_rows, std::min({most_rows, tune("T_ROWS", 4), ceil_power(product.rows())}));
  // More lanes read longer runs along a row, but leave more sums to be added across the team.
  i64 lanes = std::min(floor_power(depth / (tune("T_LDIV", 1) * product.columns())),
                       down ? std::min(floor_power(depth / 8), tune("T_DLANES", 8))
                            : std::min(floor_power(depth / vector / 2), tune("T_LANES", 32)));
  lanes = std::clamp<i64>(limits.threads / ceil_power(ceil_div(product.rows(), thread_rows)),
                          std::min<i64>(lanes, limits.threads), limits.threads);

  const i64 row_loads = thread_rows / load_rows;
  const auto step_terms = [&] { return lanes * (down ? 1 : vector); };
  while (step_terms() * row_bytes > panel_bytes) vector /= 2;
  const i64 load_bytes = std::max<i64>(vector * size_of(product.a.dtype()), 4);
  const i64 steps = std::min({floor_power(tune("T_LOADB", loaded_bytes) / load_bytes / row_loads),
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
                .out_down = is_column_major(product.out),
                .streams = tune("T_STREAM", 0) != 0},
               limits.threads / lanes * thread_rows,
               product.columns(),
               depth};
  const i64 step = steps * step_terms();
  plan.span =
      span_for(product, plan, step, std::max(tune("T_MINSTEPS", 4) * step, 32 * product.columns()),
               tune("T_GROUPS", 16) * limits.processors);
  return plan;
}

GpuPlan plan_small(const Product& product, const gpu::Limits& limits) {
  const i64 columns = std::min({vector_along_rows(product.b), vector_along_rows(product.out),
                                32 / size_of(product.working())});
  const i64 terms = vector_along_rows(product.a);
  // Lanes help where a row of `a` has few results to share its lines with.
  const bool shares_rows = product.columns() <= 2 && !is_column_major(product.a);
  const i64 lanes = floor_power(product.depth() / (shares_rows ? tune("T_SL", 4) * terms : 128));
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
  if (const i64 forced = tune("T_METHOD", -1); forced >= 0) return static_cast<Method>(forced);
  const bool few_columns = product.columns() * size_of(product.working()) <= thin_row_bytes;
  const bool is_large = product.rows() * product.depth() >= least_thin_elements;
  if (few_columns && is_large) return Method::thin;
  const bool is_small = !is_large && product.columns() <= most_small_side;
  return is_small || product.depth() <= most_small_depth ? Method::small : Method::tiled;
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
