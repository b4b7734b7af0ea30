// Multigrid as a preconditioner: its options, whether it suits the matrix, and its precision.
#include "core/conversion.hpp"
#include "core/fail.hpp"
#include "solve/checks.hpp"
#include "solve/preconditioners/kinds.hpp"
#include "solve/preconditioners/multigrid/hierarchy.hpp"

namespace sennit::solving {
namespace {

constexpr i64 most_modes = 32;
/// A diagonal whose entries span more than this would take the cycle's vectors out of float32's
/// range.
constexpr double widest_single_range = 1e24;

void check_options(const Multigrid& options, const SplitMatrix& a) {
  const i64 size = options.block_size;
  if (size < 1 || size > most_modes)
    fail("multigrid: block_size must be from 1 to {}, not {}", most_modes, size);
  if (a.rows() % size != 0)
    fail("multigrid: the matrix has {} rows{}, which is no multiple of the block_size, {}",
         a.rows(), a.ranks() ? " on this rank" : "", size);
  if (!options.near_null_space) return;
  const Array& given = *options.near_null_space;
  if (given.ndim() < 1 || given.ndim() > 2 || given.shape(0) != a.rows() ||
      as_columns(given).shape(1) < 1 || as_columns(given).shape(1) > most_modes) {
    fail("multigrid: near_null_space must have {} rows and from 1 to {} columns, not shape {}",
         a.rows(), most_modes, to_string(given.shape()));
  }
  check_convertible("multigrid: near_null_space", given.dtype(), a.dtype());
  if (!all(isfinite(given)).item<bool>())
    fail("multigrid: near_null_space has a NaN or an infinity");
}

/// What the diagonal says about a matrix.
struct DiagonalSurvey {
  DiagonalSurvey(const sparse::RowSizes& sizes, const RanksPtr& ranks) {
    const Array& d = sizes.diagonal;
    const Expr is_linked = sizes.others > 0;
    const Expr is_positive = d == abs(d);
    // Each of these is a maximum, so that one reduction serves them all.
    std::vector<double> found{-HUGE_VAL, 0, 0, 0, 0, 0};
    if (d.size() > 0) {
      std::vector<Expr> facts;
      for (const Expr& each :
           {-min(abs(d)), max(abs(d)), any(!is_positive), any(is_linked & is_positive),
            any(is_linked & !is_positive), any(!isfinite(abs(d) + sizes.others))})
        facts.push_back(astype(each, sizes.others.dtype()));
      found = stack(evaluate(facts)).to_vector<double>();
    }
    found = distributed::maxima(ranks, found);
    least = -found[0];
    greatest = found[1];
    is_positive_throughout = found[2] == 0;
    has_links = found[3] + found[4] > 0;
    has_mixed_signs = found[3] + found[4] == 2;
    is_finite = found[5] == 0;
  }

  double least;
  double greatest;
  bool is_positive_throughout;
  bool has_links;
  /// Whether the diagonal is positive in some rows and not in others. Only rows that have entries
  /// off the diagonal count.
  bool has_mixed_signs;
  bool is_finite;
};

class MultigridPreconditioner final : public Preconditioner {
 public:
  MultigridPreconditioner(MatrixOperator& a, const Multigrid& options, Symmetry symmetry)
      : a_(a), block_size_(options.block_size), symmetry_(symmetry) {
    check_options(options, a.matrix());
    a.keep_format();
    if (!options.near_null_space) return;
    const Array given = astype(as_columns(*options.near_null_space).to(a.matrix().device()),
                               sparse::working_type(a.matrix().dtype()));
    modes_ = ratio(given, greatest_size(a.matrix().ranks(), abs(given)));
  }

