// CSR products on a GPU.
#pragma once

#include <mutex>
#include <vector>

#include "sparse/pattern.hpp"
#include "sparse/product.hpp"

namespace sennit::sparse {

/// A matrix's room for partial sums. Outgrown buffers are kept, since a captured graph may use
/// them.
class Scratch {
 public:
  Array at_least(i64 bytes, const Device& device);

 private:
  std::mutex mutex_;
  std::vector<Array> buffers_;
};

void multiply_on_gpu(Pattern& pattern, const Array& values, const Product& product,
                     Scratch& scratch);

/// `out = values[order]` for plain vectors, of which `order` and `out` start their storage.
void gather_on_gpu(const Array& values, const Array& order, const Array& out);

}  // namespace sennit::sparse
