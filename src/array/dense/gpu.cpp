// Running a dense product on a GPU.
#include "gpu/gpu.hpp"

#include <cstring>

#include "array/dense/blas.hpp"
#include "array/dense/gpu_plan.hpp"
#include "core/settings.hpp"
#include "gpu/extent.hpp"
#include "sennit/creation.hpp"

namespace sennit::dense {
namespace {

using gpu::Extent;
#include "array/dense/arguments.h"

/// NVIDIA recommends a BLAS workspace of this size for its largest GPUs.
constexpr i64 blas_workspace_bytes = 32 * MiB;

struct DenseVariant {
  Tiling tiling;
  DType a;
  DType b;
  DType out;
  DType working;
  u8 batch_rank;
  u8 log_threads;
  bool reads_out;
  bool is_split;
  bool wide_indices;

  gpu::Source source() const {
    const i64 lanes = i64{1} << tiling.log_lanes;
    if (tiling.method == Method::thin) {
      return shared_source("thin")
          .define("COLUMNS", tiling.columns)
          .define("LANES", lanes)
          .define("VECTOR", tiling.vector)
          .define("DOWN", tiling.a_down)
          .define("ROW_LOADS", tiling.row_loads)
          .define("STEPS", tiling.steps)
          .define("ROUND_ROWS", tiling.round_rows)
          .define("B_DOWN", tiling.b_down)
          .define("OUT_DOWN", tiling.out_down)
          .include("array/dense/thin.cl");
    }
    if (tiling.method == Method::tiled) {
      return shared_source("tiled")
          .define("SIDE", tiling.side)
          .define("ACROSS", lanes)
          .define("TILE_TERMS", tiling.steps)
          .define("A_DOWN", tiling.a_down)
          .define("B_DOWN", tiling.b_down)
          .include("array/dense/tiled.cl");
    }
    return shared_source("small")
        .define("LANES", lanes)
        .define("TERMS", tiling.vector)
        .define("COLUMNS", tiling.columns)
        .define("ADDS_SPLITS", tiling.method == Method::add_splits)
        .include("array/dense/small.cl");
  }

  gpu::Source shared_source(std::string name) const {
    gpu::Source source(std::move(name));
    if (reads_out) source.append(gpu::conversion_function("out_to_working", {out, working}));
    source.append(gpu::conversion_function("a_to_working", {a, working}))
        .append(gpu::conversion_function("b_to_working", {b, working}))
        .append(gpu::conversion_function("working_to_out", {working, out}))
        .define("index_t", wide_indices ? "i64" : "i32")
        .define("THREADS", i64{1} << log_threads)
        .define("A", gpu::storage_type(a))
        .define("B", gpu::storage_type(b))
        .define("OUT", gpu::storage_type(out))
        .define("BITS", gpu::storage_type(working))
        .define("IS_INTEGER", is_integer(working))
        .define("BATCH_RANK", batch_rank)
        .define("READS_OUT", reads_out)
        .define("IS_SPLIT", is_split);
    if (is_floating(working)) {
      source.define("REAL_SIZE", size_of(part_of(working)))
          .define("IS_COMPLEX", is_complex(working))
          .include("gpu/kernels/number.h");
    }
    return source.include("gpu/kernels/extent.h")
        .include("array/dense/arguments.h")
        .include("array/dense/operands.h");
  }
};

MatrixLayout layout_of(const Array& matrices) {
  MatrixLayout layout{matrices.byte_offset(), row_stride(matrices), column_stride(matrices), {}};
  const int rank = matrices.ndim() - 2;
  for (int i = 0; i < rank; ++i) layout.batch[i] = matrices.strides()[rank - 1 - i];
  return layout;
}

void store_factor(const Product& product, const Scalar& factor, u64* parts) {
  const cpu::Element bits = product.factor(factor);
  const i64 size = size_of(part_of(product.working()));
  std::memcpy(parts, bits.data(), size);
  std::memcpy(parts + 1, bits.data() + size, size);
}

/// One kernel over a whole product.
class DenseLaunch {
 public:
  /// `depth` is the number of terms, and `split_stride` the distance between split sums' parts.
  DenseLaunch(const Product& product, const GpuPlan& plan, i64 depth, i64 split_stride)
      : limits_(gpu::gpu_of(product.out).limits()),
        buffers_{product.a.native_handle(), product.b.native_handle(),
                 product.out.native_handle()} {
    DenseArguments& p = arguments_;
    p.a = layout_of(product.a);
    p.b = layout_of(product.b);
    p.out = layout_of(product.out);
    p.rows = product.rows();
    p.columns = product.columns();
    p.depth = depth;
    p.column_tiles = gpu::make_extent(ceil_div(p.columns, plan.tile_columns));
    p.row_tiles = gpu::make_extent(ceil_div(p.rows, plan.tile_rows));
    p.splits = gpu::make_extent(ceil_div(depth, plan.span));
    for (int i = 0; i < product.batch_rank(); ++i)
      p.batch[i] = gpu::make_extent(product.out.shape(-3 - i));
    p.tiles = p.column_tiles.length * p.row_tiles.length * p.splits.length * product.batch();
    p.span = plan.span;
    p.split_stride = split_stride;
    store_factor(product, product.alpha, p.alpha);
    store_factor(product, product.beta, p.beta);

    const Method method = plan.tiling.method;
    const bool has_teams = method == Method::small || method == Method::add_splits;
    groups_ = ceil_div(p.tiles, has_teams ? limits_.threads >> plan.tiling.log_lanes : 1);
    // A tile may reach past the last row and term, and the factors of 2 leave room for that.
    i64 reach = std::max({p.tiles, 2 * p.rows, 2 * depth, p.splits.length * split_stride});
    if (method == Method::add_splits) reach = std::max(reach, depth * split_stride);
    for (const Array* array : {&product.a, &product.b, &product.out})
      reach = std::max(reach, byte_span(array->shape(), {0, array->strides()}, 1).size());
    kernel_ =
        &gpu::gpu_of(product.out)
             .kernels()
             .get(DenseVariant{
                 plan.tiling, product.a.dtype(), product.b.dtype(), product.out.dtype(),
                 product.working(), static_cast<u8>(product.batch_rank()), limits_.log_threads(),
                 product.reads_out(), p.splits.length > 1, reach > limits_.max_narrow_offset});
  }

