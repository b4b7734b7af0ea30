// A matrix repacked for one kind of device.
#pragma once

#include <memory>
#include <string>

#include "sennit/creation.hpp"
#include "sparse/product.hpp"
#include "sparse/structure.hpp"

namespace sennit::sparse {

/// Allocates a structure whose `indptr` is all zeros, and whose indices are not set.
inline Structure blank_structure(i64 rows, i64 columns, i64 entries, const Device& device) {
  return {zeros({rows + 1}, index_type(entries), device),
          empty({entries}, index_type(columns), device), columns};
}

/// A packed format. Its structure and values go in and come out as plain CSR, on its own device.
class Packing {
 public:
  virtual ~Packing() = default;

  /// A copy that shares the structure, and has values of its own.
  virtual std::unique_ptr<Packing> clone() const = 0;
  virtual void multiply(const Product& product) = 0;
  virtual void set_values(const Array& values) = 0;
  virtual Array values() const = 0;
  virtual Structure structure() const = 0;
  virtual i64 nbytes() const = 0;
  /// Describes the format in a few words.
  virtual std::string describe() const = 0;
};

/// These pack a structure, and allocate values of `type`, which the caller must then set.
std::unique_ptr<Packing> pack_for_cpu(const Structure& structure, DType type);
std::unique_ptr<Packing> pack_for_gpu(const Structure& structure, DType type);

}  // namespace sennit::sparse
