// `sennit demo`: a short demonstration on each device, whose results are checked against plain
// loops.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/timing.hpp"
#include "cli/workloads.hpp"
#include "core/fail.hpp"

namespace sennit::cli {
namespace {

void report(std::string_view what, bool correct, i64 bytes, double seconds) {
  if (!correct) fail<Error>("demo: the result is wrong: {}", what);
  fmt::print("  {:<62} correct {:>10} {:>8.1f} GB/s\n", what, format_seconds(seconds),
             static_cast<double>(bytes) / seconds / 1e9);
  std::fflush(stdout);
}

void prepare_images(const Device& device) {
  constexpr i64 count = 128;
  constexpr i64 side = 224;
  constexpr i64 padded = 256;
  const Array host = random_array({count, side, side, 3}, DType::uint8);
  const Array frames = host.to(device);
  const Array batch = empty({count, 3, padded, padded}, DType::float16, device);
  const double seconds = seconds_per_call(device, [&] {
    copy(frames.permute({0, 3, 1, 2}), batch, {.scale = 1 / 255.0, .fill = 0});
  });

  const u8* pixels = host.data<u8>();
  const std::vector<float> values = batch.to(Device()).to_vector<float>();
  bool correct = true;
  for (i64 i = 0; i < std::ssize(values); ++i) {
    const i64 x = i % padded;
    const i64 y = i / padded % padded;
    const i64 plane = i / (padded * padded);
    const i64 pixel = ((plane / 3 * side + y) * side + x) * 3 + plane % 3;
    const double expected = x < side && y < side ? pixels[pixel] / 255.0 : 0;
    correct = correct && std::abs(values[i] - expected) <= expected * 0x1p-10;
  }
  report(fmt::format("{} images: permuted, scaled to float16, padded to {}", count, padded),
         correct, frames.nbytes() + batch.nbytes(), seconds);
}

void multiply(const Device& device, const SparseMatrix& host) {
  const SparseMatrix a = in_precision_of(device, host).to(device).optimize();
  const DType type = a.dtype();
  const Array x = random_array({a.shape(1)}, type).to(device);
  const Array y = empty({a.shape(0)}, type, device);
  const double seconds = seconds_per_call(device, [&] { matmul(a, x, y); });

  // Small whole numbers add up exactly in any order, so the result must equal this loop's.
  const Coo entries = host.to_coo();
  const auto values = entries.data.to_vector<double>();
  const auto rows = entries.row.to_vector<i64>();
  const auto columns = entries.col.to_vector<i64>();
  const auto factors = x.to_vector<double>();
  std::vector<double> expected(static_cast<std::size_t>(a.shape(0)));
  for (std::size_t i = 0; i < values.size(); ++i)
    expected[rows[i]] += values[i] * factors[columns[i]];
  report(fmt::format("sparse {} product with {} entries", to_string(type), a.nnz()),
         y.to_vector<double>() == expected, product_bytes(a), seconds);
}

void solve_on_a_grid(const Device& device) {
  constexpr i64 side = 300;
  const SparseMatrix a = in_precision_of(device, grid_laplacian(side)).to(device);
  const Array b = matmul(a, ones({a.shape(1)}, a.dtype(), device));
  Solver solver(a);
  Solution solution = solver.solve(b);
  const auto start = std::chrono::steady_clock::now();
  solution = solver.solve(b);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const auto is_one = [](double x) { return std::abs(x - 1) < 1e-3; };
  // Besides its product, an iteration reads or writes 10 vectors.
  report(fmt::format("Poisson's equation on {0} x {0} points, {1} iterations of CG", side,
                     solution.iterations),
         solution.converged && std::ranges::all_of(solution.x.to_vector<double>(), is_one),
         solution.iterations * (product_bytes(a) + 10 * b.nbytes()), time.count());
}

}  // namespace

void demonstrate(const DeviceChoice& only) {
  const SparseMatrix laplacian = grid_laplacian(1200);
  for (const Device& device : only ? std::vector{*only} : devices()) {
    fmt::print("{} ({})\n", to_string(device), device.description());
    prepare_images(device);
    multiply(device, laplacian);
    solve_on_a_grid(device);
  }
}

}  // namespace sennit::cli
