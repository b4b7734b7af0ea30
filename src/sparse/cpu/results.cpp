#include "sparse/cpu/results.hpp"

#include "cpu/streamer.hpp"
#include "sparse/cpu/operands.hpp"
#include "sparse/indices.hpp"

namespace sennit::sparse {
namespace {

/// The width of a panel, which is chosen so that a block's sums for it stay in the L2 cache.
constexpr i64 panel_bytes = 256;

std::byte* thread_sums(i64 bytes) {
  struct alignas(cpu::cache_line) Line {
    std::byte bytes[cpu::cache_line];
  };
  thread_local std::vector<Line> lines;
  const auto count = static_cast<std::size_t>(ceil_div(bytes, cpu::cache_line));
  if (lines.size() < count) lines.resize(count);
  return reinterpret_cast<std::byte*>(lines.data());
}

template <class T>
T factor_of(std::complex<double> value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value.real());
  } else {
    return T(value);
  }
}

}  // namespace

Results::Results(const Product& product, i64 blocks, i64 pieces)
    : product_(product),
      kernels_(block_kernels(product.working, sizeof(u32))),
      element_size_(size_of(product.working)),
      out_(bytes_of(product.out)),
      has_runs_(
          product.out_rows == nullptr && product.alpha.imag() == 0 && product.beta.imag() == 0 &&
          (product.columns() == 1 ? product.out.is_contiguous() : product.out.strides()[1] == 1)),
      is_dense_(has_runs_ && product.out.is_contiguous()),
      streams_(is_dense_ && !product.reads_out() &&
               product.out.nbytes() > cpu::limits().cache_bytes / 2),
      is_direct_(is_dense_ && !streams_ && product.alpha == 1.0 && !product.reads_out() &&
                 product.addend == nullptr),
      piece_sums_(static_cast<std::size_t>(pieces * product.columns() * element_size_)) {
  if (product.dot_with != nullptr) product.make_room_for_dot(blocks);
}

i64 Results::work(i64 entries) const {
  const i64 rows = (product_.out_rows != nullptr ? *product_.out_rows : product_.out).shape()[0];
  return (entries + rows) * (element_size_ * product_.columns() + i64{sizeof(u32)}) / 2;
}

void Results::write(const RowBlock& block, i64 index,
                    FunctionRef<void(i64, Panel, std::byte*)> sum) {
  const i64 columns = product_.columns();
  const Range rows{block.first_row, block.first_row + block.rows};
  for (i64 first = 0; first < columns; first += panel_bytes / element_size_) {
    const i64 width = std::min(panel_bytes / element_size_, columns - first);
    const bool is_final = block.piece >= 0 || (is_direct_ && width == columns);
    std::byte* sums = block.piece >= 0
                          ? &piece_sums_[(block.piece * columns + first) * element_size_]
                      : is_final ? out_ + rows.begin * columns * element_size_
                                 : thread_sums(rows.size() * width * element_size_);
    sum(first, {width, columns}, sums);
    if (product_.dot_with != nullptr) dot(rows, sums, index);
    if (!is_final) finish(rows, {first, first + width}, sums);
  }
}

void Results::dot(Range rows, const std::byte* sums, i64 index) const {
  if (product_.out_rows == nullptr) {
    return kernels_.dot(bytes_of(*product_.dot_with) + rows.begin * element_size_, sums,
                        rows.size(), bytes_of(*product_.dot_terms) + index * element_size_);
  }
  const i64* places = elements_of<i64>(*product_.out_rows) + rows.begin;
  visit_working_type(product_.working, [&]<class T>(T) {
    const T* with = elements_of<T>(*product_.dot_with);
    T total{};
    for (i64 i = 0; i < rows.size(); ++i)
      total += times(conjugate(with[places[i]]), reinterpret_cast<const T*>(sums)[i]);
    reinterpret_cast<T*>(bytes_of(*product_.dot_terms))[index] = total;
  });
}

void Results::finish(Range rows, Range columns, std::byte* sums) const {
  if (is_dense_ && columns.size() == product_.columns())
    return finish_run(rows.begin * columns.size(), rows.size() * columns.size(), sums);
  if (!has_runs_) {
    return visit_working_type(product_.working, [&]<class T>(T) {
      finish_each(rows, columns, reinterpret_cast<T*>(sums));
    });
  }
  for (i64 row = rows.begin; row < rows.end; ++row, sums += columns.size() * element_size_)
    finish_run(row * product_.out.strides()[0] + columns.begin, columns.size(), sums);
}

void Results::finish_run(i64 place, i64 count, std::byte* sums) const {
  std::byte* const out = out_ + place * element_size_;
  const Combination terms{
      product_.alpha.real(),
      product_.beta.real(),
      product_.gamma,
      sums,
      product_.reads_out() ? out : nullptr,
      product_.addend != nullptr ? bytes_of(*product_.addend) + place * element_size_ : nullptr};
  // Streaming stores end with a fence, which costs too much for a short run.
  if (!streams_ || count * element_size_ <= panel_bytes) return kernels_.combine(terms, count, out);
  if (terms.alpha != 1 || terms.addend != nullptr) kernels_.combine(terms, count, sums);
  cpu::Streamer().write(out, sums, count * element_size_);
}

template <class T>
void Results::finish_each(Range rows, Range columns, const T* sums) const {
  const Dims& strides = product_.out.strides();
  T* const out = reinterpret_cast<T*>(out_);
  const T* addend = product_.addend != nullptr ? elements_of<T>(*product_.addend) : nullptr;
  const T alpha = factor_of<T>(product_.alpha);
  if (product_.out_rows != nullptr) {
    const i64* places = elements_of<i64>(*product_.out_rows) + rows.begin;
    for (i64 column = columns.begin; column < columns.end; ++column, ++sums) {
      T* const first = out + column * strides[1];
      for (i64 i = 0; i < rows.size(); ++i)
        first[places[i] * strides[0]] += scaled(alpha, sums[i * columns.size()]);
    }
    return;
  }
  const T beta = factor_of<T>(product_.beta);
  const T gamma = factor_of<T>(product_.gamma);
  for (i64 row = rows.begin; row < rows.end; ++row) {
    for (i64 column = columns.begin; column < columns.end; ++column) {
      const i64 place = row * strides[0] + column * strides[1];
      T result = scaled(alpha, *sums++);
      if (product_.reads_out()) result += scaled(beta, out[place]);
      out[place] = addend != nullptr ? result + scaled(gamma, addend[place]) : result;
    }
  }
}

void Results::finish_long_rows(std::span<const LongRow> rows) const {
  if (rows.empty()) return;
  const cpu::ExactFloats exact;
  const i64 columns = product_.columns();
  visit_working_type(product_.working, [&]<class T>(T) {
    const T* pieces = reinterpret_cast<const T*>(piece_sums_.data());
    for (const LongRow& row : rows) {
      for (i64 column = 0; column < columns; ++column) {
        T sum{};
        for (i64 i = row.first_piece; i < row.first_piece + row.pieces; ++i)
          sum += pieces[i * columns + column];
        finish_each({row.row, row.row + 1}, {column, column + 1}, &sum);
      }
    }
  });
}

}  // namespace sennit::sparse
