// Packing, unpacking and launching the format that pages.h describes.
#include <fmt/format.h>

#include <bit>

#include "sparse/gpu/launch.hpp"
#include "sparse/gpu/structure_kernels.hpp"
#include "sparse/packing.hpp"

namespace sennit::sparse {
namespace {

#define FUNCTION [[maybe_unused]] inline
#include "sparse/gpu/pages.h"
#undef FUNCTION

/// Puts the pieces of long rows first, sorted by column, so that those that run at the same time
/// read the same part of `x`.
void order_pieces(std::vector<BlockPlace>& places, const Division& division,
                  std::span<const BlockSummary> summaries) {
  const auto whole = std::stable_partition(places.begin(), places.end(), [&](BlockPlace place) {
    return division.blocks[place.block].piece >= 0;
  });
  std::ranges::stable_sort(places.begin(), whole, {},
                           [&](BlockPlace place) { return summaries[place.block].middle_column; });
}

class Pages final : public Packing {
 public:
  Pages(const Structure& structure, DType type)
      : columns_(structure.columns), entries_(structure.entries()) {
    // Choose the longest lanes whose blocks fit in shared memory, whatever the type of `x`.
    const bool roomy =
        gpu::gpu_of(structure.indptr).limits().shared_bytes >= 48 * KiB && size_of(type) < 16;
    lane_ = roomy ? 8 : 4;
    encode(structure);
    chunk_ = std::min(lane_, 16 / size_of(type));
    const i64 tiles = ceil_div(entries_, TILE_LANES * lane_);
    values_ = empty({tiles, lane_ / chunk_, TILE_LANES, chunk_}, type, structure.device());
  }

  std::unique_ptr<Packing> clone() const override {
    auto twin = std::make_unique<Pages>(*this);
    twin->values_ = copy(values_);
    return twin;
  }

  void multiply(const Product& product) override {
    ProductLaunch launch(product, values_.dtype(), entries_);
    const PagedVariant variant{launch.variant,
                               launch.panel,
                               static_cast<u8>(lane_),
                               static_cast<u8>(chunk_),
                               launch.panel.width > 0 ? u8{0} : most_ends_,
                               highs_.dtype()};
    launch.run(launch.gpu.kernels().get(variant), *partition_,
               {&row_ends_, &codes_, &highs_, &values_}, scratch_);
  }

  void set_values(const Array& values) override {
    for_each_part(values, [](const Array& plain, const Array& packed) { copy(plain, packed); });
  }

  Array values() const override {
    Array plain = empty({entries_}, values_.dtype(), values_.device());
    for_each_part(plain, [](const Array& part, const Array& packed) { copy(packed, part); });
    return plain;
  }

  Structure structure() const override {
    Structure result = blank_structure(row_ends_.size(), columns_, entries_, values_.device());
    launch_structure(variant_of(StructureKernel::decode_pages, result, highs_.dtype()),
                     partition_->block_count,
                     {&partition_->blocks, &partition_->long_rows, &row_ends_, &codes_, &highs_},
                     {&result.indptr, &result.indices}, {0, 0, 0, partition_->long_row_count});
    return result;
  }

  i64 nbytes() const override {
    return partition_->nbytes() + row_ends_.nbytes() + codes_.nbytes() + highs_.nbytes() +
           values_.nbytes();
  }

  std::string describe() const override {
    return fmt::format("lanes of {} entries, {} of {} blocks with 16-bit columns", lane_,
                       paged_blocks_, partition_->block_count);
  }

 private:
  StructureVariant variant_of(StructureKernel kernel, const Structure& structure,
                              DType high = DType::uint16) const {
    StructureVariant variant(kernel, structure, high);
    variant.option = static_cast<u8>(lane_);
    return variant;
  }

