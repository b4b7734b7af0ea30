#include "solve/work.hpp"

namespace sennit::solving {

Work::Work(const Space& space, Operator& a, Preconditioner& m, const SolveOptions& options)
    : system_{space,
              a,
              m,
              distributed::on_any_rank(space.ranks, m.is_costly()),
              space.vector(),
              space.vector()},
      scalars_(empty({3, space.columns}, part_of(space.type), space.device)),
      on_host_(empty(scalars_.shape(), DType::float64, Device())) {
  a.adapt(space);
  m.adapt(space);
  switch (options.method) {
    case Method::cg: method_ = make_cg(system_); break;
    case Method::minres: method_ = make_minres(system_); break;
    case Method::bicgstab: method_ = make_bicgstab(system_); break;
    case Method::gmres: method_ = make_gmres(system_, options.restart); break;
  }
  const Array& r = system_.r;
  const Array scale = scalars_[0];
  const Expr rest = b - r;
  const Expr scaled = r / scale;
  const Expr from = Step::argument(0, x);
  subtract_ = Step(space, {{r, rest}}, {{scale, power_of_two_below(greatest_size(abs(rest)))}},
                   expr::Op::maximum);
  rescale_ = Step(space, {{r, scaled}, {system_.d, 0}}, {{scalars_[1], squared_norm(scaled)}});
  add_ = Step(space, {{previous, where(scalars_[2] != 0, from + scale * system_.d, from)}});
}

std::vector<ScaledNorm> Work::measure(bool subtracts_product) {
  subtracts_product ? system_.a.apply(x, system_.r) : static_cast<void>(copy(0, system_.r));
  subtract_();
  rescale_();
  const double* scales = copy(scalars_, on_host_).data<double>();
  std::vector<ScaledNorm> norms(space().columns);
  for (i64 j = 0; j < space().columns; ++j)
    norms[j] = {scales[j], std::sqrt(scales[space().columns + j])};
  return norms;
}

void Work::correct(Progress& progress) {
  for (i64 j = 0; j < space().columns; ++j)
    on_host_[2].data<double>()[j] = std::isfinite(progress.columns[j].target) ? 1 : 0;
  copy(on_host_[2], scalars_[2]);
  method_->run(progress);
  add_.into(0, previous)({x});
  std::swap(x, previous);
}

}  // namespace sennit::solving
