#include "solve/preconditioners/preconditioner.hpp"

#include "core/fail.hpp"
#include "solve/preconditioners/kinds.hpp"
#include "sparse/rowwise/scaling.hpp"

namespace sennit::solving {
namespace {

using Name = sennit::Preconditioner;

class NoPreconditioner final : public Preconditioner {
 public:
  Expr result(const Expr& r) const override { return r; }
  bool is_elementwise() const override { return true; }
  std::string describe() const override { return "none"; }
};

class FunctionPreconditioner final : public Preconditioner {
 public:
  explicit FunctionPreconditioner(LinearFunction function) : function_(std::move(function)) {}

  void adapt(const Space& space) override {
    Preconditioner::adapt(space);
    z_ = space.vector();
  }
  void prepare(const Array& r) override { function_.apply(r, z_); }
  Expr result(const Expr& /*r*/) const override { return z_; }
  std::string describe() const override { return "a function"; }

 private:
  FunctionOperator function_;
  Array z_;
};

template <class Options>
Options options_in(const PreconditionerChoice& choice) {
  return std::holds_alternative<Options>(choice) ? std::get<Options>(choice) : Options{};
}

/// Describes what must be the same on all the ranks, as text for `check_same` to compare.
std::string describe_choice(const PreconditionerChoice& choice) {
  if (std::holds_alternative<LinearFunction>(choice)) return "a function as the preconditioner";
  std::string name = "the preconditioner " + to_string(name_of(choice));
  if (name_of(choice) == Name::chebyshev)
    return fmt::format("{} of degree {}", name, options_in<Chebyshev>(choice).degree);
  if (name_of(choice) != Name::multigrid) return name;
  const auto [block_size, modes] = options_in<Multigrid>(choice);
  return fmt::format("{}, with blocks of {} and {} given modes", name, block_size,
                     !modes               ? 0
                     : modes->ndim() == 2 ? modes->shape(1)
                                          : 1);
}

std::unique_ptr<Preconditioner> make_for_matrix(const PreconditionerChoice& choice,
                                                MatrixOperator& a, Symmetry symmetry) {
  // Block Jacobi and ILU work on each rank's own block, so a rank without rows has nothing to do.
  if (a.matrix().rows() == 0 &&
      (name_of(choice) == Name::block_jacobi || name_of(choice) == Name::ilu))
    return std::make_unique<FunctionPreconditioner>(
        [](const Array& /*x*/, const Array& /*out*/) {});
  switch (name_of(choice)) {
    case Name::block_jacobi: return make_block_jacobi(a, options_in<BlockJacobi>(choice));
    case Name::chebyshev: return make_chebyshev(a, options_in<Chebyshev>(choice));
    case Name::multigrid: return make_multigrid(a, options_in<Multigrid>(choice), symmetry);
    case Name::ilu: return make_ilu(a, symmetry);
    default: return make_jacobi(a, symmetry);
  }
}

}  // namespace

Name name_of(const PreconditionerChoice& choice) {
  if (std::holds_alternative<Multigrid>(choice)) return Name::multigrid;
  if (std::holds_alternative<Ilu>(choice)) return Name::ilu;
  if (std::holds_alternative<BlockJacobi>(choice)) return Name::block_jacobi;
  if (std::holds_alternative<Chebyshev>(choice)) return Name::chebyshev;
  return std::holds_alternative<Name>(choice) ? std::get<Name>(choice) : Name::none;
}

void Preconditioner::adapt(const Space& space) {
  Operator::adapt(space);
  store_ = {};
}

void Preconditioner::apply(const Array& r, const Array& out) {
  prepare(r);
  if (!store_) store_ = Step(space(), {{out, result(Step::argument(0, r))}});
  store_.into(0, out)({r});
}

std::unique_ptr<Preconditioner> make_preconditioner(std::string_view operation,
                                                    const PreconditionerChoice& choice,
                                                    MatrixOperator* a, Symmetry symmetry) {
  const RanksPtr ranks = a != nullptr ? a->matrix().ranks() : nullptr;
  distributed::check_same(ranks, operation, describe_choice(choice));
  if (const auto* function = std::get_if<LinearFunction>(&choice))
    return std::make_unique<FunctionPreconditioner>(*function);
  if (name_of(choice) == Name::none ||
      (a != nullptr && distributed::total(ranks, a->matrix().rows()) == 0))
    return std::make_unique<NoPreconditioner>();
  if (a == nullptr) {
    fail(
        "{}: {} needs the matrix's entries; with a function, the preconditioner must be none or a "
        "function too",
        operation, to_string(name_of(choice)));
  }
  std::unique_ptr<Preconditioner> made = make_for_matrix(choice, *a, symmetry);
  made->set_up();
  return made;
}

void check_rowwise_size(std::string_view preconditioner, const sparse::Structure& a) {
  if (std::max(a.rows(), a.entries()) > sparse::most_rowwise_entries) {
    fail("{}: a matrix of {} rows and {} entries is past the limit of {} of each", preconditioner,
         a.rows(), a.entries(), sparse::most_rowwise_entries);
  }
}

sparse::Structure narrowed(std::string_view preconditioner, const sparse::Structure& a) {
  check_rowwise_size(preconditioner, a);
  return {sparse::as_plain(a.indptr, DType::int32), sparse::as_plain(a.indices, DType::int32),
          a.columns};
}

sparse::Plain rowwise_form(std::string_view preconditioner, const SparseMatrix& a) {
  auto [pattern, values] = sparse::canonical_form(a);
  const sparse::Structure narrow = narrowed(preconditioner, *pattern);
  if (pattern->indptr.dtype() != DType::int32 || pattern->indices.dtype() != DType::int32)
    pattern = sparse::Pattern::of_canonical(narrow);
  return {pattern, sparse::as_plain(values, sparse::working_type(a.dtype()))};
}

}  // namespace sennit::solving
