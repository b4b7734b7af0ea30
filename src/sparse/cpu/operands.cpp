#include "sparse/cpu/operands.hpp"

#include "sennit/creation.hpp"
#include "sparse/cpu/kernels.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {

WorkingValues::WorkingValues(const Array& stored, const Product& product)
    : stored_(bytes_of(stored)),
      stored_size_(size_of(stored.dtype())),
      working_(product.working),
      conjugates_(product.conjugate) {
  if (stored.dtype() != working_ || conjugates_)
    convert_.emplace(Conversion{stored.dtype(), working_});
}

const std::byte* WorkingValues::of(const RowBlock& block) {
  const std::byte* first = stored_ + block.first_entry * stored_size_;
  if (!convert_) return first;
  converted_.resize(static_cast<std::size_t>((block.entries + padded_step) * size_of(working_)));
  (*convert_)(first, converted_.data(), block.entries);
  if (conjugates_) {
    visit_working_type(working_, [&]<class T>(T) {
      for (T& value : std::span(reinterpret_cast<T*>(converted_.data()), block.entries))
        value = conjugate(value);
    });
  }
  return converted_.data();
}

void with_working_operands(const Product& product, FunctionRef<void(const Product&)> run) {
  const DType type = product.working;
  const bool in_place =
      product.out.dtype() == type && address_of(product.out) % size_of(part_of(type)) == 0;
  if (in_place && is_plain(product.x, type, Device())) return run(product);
  const Array x = as_plain(product.x, type, Device());
  const Array out = in_place ? product.out : empty(product.out.shape(), type, Device());
  if (!in_place && product.reads_out()) copy(product.out, out);
  run({x, out, type, product.alpha, product.beta, product.conjugate, product.addend, product.gamma,
       product.dot_with, product.dot_terms, product.out_rows});
  if (!in_place) copy(out, product.out);
}

}  // namespace sennit::sparse
