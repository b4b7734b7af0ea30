#include "distributed/local_rows.hpp"

#include "primitives/gather.hpp"
#include "primitives/scan.hpp"
#include "sennit/sennit.hpp"
#include "sparse/construct.hpp"

namespace sennit::distributed {
namespace {

using sparse::as_plain;
using sparse::CsrArrays;
using sparse::index_type;

Array offsets_from(const Array& lengths, i64 entries) {
  return primitives::offsets_from_counts(lengths, index_type(entries));
}

/// Turns parcels of rows into parcels of those rows' entries.
std::vector<Parcel> of_entries(std::vector<Parcel> parcels, const Array& indptr) {
  const std::vector<i64> starts = indptr.to_vector<i64>();
  for (Parcel& parcel : parcels) parcel.rows = {starts[parcel.rows.begin], starts[parcel.rows.end]};
  return parcels;
}

/// Sends parcels of rows, whose columns are global, and returns those that arrive.
CsrArrays exchange_rows(Ranks& ranks, const CsrArrays& rows, const std::vector<Parcel>& outgoing,
                        const std::vector<Parcel>& incoming) {
  const Array lengths = astype(sparse::row_lengths(rows.indptr), DType::int64);
  const Array indptr =
      primitives::offsets_from_counts(exchange(ranks, lengths, outgoing, incoming));
  const std::vector<Parcel> sent = of_entries(outgoing, rows.indptr);
  const std::vector<Parcel> received = of_entries(incoming, indptr);
  const Array columns = exchange(ranks, rows.indices, sent, received);
  return {{as_plain(indptr, index_type(columns.size())), columns, rows.columns},
          exchange(ranks, rows.data, sent, received)};
}

CsrArrays sorted(const CsrArrays& a) {
  if (a.entries() == 0) return a;
  const auto [structure, assembly] = sparse::assemble(a);
  return {structure, as_plain(assembly.apply(a.data, a.data.dtype()), a.data.dtype())};
}

i64 width_of(const Ghosts& ghosts) { return ghosts.own().size() + ghosts.count(); }

CsrArrays rows_between(const CsrArrays& a, i64 begin, i64 end) {
  const Slice entries{a.indptr[begin].item<i64>(), a.indptr[end].item<i64>()};
  const Array indptr = a.indptr[Slice{begin, end + 1}];
  return {{begin == 0 ? indptr : Array(indptr - *entries.start), a.indices[entries], a.columns},
          a.data[entries]};
}

}  // namespace

LocalRows localized(const RanksPtr& ranks, const Shares& columns, const CsrArrays& rows) {
  if (!ranks) return {{sparse::Pattern::of_canonical(rows), rows.data}};
  const GhostsPtr ghosts = ghosts_among(ranks, columns, rows.indices);
  return {{sparse::Pattern::of_canonical(
               {rows.indptr, ghosts->to_local(rows.indices), width_of(*ghosts)}),
           rows.data},
          ghosts};
}

Factor fetch_rows(const LocalRows& b, Ghosts& wanted) {
  const Ghosts::Routes& routes = wanted.routes();
  CsrArrays offered = sparse::take_rows(b.arrays(), routes.shared);
  offered.indices = b.ghosts->to_global(offered.indices);
  const CsrArrays fetched = exchange_rows(*wanted.ranks, offered, routes.offered, routes.wanted);
  const GhostsPtr ghosts =
      ghosts_among(wanted.ranks, b.ghosts->shares, concat({b.ghosts->positions, fetched.indices}));
  return {sorted({{fetched.indptr, ghosts->to_local(fetched.indices), width_of(*ghosts)},
                  fetched.data}),
          ghosts};
}

Factor as_factor(const LocalRows& b, const GhostsPtr& of_first) {
  if (!of_first) return {b.arrays(), nullptr};
  const auto [fetched, ghosts] = fetch_rows(b, *of_first);
  const sparse::Structure& own = *b.pattern;
  const i64 entries = own.entries() + fetched.entries();
  const Array indices = empty({entries}, index_type(fetched.columns), own.device());
  // The old ghosts keep their order among the new, so the rows stay sorted.
  const i64 own_columns = ghosts->own().size();
  const Expr renumbered =
      b.ghosts->count() == 0
          ? Expr(own.indices)
          : where(own.indices < own_columns, own.indices,
                  lazy::take(ghosts->to_local(b.ghosts->positions), own.indices - own_columns,
                             {.mode = IndexMode::clip}));
  copy(renumbered, indices[Slice{0, own.entries()}]);
  copy(fetched.indices, indices[Slice{own.entries()}]);
  const DType offset_type = index_type(entries);
  const Array indptr = concat({as_plain(own.indptr, offset_type),
                               astype(fetched.indptr[Slice{1}], offset_type) + own.entries()});
  return {{{indptr, indices, fetched.columns}, concat({b.data, fetched.data})}, ghosts};
}

// Transposing turns the ghost columns into parts of other ranks' rows. They are sent to those
// ranks, which merge them into their own.
LocalRows transposed(const LocalRows& a, bool conjugates) {
  const SparseMatrix matrix = sparse::make_matrix(a);
  const sparse::Plain turned = sparse::plain_form(conjugates ? matrix.H() : matrix.T());
  if (!a.ghosts) return {turned};
  const RanksPtr ranks = a.ranks();
  const Shares columns = shares_of(ranks, a.rows());
  const i64 rows = a.ghosts->own().size();
  CsrArrays leaving = rows_between(turned.arrays(), rows, turned.pattern->rows());
  leaving.indices = astype(leaving.indices, DType::int64) + columns.of(ranks->rank()).begin;
  const Ghosts::Routes& routes = a.ghosts->routes();
  const CsrArrays arrived = exchange_rows(*ranks, leaving, routes.wanted, routes.offered);

  const GhostsPtr ghosts = ghosts_among(ranks, columns, arrived.indices);
  CsrArrays all = rows_between(turned.arrays(), 0, rows);
  all.columns = width_of(*ghosts);
  if (arrived.entries() > 0) {
    const Coo entries{arrived.data, primitives::gather(routes.shared, sparse::expand_rows(arrived)),
                      ghosts->to_local(arrived.indices)};
    all = sparse::merge_entries(all, sparse::compress_rows(entries, {rows, all.columns}), false);
  }
  return {{sparse::Pattern::of_canonical(all), all.data}, ghosts};
}

sparse::Plain replicated(const LocalRows& a) {
  const RanksPtr ranks = a.ranks();
  const i64 columns = a.ghosts->shares.total();
  const Array indices =
      joined_parts(ranks, astype(a.ghosts->to_global(a.pattern->indices), index_type(columns)));
  const Array lengths =
      joined_parts(ranks, astype(sparse::row_lengths(a.pattern->indptr), DType::int64));
  const CsrArrays whole = sorted(
      {{offsets_from(lengths, indices.size()), indices, columns}, joined_parts(ranks, a.data)});
  return {sparse::Pattern::of_canonical(whole), whole.data};
}

}  // namespace sennit::distributed
