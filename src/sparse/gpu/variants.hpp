// What the sparse kernels are specialised on.
#pragma once

#include "gpu/divisor.hpp"
#include "gpu/source.hpp"

namespace sennit::sparse {

using gpu::Divisor;
#include "sparse/gpu/arguments.h"

/// The part that every product kernel has.
struct ProductVariant {
  DType value;
  DType x;
  DType out;
  DType working;
  bool conjugate;
  bool wide_indices;
  u8 log_threads;

  gpu::Source source(std::string name) const;
};

struct CsrVariant {
  ProductVariant product;
  DType offset;
  DType column;
  /// `bool_` if the values are in the entries' own order.
  DType position;
  u8 per_thread;
  /// The columns of `x` that a thread takes; 0 for the kernel that takes one column a group.
  u8 width;

  gpu::Source source() const;
};

struct LongRowVariant {
  ProductVariant product;

  gpu::Source source() const;
};

struct GatherVariant {
  DType value;
  DType position;
  u8 log_threads;

  gpu::Source source() const;
};

}  // namespace sennit::sparse