  void enqueue(gpu::Queue queue) {
    limits_.for_each_launch(groups_, [&](Range groups) {
      arguments_.first_group = groups.begin;
      kernel_->launch(queue,
                      {groups.size(), limits_.threads, buffers_, gpu::argument_bytes(arguments_)});
    });
  }

 private:
  const gpu::Limits& limits_;
  std::array<void*, 3> buffers_;
  DenseArguments arguments_{};
  i64 groups_;
  gpu::Kernel* kernel_;
};

void run_kernels(const Product& product, Method method) {
  gpu::Gpu& gpu = gpu::gpu_of(product.out);
  const GpuPlan plan = plan_product(product, method, gpu.limits());
  const i64 splits = ceil_div(product.depth(), plan.span);
  if (logging()) {
    log("{}: matmul: tiles of {} by {}, sums in {} parts", to_string(product.out.device()),
        plan.tile_rows, plan.tile_columns, splits);
  }
  if (splits == 1) {
    DenseLaunch launch(product, plan, product.depth(), 0);
    return gpu.submit({&product.a, &product.b}, {&product.out},
                      [&](gpu::Queue queue) { launch.enqueue(queue); });
  }
  gpu.check_not_capturing("allocate room for the parts of this product's long sums");
  const i64 sums = product.out.size();
  const DType working = product.working();
  const Array parts = restride(empty({splits, sums}, working, product.out.device()), working,
                               product.out.shape(), row_major_strides(product.out.shape()));
  GpuPlan into_parts = plan;
  into_parts.tiling.out_down = false;
  DenseLaunch first({product.a, product.b, parts, working}, into_parts, product.depth(), sums);
  DenseLaunch second({parts, parts, product.out, working, product.alpha, product.beta},
                     plan_adding(sums, splits, gpu.limits()), splits, sums);
  gpu.submit({&product.a, &product.b}, {&product.out, &parts}, [&](gpu::Queue queue) {
    first.enqueue(queue);
    second.enqueue(queue);
  });
}

void run_in_device_blas(const Product& product) {
  gpu::Gpu& gpu = gpu::gpu_of(product.out);
  // Nothing can be allocated during a capture, and the BLAS then finds its own workspace.
  std::optional<Array> workspace;
  std::span<std::byte> bytes;
  if (!gpu.driver().is_capturing(gpu.current_queue())) {
    workspace = empty({blas_workspace_bytes}, DType::uint8, product.out.device());
    bytes = {bytes_of(*workspace), blas_workspace_bytes};
  }
  // float16 holds every float8 value.
  const DType operand_type = size_of(product.type) == 1 ? DType::float16 : product.type;
  run_in_blas(product, operand_type, [&](const Gemm& gemm, const Product& part) {
    gpu.submit({&part.a, &part.b}, {&part.out, workspace ? &*workspace : nullptr},
               [&](gpu::Queue queue) { gpu.driver().gemm(queue, gemm, bytes); });
  });
}

}  // namespace

void multiply_on_gpu(const Product& given) {
  gpu::Gpu& gpu = gpu::gpu_of(given.out);
  gpu.check_float64("matmul", part_of(given.type) == DType::float64 ||
                                  part_of(given.out.dtype()) == DType::float64);
  Product product = given.columns() > given.rows() ? given.transposed() : given;
  if (suits_blas(product) && gains_from_blas(product) && gpu.driver().has_blas())
    return run_in_device_blas(product);
  const Method method = method_for(product);
  // Except in the thin kernel, adjacent threads write along a row, so the output should be
  // row-major.
  if (method != Method::thin && is_column_major(product.out) && product.columns() > 1)
    product = product.transposed();
  product.for_each_part(MOST_BATCH_AXES, [&](const Product& part) { run_kernels(part, method); });
}

}  // namespace sennit::dense
