// `sennit bench`: times each operation against the device's memory bandwidth.
#include <cmath>
#include <functional>

#include "cli/commands.hpp"
#include "cli/reading.hpp"
#include "cli/terminal.hpp"
#include "cli/timing.hpp"
#include "cli/workloads.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"

namespace sennit::cli {
namespace {

using enum DType;

/// A prepared operation and the bytes that it must move.
struct Work {
  std::function<void()> call;
  i64 bytes;
};

struct Case {
  std::string name;
  std::function<Work()> prepare;
};

struct Result {
  std::string name;
  double seconds;
  double bytes_per_second;
  double fraction_of_roof;
};

class Cases {
 public:
  Cases(const Device& device, i64 bytes) : device_(device), bytes_(bytes) {}

  std::vector<Case> all() const {
    const i64 side = round_down(static_cast<i64>(std::sqrt(bytes_ / 4)), 64);
    const Dims square{side, side};
    const Dims images{ceil_div(bytes_, i64{224} * 224 * 3 * 2), 224, 224, 3};
    const auto whole = [](const Array& a) { return a; };
    const auto transposed = [](const Array& a) { return a.T(); };
    const auto cropped = [](const Array& a) { return a[{Slice{1, -1}, Slice{1, -1}}]; };
    const auto planar = [](const Array& a) { return a.permute({0, 3, 1, 2}); };
    return {
        copy_case("copy float32", square, float32, float32, whole),
        copy_case("crop float32", square, float32, float32, cropped),
        copy_case("convert float32 to float16", square, float32, float16, whole),
        copy_case("transpose float32", square, float32, float32, transposed),
        copy_case("transpose uint8", {2 * side, 2 * side}, uint8, uint8, transposed),
        copy_case("images to scaled float16 planes", images, uint8, float16, planar, 1 / 255.0),
        {"pad float32 by reflection", [=, this] { return pad_work(square); }},
        {"fused a + 3 b", [=, this] { return expression_work(square, false); }},
        {"fused sum of a + 3 b", [=, this] { return expression_work(square, true); }},
        {"matmul, grid", [this] { return product_work(grid_laplacian(grid_side())); }},
        {"matmul, grid, optimised",
         [this] { return product_work(grid_laplacian(grid_side()).optimize()); }},
        {"matmul, uneven rows", [this] { return product_work(uneven_matrix(bytes_ / 12)); }},
        {"matmul, uneven rows, optimised",
         [this] { return product_work(uneven_matrix(bytes_ / 12).optimize()); }},
        {"matmul, grid, 8 columns",
         [this] { return product_work(grid_laplacian(grid_side() / 2), 8); }},
    };
  }

  std::vector<Case> products_of(const SparseMatrix& plain) const {
    std::vector<Case> cases;
    for (const SparseMatrix& a : {plain, plain.optimize()}) {
      const std::string name = a.is_optimized() ? "matmul, optimised" : "matmul";
      cases.push_back({name, [=, this] { return product_work(a); }});
      cases.push_back({name + ", transposed", [=, this] { return product_work(a.T()); }});
      cases.push_back({name + ", 8 columns", [=, this] { return product_work(a, 8); }});
    }
    return cases;
  }

 private:
  i64 grid_side() const { return static_cast<i64>(std::sqrt(bytes_ / 60)); }

  Case copy_case(const std::string& name, const Dims& shape, DType from, DType to,
                 Array (*view)(const Array&), double scale = 1) const {
    return {name, [=, this] {
              const Array host = random_array(shape, from);
              const Array src = view(host.to(device_));
              const Array out = empty(src.shape(), to, device_);
              const auto call = [=] { copy(src, out, {.scale = scale}); };
              call();
              check(name, out, copy(view(host), {.dtype = to, .scale = scale}));
              return Work{call, src.nbytes() + out.nbytes()};
            }};
  }

