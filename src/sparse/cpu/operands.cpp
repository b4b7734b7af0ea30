#include "sparse/cpu/operands.hpp"

#include "sennit/creation.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {

void with_working_operands(const Product& product, FunctionRef<void(const Product&)> run) {
  const DType type = product.working;
  const bool in_place =
      product.out.dtype() == type && address_of(product.out) % size_of(part_of(type)) == 0;
  const Array x = as_plain(product.x, type, Device());
  const Array out = in_place ? product.out : empty(product.out.shape(), type, Device());
  if (!in_place && product.reads_out()) copy(product.out, out);
  run({x, out, type, product.alpha, product.beta, product.conjugate, product.addend, product.gamma,
       product.dot_with, product.dot_terms});
  if (!in_place) copy(out, product.out);
}

}  // namespace sennit::sparse
