// Reading a matrix into the ranks of a job. The first rank deals out the file's entries as it reads
// them. The ranks then agree on who owns which rows, and pass each entry on to its owner.
#include "distributed/access.hpp"
#include "io/files.hpp"
#include "primitives/gather.hpp"
#include "primitives/search.hpp"
#include "primitives/sort.hpp"
#include "sennit/sennit.hpp"
#include "sparse/construct.hpp"

namespace sennit::distributed {
namespace {

using io::FileEntries;
using sparse::as_plain;
using sparse::index_type;

/// A row costs a rank about a quarter of what an entry does.
constexpr i64 rows_per_entry = 4;

/// The header that a rank is sent before each piece. A last header, with no piece, ends the file.
struct PieceHeader {
  i64 entries = 0;
  i64 rows = 0;
  i64 columns = 0;
  DType type = DType::float64;
  bool is_last = false;

  Coo empty_piece() const {
    return {empty({entries}, type, Device()), empty({entries}, index_type(rows), Device()),
            empty({entries}, index_type(columns), Device())};
  }
};

Array empty_header() { return zeros({sizeof(PieceHeader)}, DType::uint8, Device()); }

void send_piece(Ranks& ranks, int peer, const PieceHeader& header, const Coo& piece) {
  const Array bytes = empty_header();
  *reinterpret_cast<PieceHeader*>(bytes_of(bytes)) = header;
  for (const Array& each : {bytes, piece.data, piece.row, piece.col}) ranks.send(peer, each);
  ranks.wait();
}

/// Reads the file and sends its pieces to the ranks. Each rank gets a consecutive run of the file,
/// so that duplicate entries keep their order.
PieceHeader deal_pieces(Ranks& ranks, const std::filesystem::path& path, std::optional<DType> dtype,
                        std::vector<Coo>& kept) {
  PieceHeader header;
  io::read_matrix_in_pieces(path, dtype, [&](const FileEntries& piece, double done) {
    const auto& [data, row, col] = piece.entries;
    header = {data.size(), piece.shape[0], piece.shape[1],
              sparse::value_type("load", data.dtype(), dtype)};
    const Coo plain{as_plain(data, header.type), as_plain(row, index_type(header.rows)),
                    as_plain(col, index_type(header.columns))};
    const int peer = std::min(static_cast<int>(done * ranks.size()), ranks.size() - 1);
    peer == 0 ? kept.push_back(plain) : send_piece(ranks, peer, header, plain);
  });
  header.entries = 0;
  header.is_last = true;
  for (int peer = 1; peer < ranks.size(); ++peer)
    send_piece(ranks, peer, header, header.empty_piece());
  return header;
}

PieceHeader receive_pieces(Ranks& ranks, std::vector<Coo>& kept) {
  for (;;) {
    const Array bytes = empty_header();
    ranks.receive(0, bytes);
    ranks.wait();
    const PieceHeader header = *reinterpret_cast<const PieceHeader*>(bytes_of(bytes));
    if (header.is_last) return header;
    const auto& [data, row, col] = kept.emplace_back(header.empty_piece());
    for (const Array& each : {data, row, col}) ranks.receive(0, each);
    ranks.wait();
  }
}

/// Returns the consecutive entries of the file that this rank is dealt, sorted by row.
FileEntries read_run(Ranks& ranks, const std::filesystem::path& path, std::optional<DType> dtype) {
  std::vector<Coo> pieces;
  const PieceHeader header =
      ranks.rank() == 0 ? deal_pieces(ranks, path, dtype, pieces) : receive_pieces(ranks, pieces);
  pieces.push_back(header.empty_piece());
  const auto joined = [&](Array Coo::*field) {
    std::vector<Array> parts;
    parts.reserve(pieces.size());
    for (Coo& piece : pieces) parts.push_back(std::exchange(piece.*field, Array()));
    return Array(concat(parts));
  };
  const Array unsorted = joined(&Coo::row);
  const auto [rows, order] =
      primitives::sort_with_positions(unsorted, {}, index_type(unsorted.size()));
  const Array data = primitives::gather(joined(&Coo::data), order);
  return {{data, rows, primitives::gather(joined(&Coo::col), order)},
          {header.rows, header.columns}};
}

/// For each of `rows`, how many elements of `sorted_rows` are less than it.
std::vector<i64> count_before(const Array& sorted_rows, const std::vector<i64>& rows) {
  return primitives::search_sorted(sorted_rows, as_plain(asarray(rows), sorted_rows.dtype()), false)
      .to_vector<i64>();
}

/// Divides the rows among the ranks at about equal cost, in multiples of `unit`. It finds all the
/// ranks' first rows at once, by bisection.
Shares balance(const RanksPtr& ranks, const Array& sorted_rows, i64 rows, i64 unit) {
  const int size = ranks->size();
  const i64 whole_cost = rows_per_entry * total(ranks, sorted_rows.size()) + rows;
  std::vector<i64> low(size);
  std::vector<i64> high(size, rows / unit);
  while (low != high) {
    std::vector<i64> middle(size);
    for (int rank = 0; rank < size; ++rank) middle[rank] = (low[rank] + high[rank]) / 2 * unit;
    const std::vector<i64> entries = totals(ranks, count_before(sorted_rows, middle));
    for (int rank = 0; rank < size; ++rank) {
      const bool is_short =
          rows_per_entry * entries[rank] + middle[rank] < whole_cost / size * rank;
      if (low[rank] < high[rank])
        (is_short ? low : high)[rank] = middle[rank] / unit + (is_short ? 1 : 0);
    }
  }
  for (i64& start : low) start *= unit;
  low.push_back(rows);
  return {low};
}

SparseMatrix read_own_rows(const RanksPtr& ranks, const std::filesystem::path& path,
                           const LoadMatrixOptions& options) {
  auto [entries, shape, is_vector] = read_run(*ranks, path, options.dtype);
  const Shares shares = balance(ranks, entries.row, shape[0], options.block_size);
  const std::vector<i64> starts = count_before(entries.row, shares.starts);
  std::vector<Parcel> outgoing;
  for (int peer = 0; peer < ranks->size(); ++peer) {
    if (starts[peer] < starts[peer + 1])
      outgoing.push_back({peer, {starts[peer], starts[peer + 1]}});
  }
  const std::vector<Parcel> incoming = announce(*ranks, outgoing);
  for (Array* each : {&entries.data, &entries.row, &entries.col})
    *each = exchange(*ranks, *each, outgoing, incoming);
  const Range own = shares.of(ranks->rank());
  entries.row = astype(entries.row - own.begin, index_type(own.size()));
  const sparse::CsrArrays rows = sparse::compress_rows(entries, {own.size(), shape[1]});
  return sparse::make_matrix({std::make_shared<sparse::Pattern>(rows), rows.data});
}

}  // namespace

Matrix load_sparse(const std::filesystem::path& path, const Communicator& communicator,
                   const LoadMatrixOptions& options) {
  const RanksPtr ranks = detail::DistributedAccess::ranks(communicator);
  return together(ranks, [&] {
    if (options.block_size < 1)
      fail("load_sparse: block_size must be 1 or more, not {}", options.block_size);
    check_same(ranks, "load_sparse",
               fmt::format("block_size {} and type {}", options.block_size,
                           options.dtype ? to_string(*options.dtype) : "as in the file"));
    const SparseMatrix rows = ranks ? read_own_rows(ranks, path, options)
                                    : sennit::load_sparse(path, {.dtype = options.dtype});
    if (const i64 count = total(ranks, rows.shape(0)); count % options.block_size != 0)
      fail("load_sparse: the {} rows are no multiple of block_size {}", count, options.block_size);
    return csr(rows.canonical().to(options.device), communicator);
  });
}

}  // namespace sennit::distributed
