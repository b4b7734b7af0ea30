// What the sparse kernels are specialised on.
#pragma once

#include "gpu/divisor.hpp"
#include "gpu/source.hpp"

namespace sennit::sparse {

using gpu::Divisor;
#include "sparse/gpu/arguments.h"

inline std::string_view index_name(DType type) { return type == DType::int64 ? "i64" : "i32"; }

/// The part that every product kernel has.
struct ProductVariant {
  DType value;
  DType x;
  DType out;
  DType working;
  bool conjugate;
  bool wide_indices;
  u8 log_threads;
  bool adds = false;
  bool takes_dot = false;

  gpu::Source source(std::string name) const;
};

struct PanelVariant {
  /// The number of columns of `x` that a thread takes. It is 0 for the vector kernels, in which
  /// each group takes one column.
  u8 width;
  bool wide_stores;
};

struct CsrVariant {
  ProductVariant product;
  PanelVariant panel;
  u8 per_thread;
  DType offset;
  DType column;
  /// The type of the values' positions, or `bool_` if the values are in the entries' own order.
  DType position;

  gpu::Source source() const;
};

struct PagedVariant {
  ProductVariant product;
  PanelVariant panel;
  u8 lane;
  u8 chunk;
  u8 most_ends;
  DType high;

  gpu::Source source() const;
};

struct LongRowVariant {
  ProductVariant product;

  gpu::Source source() const;
};

}  // namespace sennit::sparse
