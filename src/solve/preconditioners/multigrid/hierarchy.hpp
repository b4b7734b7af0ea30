// The levels of multigrid, and the cycle through them. Across ranks, the large levels are shared
// out, and each rank has the small ones whole.
#pragma once

#include <deque>

#include "solve/preconditioners/multigrid/level.hpp"

namespace sennit::solving {

class Hierarchy {
 public:
  /// `type` is that of the cycle's matrices. CG and MINRES need the cycle to be positive definite.
  Hierarchy(NearNullSpace modes, bool is_hermitian, DType type, bool must_be_definite)
      : is_hermitian(is_hermitian),
        type(type),
        must_be_definite_(must_be_definite),
        modes_(std::move(modes)) {}

  /// The first call finds the levels, and later ones give them new values. The matrix has a
  /// positive diagonal. Returns the finest level's scaling.
  Scaling set_up(const LocalRows& finest, const sparse::RowSizes& sizes);

  /// Allocates each level's vectors. The space's rows are not used.
  void adapt(const Space& space) { adapt_from(0, space); }
  /// This rank's parts of the cycle's right-hand side and of its result.
  const Array& input() const { return own_parts_.front().b; }
  const Array& output() const { return own_parts_.front().x; }
  /// Runs one V-cycle on `input`, from a guess of zero, and leaves the result in `output`.
  void cycle() { enter(0); }

  /// Whether the finest level is all that there is, and is only smoothed.
  bool only_smooths() const { return levels_.size() == 1 && !dense_; }
  /// Whether a coarse level showed that a Hermitian matrix is not definite. If so, the hierarchy
  /// ends early, with a level that is only smoothed.
  bool is_indefinite() const { return is_indefinite_; }
  std::string describe() const;

  const bool is_hermitian;
  const DType type;

 private:
  /// A level's unscaled matrix, in the precision of the set-up rather than of the cycle, and what
  /// is derived from its values.
  struct Stage {
    LocalRows a;
    sparse::RowSizes sizes;
    Array reference;
    Scaling scaling;
  };

  /// Gathers the ranks' parts of a stage, so that every rank has all of it.
  static Stage replicated(const Stage& stage);
  /// Returns the next level's stage, if there is one.
  std::optional<Stage> set_up_level(std::size_t index, const Stage& stage, bool is_new);
  /// Stores the coarsest matrix's inverse in `dense_`. Returns false if the matrix must be definite
  /// but is not, and the level is then smoothed instead.
  bool invert_coarsest(const Stage& stage);
  /// Replaces the small levels by one dense matrix, which takes a GPU fewer launches.
  void collapse_small_levels();
  void adapt_from(std::size_t first, const Space& space);
  LocalRows scaled(const LocalRows& a, const Array& left, const Array& right) const;
  /// Runs the cycle from this level down. If each rank has computed only a part of the level's
  /// right-hand side, the ranks first exchange those parts.
  void enter(std::size_t index);
  void cycle_from(std::size_t index);
  /// Finds the costs that `describe` reports.
  void measure_levels();

  /// What one level holds on all the ranks, and the most that a rank sends for it in a cycle.
  struct Cost {
    i64 bytes;
    i64 messages;
    i64 sent_bytes;
  };
  struct OwnPart {
    Array b;
    Array x;
  };

  bool must_be_definite_;
  RanksPtr ranks_;
  /// The near-null space of the next level to coarsen. It is empty once the levels are found.
  NearNullSpace modes_;
  std::deque<Level> levels_;
  std::vector<OwnPart> own_parts_;
  std::vector<Cost> costs_;
  bool is_indefinite_ = false;

  /// A dense matrix that does the work of one level and all those below it.
  struct DenseLevel {
    std::size_t index;
    Array matrix;
  };
  std::optional<DenseLevel> dense_;
  Step apply_dense_;
};

}  // namespace sennit::solving
