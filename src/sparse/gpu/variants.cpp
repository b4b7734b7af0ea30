#include "sparse/gpu/variants.hpp"

namespace sennit::sparse {
namespace {

using gpu::storage_type;

gpu::Source& with_panel(gpu::Source& source, PanelVariant panel) {
  return source.define("WIDTH", panel.width)
      .define("WIDE_STORES", panel.wide_stores)
      .include("sparse/gpu/panel.cl");
}

}  // namespace

gpu::Source ProductVariant::source(std::string name) const {
  // A product that reads its output has a working type that holds it.
  const bool can_read_out = result_type(out, working) == working;
  gpu::Source source(std::move(name));
  if (can_read_out) source.append(gpu::conversion_function("out_to_working", {out, working}));
  source.append(gpu::conversion_function("value_to_working", {value, working}))
      .append(gpu::conversion_function("x_to_working", {x, working}))
      .append(gpu::conversion_function("working_to_out", {working, out}))
      .define("index_t", wide_indices ? "i64" : "i32")
      .define("THREADS", i64{1} << log_threads)
      .define("REAL_SIZE", size_of(part_of(working)))
      .define("IS_COMPLEX", is_complex(working))
      .define("BITS", storage_type(working))
      .define("VALUE", storage_type(value))
      .define("X", storage_type(x))
      .define("OUT", storage_type(out))
      .define("CONJUGATE", conjugate)
      .define("ADDS", adds)
      .define("TAKES_DOT", takes_dot)
      .define("CAN_READ_OUT", can_read_out)
      .include("gpu/kernels/number.h")
      .include("sparse/blocks.h")
      .include("sparse/gpu/arguments.h")
      .include("sparse/gpu/operands.h");
  return source;
}

gpu::Source CsrVariant::source() const {
  gpu::Source source = product.source(panel.width == 0 ? "csr_vector" : "panel");
  source.define("OFFSET", index_name(offset))
      .define("COLUMN", index_name(column))
      .define("POSITION", index_name(position))
      .define("INDIRECT", position != DType::bool_)
      .define("PER_THREAD", per_thread)
      .include("sparse/gpu/csr.h");
  return panel.width == 0 ? source.include("sparse/gpu/csr_vector.cl") : with_panel(source, panel);
}

gpu::Source PagedVariant::source() const {
  gpu::Source source = product.source(panel.width == 0 ? "paged_vector" : "panel");
  source.define("PER_THREAD", lane)
      .define("HIGH", storage_type(high))
      .define("COLUMN", high == DType::uint16 ? "i32" : "i64")
      .define("CHUNK", chunk)
      .define("ENDS", most_ends)
      .include("sparse/gpu/pages.h")
      .include("sparse/gpu/paged.h");
  return panel.width == 0 ? source.include("sparse/gpu/paged_vector.cl")
                          : with_panel(source, panel);
}

gpu::Source LongRowVariant::source() const {
  return product.source("long_rows").include("sparse/gpu/long_rows.cl");
}

}  // namespace sennit::sparse
