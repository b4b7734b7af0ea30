// The interface of the Krylov methods. Each finds a correction d with A d = r, where r has been
// scaled so that its largest element is near 1.
#pragma once

#include "solve/preconditioners/preconditioner.hpp"
#include "solve/progress.hpp"

namespace sennit::solving {

struct System {
  Space space;
  Operator& a;
  Preconditioner& m;
  /// Whether the preconditioner `m` is costly on any rank. All ranks need the same answer, since
  /// they must run batches of the same length.
  bool is_costly;
  /// A method may overwrite `r`. When it starts, `d` is zero.
  Array r;
  Array d;
};

class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;
  /// Iterates, at most until every column has halted or its estimate has met its target.
  virtual void run(Progress& progress) = 0;
};

std::unique_ptr<KrylovMethod> make_cg(const System& system);
std::unique_ptr<KrylovMethod> make_minres(const System& system);
std::unique_ptr<KrylovMethod> make_bicgstab(const System& system);
std::unique_ptr<KrylovMethod> make_gmres(const System& system, int restart);

}  // namespace sennit::solving
