#include "solve/operator.hpp"

#include "core/fail.hpp"
#include "core/settings.hpp"

namespace sennit::solving {
namespace {

/// With fewer entries than this, a GPU's product takes about as long as its launch, whether or not
/// the matrix is optimised.
constexpr i64 least_entries_to_optimize = 2'000'000;

/// After this many products, the plain format has lost as much time as optimising takes. Nothing
/// says how many more are to come, so that is the time to optimise.
i64 products_before_optimizing(const SparseMatrix& a) {
  if (a.device().backend() == Backend::cpu) return 32;
  return a.nnz() >= least_entries_to_optimize ? 64 : 1000;
}

sparse::Product product_of(const Array& x, const Array& out) {
  return {x, out, out.dtype(), 1, 0, false};
}

}  // namespace

void Operator::adapt(const Space& space) {
  space_ = space;
  dot_ = {};
}

void Operator::apply_and_dot(const Array& x, const Array& out, const Array& with,
                             const Array& result) {
  apply(x, out);
  if (!dot_)
    dot_ = Step(space(), {}, {{result, inner(Step::argument(0, with), Step::argument(1, out))}});
  dot_.into(0, result)({with, out});
}

void MatrixOperator::adapt(const Space& space) {
  Operator::adapt(space);
  dot_terms_ = boundary_terms_ = {};
  add_terms_ = {};
}

void MatrixOperator::apply(const Array& x, const Array& out, const Epilogue& epilogue) {
  count_product();
  sparse::Product product = product_of(x, out);
  product.alpha = epilogue.alpha;
  product.beta = epilogue.beta;
  product.addend = epilogue.addend;
  product.gamma = epilogue.gamma;
  matrix_.multiply(product);
}

void MatrixOperator::apply_and_dot(const Array& x, const Array& out, const Array& with,
                                   const Array& result) {
  if (out.shape(1) > 1 || out.size() == 0) return Operator::apply_and_dot(x, out, with, result);
  count_product();
  sparse::Product product = product_of(x, out);
  product.dot_with = &with;
  product.dot_terms = &dot_terms_;
  matrix_.multiply(product, &boundary_terms_);
  if (!add_terms_) {
    const Expr own = sum(dot_terms_, {.keepdims = true});
    add_terms_ = Step(space(), {},
                      {{result, boundary_terms_.size() > 0 ? own + sum(boundary_terms_) : own}});
  }
  add_terms_.into(0, result)();
}

void MatrixOperator::expect_many_products() {
  if (block().device().backend() == Backend::cpu || block().nnz() >= least_entries_to_optimize)
    optimize();
  keep_format();
}

void MatrixOperator::count_product() {
  if (!keeps_format_ && ++products_ == products_before_optimizing(block())) optimize();
}

void MatrixOperator::optimize() {
  if (block().is_optimized()) return;
  try {
    matrix_.optimize();
    add_terms_ = {};
  } catch (const MemoryError& error) {
    log("solve: the matrix stays plain: {}", error.what());
  } catch (const std::bad_alloc&) {
    log("solve: the matrix stays plain, as there is no memory to optimise it");
  }
}

FunctionOperator::FunctionOperator(LinearFunction function) : function_(std::move(function)) {
  if (!function_) fail("solve: a function is empty");
}

void FunctionOperator::apply(const Array& x, const Array& out) {
  const auto call = [&](const Array& from, const Array& to) {
    // The first output starts as NaNs, so that a function that forgets to write it cannot seem to
    // converge.
    if (!std::exchange(has_run_, true)) copy(std::nan(""), to);
    function_(read_only_view(from), to);
  };
  if (out.shape(1) == 1) return call(x.reshape({x.size()}), out.reshape({out.size()}));
  for (auto [column, like] : {std::pair(&x_column_, &x), {&out_column_, &out}}) {
    if (column->size() != like->shape(0) || column->dtype() != like->dtype() ||
        column->device() != like->device())
      *column = empty({like->shape(0)}, like->dtype(), like->device());
  }
  for (i64 j = 0; j < out.shape(1); ++j) {
    call(copy(x[{ellipsis, j}], x_column_), out_column_);
    copy(out_column_, out[{ellipsis, j}]);
  }
}

bool seems_hermitian(FunctionRef<void(const Array& x, const Array& out)> apply,
                     const Space& space) {
  const Array u = random_vector(space, 1);
  const Array v = random_vector(space, 2);
  const Array au = space.vector();
  const Array av = space.vector();
  apply(u, au);
  apply(v, av);
  const Array scale = space.real_scalar();
  Step(space, {}, {{scale, greatest_size(abs(av))}}, expr::Op::maximum)();
  const Array difference = space.scalar();
  const Array size = space.real_scalar();
  Step(space, {},
       {{difference, sum(ratio(conj(u) * av - conj(au) * v, scale), {.axis = 0})},
        {size, squared_norm(ratio(av, scale))}})();
  // Both dot products are about as large as the norm of a product, and equal but for rounding.
  const double rounding = space.is_single() ? 1e-4 : 1e-10;
  return !any(abs(difference) > rounding * sqrt(size)).item<bool>();
}

}  // namespace sennit::solving