  Work pad_work(const Dims& shape) const {
    const Array host = random_array(shape, float32);
    const Array src = host.to(device_);
    const PadOptions options{.mode = PadMode::reflect};
    const Array out = pad(src, {{3, 3}}, options);
    check("pad", out, pad(host, {{3, 3}}, options));
    return {[=] { pad(src, {{3, 3}}, out, options); }, src.nbytes() + out.nbytes()};
  }

  Work expression_work(const Dims& shape, bool summed) const {
    const Array a = random_array(shape, float32).to(device_);
    const Array b = copy(a);
    const Expr value = summed ? sum(a + 3 * b, {.axis = -1}) : a + 3 * b;
    const Array out = value;
    const Array host = a.to(Device());
    check("fused", out, summed ? 4 * sum(host, {.axis = -1}) : 4 * host);
    return {[=] { copy(value, out); }, 2 * a.nbytes() + out.nbytes()};
  }

  Work product_work(const SparseMatrix& host, i64 columns = 1) const {
    const SparseMatrix a = in_precision_of(device_, host).to(device_);
    const Array x = random_array({a.shape(1), columns}, a.dtype()).to(device_);
    const Array y = matmul(a, x);
    return {[=] { matmul(a, x, y); }, product_bytes(a, columns)};
  }

  static void check(std::string_view name, const Array& result, const Array& expected) {
    if (result.view(uint8).to_vector<u8>() != expected.view(uint8).to_vector<u8>()) {
      fail<Error>("bench: '{}' differs from the CPU's result", name);
    }
  }

  Device device_;
  i64 bytes_;
};

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && static_cast<u8>(c) >= ' ';
    json += plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return json + '"';
}

void print_json(const Device& device, double roof, const std::vector<Result>& results) {
  fmt::print("{{\"device\": {}, \"description\": {}, \"roof_gb_per_s\": {:.2f}, \"results\": [",
             json_string(to_string(device)), json_string(device.description()), roof / 1e9);
  for (const Result& result : results) {
    fmt::print(
        "{}\n  {{\"name\": {}, \"seconds\": {:.4g}, \"gb_per_s\": {:.2f}, \"fraction_of_roof\": "
        "{:.3f}}}",
        &result == results.data() ? "" : ",", json_string(result.name), result.seconds,
        result.bytes_per_second / 1e9, result.fraction_of_roof);
  }
  fmt::print("\n]}}\n");
}

void print_table(const Device& device, double roof, const std::vector<Result>& results) {
  fmt::print("{} ({}): the roof is {:.1f} GB/s\n\n{:<34}{:>10}{:>10}{:>9}\n", to_string(device),
             device.description(), roof / 1e9, "operation", "time", "GB/s", "of roof");
  for (const Result& result : results) {
    fmt::print("{:<34}{:>10}{:>10.1f}{:>9.2f}\n", result.name, format_seconds(result.seconds),
               result.bytes_per_second / 1e9, result.fraction_of_roof);
  }
}

}  // namespace

void BenchCommand::run(const Device& device) const {
  std::vector<Result> results;
  std::vector<double> roofs;
  {
    const StatusLine status;
    const Roof roof(device, megabytes * MiB);
    const Cases cases(device, megabytes * MiB);
    const std::vector<Case> all =
        matrix.empty() ? cases.all() : cases.products_of(read_matrix(matrix));
    for (const Case& each : all) {
      status.show(fmt::format("[{}/{}] {}", results.size() + 1, all.size(), each.name));
      const Work work = each.prepare();
      // A shared machine's bandwidth drifts, so the roof is measured again just before each case.
      roofs.push_back(roof.measure());
      const double seconds = seconds_per_call(device, work.call, 0.1);
      const double rate = static_cast<double>(work.bytes) / seconds;
      results.push_back({each.name, seconds, rate, rate / roofs.back()});
    }
  }
  std::ranges::sort(roofs);
  (json ? print_json : print_table)(device, roofs[roofs.size() / 2], results);
}

}  // namespace sennit::cli
