// Exchanging the ghost layers of a structured grid. The axes take turns, and each face includes the
// layers that earlier axes have filled, which is how the corners arrive.
#include "core/fail.hpp"
#include "core/overlap.hpp"
#include "distributed/access.hpp"
#include "sennit/sennit.hpp"

namespace sennit::distributed {
namespace {

using detail::DistributedAccess;

constexpr std::array steps{-1, 1};

/// Returns the ghost layers at one end of an axis, or else the layers just inside them, which the
/// neighbour is sent.
Array layers(const Array& block, int axis, i64 width, int step, bool are_ghosts) {
  const i64 depth = are_ghosts ? 0 : width;
  const i64 first = step < 0 ? depth : block.shape(axis) - depth - width;
  return block.slice(axis, {first, first + width});
}

template <class Values>
Values for_each_axis(std::string_view name, Values values, int axes) {
  if (static_cast<int>(values.size()) != 1 && static_cast<int>(values.size()) != axes)
    fail("Halo: {} must have one value, or one for each of the grid's {} axes, not {}", name, axes,
         values.size());
  while (static_cast<int>(values.size()) < axes) values.push_back(values[0]);
  return values;
}

}  // namespace

Halo::Halo(Communicator communicator, const Dims& grid, const HaloOptions& options)
    : communicator_(std::move(communicator)), grid_(grid) {
  const RanksPtr ranks = DistributedAccess::ranks(communicator_);
  together(ranks, [&] {
    double count = 1;
    for (const i64 length : grid) count *= static_cast<double>(std::max<i64>(length, 0));
    if (grid.empty() || count != communicator_.size())
      fail("Halo: a grid of {} does not have the communicator's {} ranks", to_string(grid),
           communicator_.size());
    options_ = {for_each_axis("width", options.width, grid.size()),
                for_each_axis("periodic", options.periodic, grid.size())};
    Dims periodic;
    for (int axis = 0; axis < grid.size(); ++axis) {
      if (options_.width[axis] < 0) fail("Halo: the width cannot be {}", options_.width[axis]);
      if (options_.periodic[axis]) periodic.push_back(axis);
    }
    check_same(ranks, "Halo",
               fmt::format("the grid {}, the widths {} and the periodic axes {}", to_string(grid),
                           to_string(options_.width), to_string(periodic)));
  });
}

Dims Halo::coordinates() const {
  Dims place = grid_;
  for (i64 axis = grid_.size() - 1, rest = communicator_.rank(); axis >= 0; rest /= grid_[axis--])
    place[axis] = rest % grid_[axis];
  return place;
}

std::optional<int> Halo::neighbour(int axis, int step) const {
  const i64 own = coordinates()[axis];
  const i64 other = modulo(own + step, grid_[axis]);
  if (options_.width[axis] == 0 || (other != own + step && !options_.periodic[axis]))
    return std::nullopt;
  return communicator_.rank() + (other - own) * row_major_strides(grid_)[axis];
}

/// Checks that neighbouring blocks differ in shape only along the axis on which they meet.
void Halo::check_faces(const Array& block) const {
  const RanksPtr ranks = DistributedAccess::ranks(communicator_);
  if (!ranks) return;
  const Array own = asarray(std::vector<i64>(block.shape().begin(), block.shape().end()));
  const Array theirs = empty({grid_.size(), 2, block.ndim()}, DType::int64, Device());
  const auto for_each_neighbour = [&](const auto& visit) {
    for (int axis = 0; axis < grid_.size(); ++axis) {
      for (const int side : {0, 1}) {
        if (const auto peer = neighbour(axis, steps[side]))
          visit(axis, *peer, theirs[{axis, side}]);
      }
    }
  };
  for_each_neighbour([&](int /*axis*/, int peer, const Array& shape) {
    ranks->receive(peer, shape);
    ranks->send(peer, own);
  });
  ranks->wait();
  for_each_neighbour([&](int axis, int peer, const Array& shape) {
    Dims other = block.shape();
    std::copy_n(shape.data<i64>(), other.size(), other.begin());
    Dims expected = block.shape();
    expected[axis] = other[axis];
    if (other != expected) {
      fail(
          "Halo: this rank's block of shape {} meets rank {}'s of shape {} along axis {}, so their "
          "other axes must agree",
          to_string(block.shape()), peer, to_string(other), axis);
    }
  });
}

void Halo::exchange(const Output& block) const {
  const RanksPtr ranks = DistributedAccess::ranks(communicator_);
  together(ranks, [&] {
    check_output("Halo", block);
    if (block.ndim() < grid_.size())
      fail("Halo: the grid has {} axes, but the block has shape {}", grid_.size(),
           to_string(block.shape()));
    for (int axis = 0; axis < grid_.size(); ++axis) {
      const i64 width = options_.width[axis];
      if (block.shape(axis) / 3 < width && (neighbour(axis, -1) || neighbour(axis, 1)))
        fail(
            "Halo: axis {} has length {}, but needs {} ghost layers on each side, and as many of "
            "its own",
            axis, block.shape(axis), width);
    }
    const std::string kind = fmt::format(
        "a block of {} with {} axes, the grid {} and the widths {}", to_string(block.dtype()),
        block.ndim(), to_string(grid_), to_string(options_.width));
    check_same(ranks, "Halo", kind);
    check_faces(block);
    // No rank writes until all have found that their blocks fit.
    barrier(ranks);
    for (int axis = 0; axis < grid_.size(); ++axis) exchange_along(block, axis);
  });
}

void Halo::exchange_along(const Array& block, int axis) const {
  const RanksPtr ranks = DistributedAccess::ranks(communicator_);
  const auto face = [&](int step, bool are_ghosts) {
    return layers(block, axis, options_.width[axis], step, are_ghosts);
  };
  std::array<std::optional<Array>, 2> arrived;
  // If a periodic axis has two ranks, each is the other's neighbour on both sides. All ranks send
  // downwards first and upwards second, so that the two messages cannot be confused.
  for (const int side : {0, 1}) {
    const int step = steps[side];
    const std::optional<int> to = neighbour(axis, step);
    const std::optional<int> from = neighbour(axis, -step);
    if (to == communicator_.rank()) {
      copy(face(step, false), face(-step, true));
      continue;
    }
    const auto packed = [&] { return empty(face(step, false).shape(), block.dtype(), Device()); };
    if (from) ranks->receive(*from, arrived[side].emplace(packed()));
    if (to) ranks->send(*to, copy(face(step, false), packed()));
  }
  if (ranks) ranks->wait();
  for (const int side : {0, 1}) {
    if (arrived[side]) copy(*arrived[side], face(-steps[side], true));
  }
}

}  // namespace sennit::distributed
