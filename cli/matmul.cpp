// `sennit matmul`: multiplies a sparse matrix by a vector or a dense matrix.
#include <cmath>

#include "cli/commands.hpp"
#include "cli/reading.hpp"
#include "core/types.hpp"

namespace sennit::cli {
namespace {

void print_summary(const Array& y) {
  constexpr std::size_t shown = 6;
  const auto values = y.to(Device()).to_vector<std::complex<double>>();
  double norm = 0;
  for (const auto& value : values) norm = std::hypot(norm, std::abs(value));
  std::string first;
  for (std::size_t i = 0; i < std::min(shown, values.size()); ++i) {
    first += fmt::format(" {:.6g}", values[i].real());
    if (is_complex(y.dtype())) first += fmt::format("{:+.6g}j", values[i].imag());
  }
  fmt::print("norm    {:.12g}\nvalues {}{}\n", norm, first, values.size() > shown ? " ..." : "");
}

}  // namespace

void MatmulCommand::run(const Device& device) const {
  SparseMatrix a = read_matrix(matrix).to(device).optimize();
  if (transpose) a = a.T();
  const Array operand = x.empty() ? ones({a.shape(1)}, a.dtype(), device) : load(x).to(device);
  const Array y = matmul(a, operand);
  if (!output.empty()) save(output, y);
  fmt::print("matrix  {} {} with {} entries\nformat  {}\nresult  {} {}, on {}\n",
             to_string(a.dtype()), to_string(a.shape()), a.nnz(), a.describe(),
             to_string(y.dtype()), to_string(y.shape()), to_string(device));
  print_summary(y);
  if (!output.empty()) fmt::print("wrote   {}\n", output);
}

}  // namespace sennit::cli