  /// Encodes the blocks on the GPU. Only a summary of each comes to the host, which orders them.
  void encode(const Structure& structure) {
    const Device device = structure.device();
    const bool narrow = index_type(columns_) == DType::int32;
    // A block may start in the middle of a lane.
    const Division division =
        divide_rows(structure.indptr, (gpu::gpu_of(device).limits().threads - 1) * lane_);
    const i64 count = std::ssize(division.blocks);
    const Array blocks = bytes_on(division.blocks, device);
    const Array tables = empty({count, PAGES}, DType::uint32, device);
    const Array summaries = empty({count, i64{sizeof(BlockSummary)}}, DType::uint8, device);
    row_ends_ = empty({structure.rows()}, DType::uint16, device);
    codes_ = empty({round_up(entries_, lane_)}, DType::uint16, device);
    launch_structure(variant_of(StructureKernel::encode_pages, structure), count,
                     {&blocks, Whole(structure.indptr), Whole(structure.indices)},
                     {&codes_, &row_ends_, &tables, &summaries}, {0, 0, 0, narrow ? 1 : 0});

    const auto [places, high_lanes] =
        lay_out(division, records_in<const BlockSummary>(summaries.to(Device())));
    const Array slots = bytes_on(places, device);
    const Array records = empty({count * i64{sizeof(PagedBlock)}}, DType::uint8, device);
    highs_ = empty({high_lanes * lane_}, narrow ? DType::uint16 : DType::uint64, device);
    launch_structure(variant_of(StructureKernel::place_pages, structure, highs_.dtype()), count,
                     {&slots, &blocks, &tables, Whole(structure.indices)}, {&records, &highs_}, {});
    partition_.emplace(records, division);
  }

  /// Returns the blocks in their final order, and how many lanes need their columns' high bits.
  std::pair<std::vector<BlockPlace>, i64> lay_out(const Division& division,
                                                  std::span<const BlockSummary> summaries) {
    std::vector<BlockPlace> places;
    places.reserve(summaries.size());
    i64 high_lanes = 0;
    u32 most_ends = 1;
    for (const BlockSummary& summary : summaries) {
      const RowBlock& block = division.blocks[places.size()];
      const bool is_paged = summary.is_paged != 0;
      places.push_back({std::ssize(places), is_paged ? -1 : high_lanes});
      high_lanes += is_paged ? 0 : ceil_div(block.first_entry % lane_ + block.entries, lane_);
      paged_blocks_ += is_paged ? 1 : 0;
      most_ends = std::max<u32>(most_ends, summary.most_ends);
    }
    most_ends_ = static_cast<u8>(std::bit_ceil(most_ends));
    if (division.pieces > 0) order_pieces(places, division, summaries);
    return {places, high_lanes};
  }

  /// Calls `visit` with matching views of a plain vector and of the packed values. The parts are
  /// the whole tiles, the last tile's whole lanes, the last lane's whole chunks, and the rest.
  void for_each_part(const Array& plain,
                     FunctionRef<void(const Array&, const Array&)> visit) const {
    Array packed = values_.permute({0, 2, 1, 3});
    for (i64 done = 0; done < entries_;) {
      const i64 whole = (entries_ - done) / (packed.size() / packed.shape(0));
      const Array part = packed.slice(0, {0, whole});
      visit(plain.slice(0, {done, done + part.size()}).reshape(part.shape()), part);
      done += part.size();
      if (done < entries_) packed = packed[whole];
    }
  }

  i64 columns_;
  i64 entries_;
  /// The number of entries in a lane, which one thread takes.
  i64 lane_ = 0;
  i64 paged_blocks_ = 0;
  u8 most_ends_ = 0;
  /// The number of values in one load.
  i64 chunk_ = 0;
  std::optional<Partition> partition_;
  Array row_ends_;
  Array codes_;
  Array highs_;
  Array values_;
  Scratch scratch_;
};

}  // namespace

std::unique_ptr<Packing> pack_for_gpu(const Structure& structure, DType type) {
  return std::make_unique<Pages>(structure, type);
}

}  // namespace sennit::sparse
