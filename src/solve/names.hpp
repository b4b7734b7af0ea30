// The names by which Python, C and the command choose a solver. Each list is in its enum's order.
#pragma once

#include <array>
#include <string_view>

namespace sennit::solving {

inline constexpr auto method_names =
    std::to_array<std::string_view>({"cg", "bicgstab", "gmres", "minres"});
inline constexpr auto preconditioner_names = std::to_array<std::string_view>(
    {"none", "jacobi", "block_jacobi", "chebyshev", "multigrid", "ilu"});
inline constexpr auto which_names = std::to_array<std::string_view>({"SA", "LA"});

}  // namespace sennit::solving
