// What the Krylov methods are given. Each finds a correction d with A d = r, for an r of size 1.
#pragma once

#include "solve/preconditioners/preconditioner.hpp"
#include "solve/progress.hpp"

namespace sennit::solving {

struct System {
  Space space;
  Operator& a;
  Preconditioner& m;
  /// Whether `m` is costly on any rank. They must all take batches of the same length.
  bool is_costly;
  /// A method may overwrite `r`. It finds `d` zeroed.
  Array r;
  Array d;
};

class KrylovMethod {
 public:
  virtual ~KrylovMethod() = default;
  /// Ends at the latest when each column has halted, or its estimate has met its target.
  virtual void run(Progress& progress) = 0;
};

std::unique_ptr<KrylovMethod> make_cg(const System& system);
std::unique_ptr<KrylovMethod> make_minres(const System& system);
std::unique_ptr<KrylovMethod> make_bicgstab(const System& system);
std::unique_ptr<KrylovMethod> make_gmres(const System& system, int restart);

}  // namespace sennit::solving