  void set_up() override {
    LocalRows a{rowwise_form("multigrid", a_.matrix().all_entries()), a_.matrix().ghosts()};
    sparse::RowSizes sizes = sparse::measure_rows(a.arrays());
    const DiagonalSurvey survey(sizes, a.ranks());
    // Multiplying each row by this makes its diagonal entry positive.
    const Expr inverse_phase = where(sizes.diagonal != 0, conj(sign(sizes.diagonal)), 1);
    const Expr input_phase = symmetry_ == Symmetry::made_definite || survey.is_positive_throughout
                                 ? Expr(1)
                                 : inverse_phase;
    reason_ = reason_not_to_coarsen(survey);
    if (reason_) {
      hierarchy_.reset();
      const Expr size = abs(sizes.diagonal) + sizes.others;
      output_scales_ = expand_dims(input_phase / where(size > 0, size, 1), 1);
      return;
    }
    if (!survey.is_positive_throughout) {
      a.data = sparse::scale_entries(a.arrays(), inverse_phase,
                                     ones({a.pattern->columns}, a.data.dtype(), a.data.device()),
                                     a.data.dtype());
      sizes.diagonal = astype(abs(sizes.diagonal), a.data.dtype());
    }

    const bool is_hermitian = symmetry_ != Symmetry::unknown || is_hermitian_inside(a, sizes);
    const bool is_single = survey.greatest / survey.least < widest_single_range;
    const DType type = !is_single                   ? a.data.dtype()
                       : is_complex(a.data.dtype()) ? DType::complex64
                                                    : DType::float32;
    if (!hierarchy_ || hierarchy_->is_hermitian != is_hermitian || hierarchy_->type != type ||
        hierarchy_->is_indefinite())
      hierarchy_.emplace(near_null_space(sizes), is_hermitian, type,
                         symmetry_ != Symmetry::unknown);
    const auto [left, right] = hierarchy_->set_up(a, sizes);
    // The cycle is linear, so a common factor can bring its input near 1.
    const double unit =
        std::exp2(std::round((std::log2(survey.least) + std::log2(survey.greatest)) / 4));
    input_scales_ = expand_dims(input_phase * left * unit, 1);
    output_scales_ = expand_dims(right / unit, 1);
    if (hierarchy_->only_smooths() && survey.has_links)
      reason_ = "its rows have too few strong links to coarsen it, so it is only smoothed";
    if (hierarchy_->is_indefinite()) reason_ = "it is not definite";
  }

  void adapt(const Space& space) override {
    Preconditioner::adapt(space);
    if (!hierarchy_) return;
    hierarchy_->adapt(space.with_type(
        result_type(hierarchy_->type, is_complex(space.type) ? DType::complex64 : DType::float32)));
    load_ = {};
  }

  void prepare(const Array& r) override {
    if (!hierarchy_) return;
    if (!load_)
      load_ = Step(space(), {{hierarchy_->input(), Step::argument(0, r) * input_scales_}});
    load_({r});
    hierarchy_->cycle();
  }

  Expr result(const Expr& r) const override {
    return (hierarchy_ ? astype(hierarchy_->output(), r.dtype()) : r) * output_scales_;
  }
  bool is_costly() const override { return hierarchy_.has_value(); }
  bool is_exactly_linear() const override { return false; }

  std::string describe() const override {
    return hierarchy_ ? "multigrid of " + hierarchy_->describe()
                      : "multigrid, reduced to a diagonal scaling";
  }

  std::optional<std::string> warning() const override {
    if (!reason_) return std::nullopt;
    return fmt::format("multigrid does not suit this matrix: {}; try ilu", *reason_);
  }

 private:
  std::optional<std::string_view> reason_not_to_coarsen(const DiagonalSurvey& survey) const {
    if (!survey.is_finite) return "it has a NaN or an infinity";
    if (survey.least == 0) return "its diagonal has a zero";
    if (symmetry_ != Symmetry::unknown && survey.has_mixed_signs)
      return "its diagonal has both signs";
    return std::nullopt;
  }

  /// Whether the matrix seems Hermitian, apart from rows with only a diagonal, such as those of
  /// boundary values.
  static bool is_hermitian_inside(const LocalRows& a, const sparse::RowSizes& sizes) {
    const SparseMatrix matrix = sparse::make_matrix(a);
    const Array weights = expand_dims(where(sizes.others > 0, 1 / sqrt(abs(sizes.diagonal)), 0), 1);
    const auto apply = [&](const Array& x, const Array& out) {
      copy(weights * matmul(matrix, with_ghosts(a.ghosts, x * weights)), out);
    };
    return seems_hermitian(apply, {matrix.shape(0), 1, matrix.dtype(), matrix.device(), a.ranks()});
  }

  /// The smoother solves rows with only a diagonal, so the coarse levels leave them out.
  NearNullSpace near_null_space(const sparse::RowSizes& sizes) const {
    const Device device = sizes.others.device();
    const auto count = [&](i64 stop) { return arange(0, stop, 1, DType::int32, device); };
    const Expr vectors =
        modes_ ? Expr(*modes_)
               : expand_dims(count(sizes.others.size()), 1) % block_size_ == count(block_size_);
    return {where(expand_dims(sizes.others, 1) > 0, astype(vectors, sizes.diagonal.dtype()), 0),
            block_size_};
  }

  MatrixOperator& a_;
  i64 block_size_;
  Symmetry symmetry_;
  std::optional<Array> modes_;
  /// This is empty if the matrix cannot be coarsened at all.
  std::optional<Hierarchy> hierarchy_;
  /// Why multigrid does not suit the matrix, if it does not.
  std::optional<std::string_view> reason_;
  Array input_scales_;
  Array output_scales_;
  Step load_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_multigrid(MatrixOperator& a, const Multigrid& options,
                                               Symmetry symmetry) {
  return std::make_unique<MultigridPreconditioner>(a, options, symmetry);
}

}  // namespace sennit::solving
