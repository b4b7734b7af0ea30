#include "io/shared_vectors.hpp"

#include "io/files.hpp"
#include "io/npy.hpp"
#include "sennit/sennit.hpp"

namespace sennit::io {
namespace {

using distributed::RanksPtr;
using distributed::Shares;

Array empty_rows(Dims shape, i64 rows, DType type) {
  shape[0] = rows;
  return empty(shape, type, Device());
}

/// Hands out the rows of a file in their order.
class RowSource {
 public:
  explicit RowSource(const std::filesystem::path& path) : input_(path) {
    if (!starts_npy(input_)) {
      rest_ = load(path);
    } else if (!reader_.emplace(input_).has_rows()) {
      rest_ = reader_->all();
    }
    shape = rest_ ? rest_->shape() : reader_->header().shape;
    type = rest_ ? rest_->dtype() : reader_->header().type;
  }

  Array next_rows(i64 count) {
    if (!rest_) return reader_->next_rows(count);
    const Array rows = std::exchange(*rest_, (*rest_)[Slice{count}])[Slice{0, count}];
    return copy(rows, empty_rows(shape, count, type));
  }

  Dims shape;
  DType type;

 private:
  FileInput input_;
  std::optional<NpyReader> reader_;
  std::optional<Array> rest_;
};

}  // namespace

Array load_part(const RanksPtr& ranks, const std::filesystem::path& path, i64 rows) {
  const Shares shares = distributed::shares_of(ranks, rows);
  std::optional<RowSource> source;
  // The first rank tells the others the type, and the length of the second axis or -1 if there is
  // none.
  std::vector<i64> layout(2);
  if (ranks->rank() == 0) {
    const Dims& shape = source.emplace(path).shape;
    if (shape.empty() || shape.size() > 2 || shape[0] != shares.total())
      fail("{}: this must be a vector or a matrix of {} rows, not of shape {}", path.string(),
           shares.total(), to_string(shape));
    layout = {static_cast<i64>(source->type), shape.size() == 2 ? shape[1] : -1};
  }
  layout = distributed::totals(ranks, layout);
  if (!source) {
    Array part = empty(layout[1] < 0 ? Dims{rows} : Dims{rows, layout[1]},
                       static_cast<DType>(layout[0]), Device());
    ranks->receive(0, part);
    ranks->wait();
    return part;
  }
  Array own = source->next_rows(rows);
  for (int peer = 1; peer < ranks->size(); ++peer) {
    ranks->send(peer, source->next_rows(shares.of(peer).size()));
    ranks->wait();
  }
  return own;
}

void save_parts(const RanksPtr& ranks, const std::filesystem::path& path, const Array& part) {
  const Shares shares = distributed::shares_of(ranks, part.shape(0));
  const Array own = copy(part, empty_rows(part.shape(), part.shape(0), part.dtype()));
  if (ranks->rank() != 0) {
    ranks->send(0, own);
    return ranks->wait();
  }
  const auto part_of_rank = [&](int peer) {
    if (peer == 0) return Array(own);
    Array arrived = empty_rows(part.shape(), shares.of(peer).size(), part.dtype());
    ranks->receive(peer, arrived);
    ranks->wait();
    return arrived;
  };
  const Ending ending = ending_of(path);
  if (ending.format != Format::npy) {
    const Array whole = empty_rows(part.shape(), shares.total(), part.dtype());
    for (int peer = 0; peer < ranks->size(); ++peer)
      copy(part_of_rank(peer), whole[distributed::slice_of(shares.of(peer))]);
    return save(path, whole);
  }
  Dims shape = part.shape();
  shape[0] = shares.total();
  Output output(path, ending.gzipped);
  output.write(npy_preamble(part.dtype(), shape));
  for (int peer = 0; peer < ranks->size(); ++peer)
    output.write(NpyFile(part_of_rank(peer)).parts()[1]);
  output.commit();
}

}  // namespace sennit::io
