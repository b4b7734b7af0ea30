// How the C interface's calls read the options that they are given by name.
#pragma once

#include <fmt/ranges.h>

#include <climits>
#include <cmath>

#include "c/handles.hpp"
#include "solve/names.hpp"

namespace sennit::c {

/// A call takes the options that it knows, and then refuses any that are left.
class GivenOptions {
 public:
  explicit GivenOptions(const sennit_options* options)
      : left_(options != nullptr ? *options : sennit_options{}) {}

  const SolveCallback& callback() const { return left_.callback; }

  template <class T>
  std::optional<T> take(const std::string& name) {
    const auto taken = left_.values.extract(name);
    if (!taken) return std::nullopt;
    if (const T* value = std::get_if<T>(&taken.mapped())) return *value;
    fail<TypeError>("the option '{}' must be {}", name,
                    std::is_same_v<T, double>  ? "a number"
                    : std::is_same_v<T, Array> ? "an array"
                                               : "text");
  }

  std::optional<i64> take_count(const std::string& name, double most = INT_MAX) {
    const std::optional<double> number = take<double>(name);
    if (!number) return std::nullopt;
    if (*number != std::floor(*number) || *number < 0 || *number > most)
      fail("the option '{}' must be a whole number from 0 to {}, not {}", name, most, *number);
    return static_cast<i64>(*number);
  }
  int take_count_or(const std::string& name, int otherwise) {
    return static_cast<int>(take_count(name).value_or(otherwise));
  }
  std::optional<i64> take_maxiter() { return take_count("maxiter", 0x1p62); }

  /// Turns the option's text into an enumerator. `names` must be in the order of the enum.
  template <class Enum>
  std::optional<Enum> take_choice(const std::string& name,
                                  std::span<const std::string_view> names) {
    const std::optional<std::string> text = take<std::string>(name);
    if (!text) return std::nullopt;
    const auto found = std::ranges::find(names, *text);
    if (found == names.end())
      fail("the option '{}' must be one of {}, not '{}'", name, fmt::join(names, ", "), *text);
    return static_cast<Enum>(found - names.begin());
  }

  PreconditionerChoice take_preconditioner() {
    const auto name = take_choice<Preconditioner>("preconditioner", solving::preconditioner_names);
    if (name == Preconditioner::block_jacobi)
      return BlockJacobi{take_count_or("block_size", BlockJacobi().block_size)};
    if (name == Preconditioner::chebyshev)
      return Chebyshev{take_count_or("degree", Chebyshev().degree)};
    if (name == Preconditioner::multigrid)
      return Multigrid{take_count_or("block_size", 1), take<Array>("near_null_space")};
    return name ? PreconditionerChoice(*name) : PreconditionerChoice();
  }

  void refuse_rest(std::string_view operation) const {
    if (!left_.values.empty())
      fail("{}: the option '{}' is unknown, or is for another call, method or preconditioner",
           operation, left_.values.begin()->first);
  }

 private:
  sennit_options left_;
};

}  // namespace sennit::c
