// The part of a GPU product that does not depend on the matrix's format.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "gpu/gpu.hpp"
#include "sparse/division.hpp"
#include "sparse/gpu/variants.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// A matrix's buffer for partial sums. Outgrown buffers are kept, since a captured graph may still
/// use them.
class Scratch {
 public:
  Scratch() = default;
  /// A copy starts empty, so that two matrices' products never share memory.
  Scratch(const Scratch& /*other*/) {}

  Array at_least(i64 bytes, const Device& device);

 private:
  std::mutex mutex_;
  std::vector<Array> buffers_;
};

/// The kernel variant and arguments of one product, and the launches that compute it.
class ProductLaunch {
 public:
  /// Throws if the device lacks the arithmetic for the product.
  ProductLaunch(const Product& product, DType value_type, i64 entries);

  /// Runs a format's kernel, which takes the blocks and then `arrays`, and adds up the long rows.
  void run(gpu::Kernel& kernel, const Partition& partition,
           const std::array<const Array*, 4>& arrays, Scratch& scratch);

  gpu::Gpu& gpu;
  ProductVariant variant;
  PanelVariant panel{};
  ProductArguments arguments{};

 private:
  void choose_panel(i64 entries);
  void add_long_rows(gpu::Kernel& kernel, gpu::Queue queue, const Partition& partition,
                     const Array& partial) const;

  const Product& product_;
};

}  // namespace sennit::sparse
