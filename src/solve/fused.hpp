// A step of a solver, planned on its first use. Later uses allocate nothing.
#pragma once

#include "expr/schedule.hpp"
#include "sennit/sennit.hpp"

namespace sennit::solving {

using Complex = std::complex<double>;
using Results = std::vector<Expr>;

class Fused {
 public:
  /// `formula` takes an Expr for each input, and gives one for each output. Arrays that it captures
  /// must be the same at every call; inputs and outputs need only keep their layouts.
  template <std::size_t count, class Formula>
  void operator()(const std::array<Array, count>& in, std::initializer_list<Array> out,
                  const Formula& formula) {
    const std::span outputs(out.begin(), out.size());
    if (!schedule_) {
      [&]<std::size_t... i>(std::index_sequence<i...>) {
        schedule_.emplace(expr::goals_for(formula(expr::array_parameter(i, in[i])...), outputs));
      }
      (std::make_index_sequence<count>());
    }
    schedule_->run({.arrays = in, .out = outputs, .workspace = &workspace_});
  }

  template <class Formula>
  void operator()(std::initializer_list<Array> out, const Formula& formula) {
    (*this)(std::array<Array, 0>{}, out, formula);
  }

 private:
  std::optional<expr::Schedule> schedule_;
  expr::Workspace workspace_;
};

/// The square of the 2-norm.
inline Expr squared_norm(const Expr& x) { return sum(real(conj(x) * x)); }

}  // namespace sennit::solving
