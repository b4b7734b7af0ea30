#include "distributed/split_matrix.hpp"

#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "primitives/scatter.hpp"
#include "primitives/search.hpp"
#include "sennit/sennit.hpp"
#include "sparse/construct.hpp"

namespace sennit::distributed {
namespace {

using detail::SparseAccess;
using primitives::Compaction;
using primitives::gather;
using sparse::as_plain;
using sparse::CsrArrays;
using sparse::index_type;

void multiply_locally(const SparseMatrix& a, sparse::Product product) {
  product.conjugate = SparseAccess::conjugated(a);
  if (product.out.size() > 0) SparseAccess::state(a).multiply(product, SparseAccess::transposed(a));
}

}  // namespace

SplitMatrix SplitMatrix::split(const CsrArrays& a, Range own,
                               FunctionRef<GhostsPtr(Array&)> find_ghosts) {
  const Expr columns = astype(a.indices, DType::int64);
  const std::vector<Array> masks = evaluate(
      {(columns >= own.begin) & (columns < own.end), (columns < own.begin) | (columns >= own.end)});
  const Compaction inside = Compaction::of_nonzero(masks[0]);
  const Compaction outside = Compaction::of_nonzero(masks[1]);
  const Array outside_before =
      gather(primitives::offsets_from_counts(masks[1], a.indptr.dtype()), a.indptr);

  const Array own_columns = inside.select(a.indices);
  SplitMatrix result = sparse::make_canonical(
      {{astype(a.indptr - outside_before, index_type(inside.count())),
        as_plain(own.begin == 0 ? own_columns
                                : Array(astype(astype(own_columns, DType::int64) - own.begin,
                                               index_type(own.size()))),
                 index_type(own.size())),
        own.size()},
       inside.select(a.data)});

  Array ghost_columns = outside.select(a.indices);
  const GhostsPtr ghosts = find_ghosts(ghost_columns);
  ghosts->routes();
  const Array rows = Compaction::of_nonzero(sparse::row_lengths(outside_before))
                         .positions(on_cpu(a.indices) ? DType::int64 : index_type(a.rows()));
  const Array indptr = concat({gather(outside_before, rows), outside_before[Slice{-1}]});
  const SparseMatrix matrix = sparse::make_canonical(
      {{as_plain(indptr, index_type(outside.count())),
        as_plain(ghost_columns, index_type(ghosts->count())), ghosts->count()},
       outside.select(a.data)});
  result.boundary_ = {ghosts, rows, matrix, inside, outside};
  result.assemblies_ = {{a.entries()}};
  return result;
}

SplitMatrix::SplitMatrix(const LocalRows& rows)
    : SplitMatrix(!rows.ghosts
                      ? sparse::make_matrix(rows)
                      : split(rows.arrays(), {0, rows.ghosts->own().size()}, [&](Array& columns) {
                          columns = columns - rows.ghosts->own().size();
                          return rows.ghosts;
                        })) {}

SplitMatrix::SplitMatrix(const SparseMatrix& rows, const RanksPtr& ranks, const Shares& columns)
    : SplitMatrix(split(
          sparse::canonical_form(rows).arrays(), columns.of(ranks->rank()), [&](Array& global) {
            GhostsPtr ghosts = ghosts_among(ranks, columns, global);
            global =
                primitives::search_sorted(ghosts->positions, as_plain(global, DType::int64), false);
            return ghosts;
          })) {
  detail::SparseState& state = SparseAccess::state(rows);
  assemblies_ = {state.assembly};
  conjugates_list_ = SparseAccess::conjugated(rows);
  if (SparseAccess::transposed(rows))
    assemblies_.push_back(state.pattern(false)->transposed().assembly);
  const auto pattern = state.pattern(SparseAccess::transposed(rows));
  if (!pattern->is_canonical()) assemblies_.push_back(pattern->canonical().assembly);
}

SparseMatrix SplitMatrix::all_entries() const {
  if (!boundary_ || boundary_->ghosts->count() == 0) return block_;
  const DType type = sparse::working_type(block_.dtype());
  const i64 own = block_.shape(1);
  const i64 columns = own + boundary_->ghosts->count();
  const CsrArrays block = sparse::plain_form(block_).arrays();
  const CsrArrays others = sparse::plain_form(boundary_->matrix).arrays();
  const Array lengths = zeros({rows()}, others.indptr.dtype(), block_.device());
  primitives::scatter(lengths, boundary_->rows, sparse::row_lengths(others.indptr),
                      {.distinct = true});
  return sparse::make_canonical(
      sparse::merge_entries({{block.indptr, block.indices, columns}, as_plain(block.data, type)},
                            {{primitives::offsets_from_counts(lengths, lengths.dtype()),
                              astype(others.indices, index_type(columns)) + own, columns},
                             as_plain(others.data, type)},
                            false));
}

SplitMatrix SplitMatrix::clone() const {
  SplitMatrix twin = *this;
  twin.block_ = SparseAccess::clone(block_);
  if (boundary_) twin.boundary_->matrix = SparseAccess::clone(boundary_->matrix);
  return twin;
}

SplitMatrix SplitMatrix::transposed(bool conjugates) const {
  sparse::Plain own =
      boundary_ ? sparse::canonical_form(all_entries()) : sparse::plain_form(block_);
  if (boundary_) own.data = as_plain(own.data, sparse::working_type(block_.dtype()));
  LocalRows turned = distributed::transposed({own, ghosts()}, conjugates);
  turned.data = as_plain(turned.data, block_.dtype());
  SplitMatrix result(turned);
  result.is_transpose_ = true;
  return result;
}

void SplitMatrix::update_values(const Array& data) const {
  if (is_transpose_)
    fail(
        "update_values: this solver has the transpose of a distributed matrix; update the matrix, "
        "and make a new solver");
  if (!boundary_) return block_.update_values(data);
  if (data.shape() != Dims{assemblies_[0].count})
    fail("update_values: this rank's rows have {} entries, but the values have shape {}",
         assemblies_[0].count, to_string(data.shape()));
  if (data.device() != block_.device())
    fail("update_values: the matrix is on {}, but the values are on {}", to_string(block_.device()),
         to_string(data.device()));
  check_convertible("update_values", data.dtype(), block_.dtype());
  Array values = conjugates_list_ ? Array(conj(data)) : data;
  for (const sparse::Assembly& assembly : assemblies_)
    values = assembly.apply(values, block_.dtype());
  const Array inside = boundary_->of_block.select(values);
  const Array outside = boundary_->of_matrix.select(values);
  barrier(ranks());
  block_.update_values(inside);
  boundary_->matrix.update_values(outside);
}

void SplitMatrix::multiply(const sparse::Product& product, Array* boundary_terms) const {
  if (!boundary_) return multiply_locally(block_, product);
  const auto& [ghosts, rows, matrix, of_block, of_matrix] = *boundary_;
  const Array x = ghosts->fetch(product.x, [&] { multiply_locally(block_, product); });
  if (rows.size() == 0) return;
  if (on_cpu(x)) {
    return multiply_locally(matrix, {.x = x,
                                     .out = product.out,
                                     .working = product.working,
                                     .alpha = product.alpha,
                                     .beta = 1,
                                     .conjugate = false,
                                     .dot_with = product.dot_with,
                                     .dot_terms = boundary_terms,
                                     .out_rows = &rows});
  }
  const Array sums = gather(product.out, rows);
  multiply_locally(matrix, {x, sums, product.working, product.alpha, 1, false});
  primitives::scatter(product.out, rows, sums, {.distinct = true});
  if (product.dot_with == nullptr) return;
  const Array with = gather(*product.dot_with, rows);
  multiply_locally(matrix, {.x = x,
                            .out = sums,
                            .working = product.working,
                            .alpha = 1,
                            .beta = 0,
                            .conjugate = false,
                            .dot_with = &with,
                            .dot_terms = boundary_terms});
}

}  // namespace sennit::distributed
