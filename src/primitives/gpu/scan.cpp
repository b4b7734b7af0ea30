// Planning scans on a GPU.
#include "primitives/gpu/tile_kernels.hpp"
#include "sennit/creation.hpp"

namespace sennit::primitives {
namespace {

// The constants below were the fastest on an H100, for 10^8 elements.

/// The bytes of terms that each thread of a single-pass scan holds.
constexpr i64 scan_bytes_per_thread = 128;
/// The groups of a single-pass scan that share a processor.
constexpr i64 resident_scan_groups = 4;
/// A single-pass scan prefetches its input this far ahead, times the number of processors.
constexpr i64 scan_lead_bytes = 64 * KiB;
constexpr i64 tile_groups_per_processor = 16;

/// What scan_terms.h is specialised on.
struct ScanTerms {
  ScanTerms(gpu::Gpu& gpu, const ScanJob& job)
      : group(gpu),
        in(job.x.dtype()),
        out(job.out.dtype()),
        working(job.working()),
        is_product(job.op == ScanOp::product),
        initial(job.includes_initial()) {}

  bool is_scaled() const { return is_product && kind_of(working) == Kind::real; }
  i64 size() const { return size_of(working) * (is_scaled() ? 2 : 1); }

  gpu::Source source(std::string name) const {
    gpu::Source source = group.source(std::move(name));
    source.append(gpu::conversion_function("from_input", {in, working}))
        .append(gpu::conversion_function("from_int32", {DType::int32, working}))
        .append(gpu::conversion_function("input_from_int32", {DType::int32, in}))
        .append(gpu::conversion_function("to_output", {working, out}))
        .define("IN", gpu::storage_type(in))
        .define("OUT", gpu::storage_type(out))
        .define("BITS", gpu::storage_type(working))
        .define("TERM", gpu::storage_type(raw_type(size())))
        .define("IS_FLOATING", is_floating(working))
        .define("IS_PRODUCT", is_product)
        .define("SCALED", is_scaled())
        .define("INITIAL", initial);
    if (is_floating(working)) {
      source.define("REAL_SIZE", size_of(part_of(working)))
          .define("IS_COMPLEX", is_complex(working))
          .include("gpu/kernels/number.h");
    }
    return source.include("primitives/gpu/scan_terms.h");
  }

  GroupShape group;
  DType in;
  DType out;
  DType working;
  bool is_product;
  bool initial;
};

struct ScanRowsVariant {
  gpu::Source source() const {
    return terms.source("scan_rows")
        .define("RUN", run)
        .define("RUNS", runs)
        .define("RESIDENT", resident_scan_groups)
        .define("ALIGNED", aligned)
        .define("RESTARTS", restarts)
        .include("primitives/gpu/scan_rows.cl");
  }

  ScanTerms terms;
  u8 run;
  u8 runs;
  bool aligned;
  bool restarts;
};

struct ScanTilesVariant {
  gpu::Source source() const {
    return terms.source("scan_tiles")
        .define("RUN", run)
        .define("TOTALS", totals)
        .include("primitives/gpu/scan_tiles.cl");
  }

  ScanTerms terms;
  u8 run;
  bool totals;
};

ScanArguments scan_arguments(const ScanJob& job, i64 tile_rows) {
  ScanArguments arguments{};
  arguments.x_offset = job.x.byte_offset();
  arguments.length = job.out.shape(1);
  arguments.rows = job.out.shape(0) * arguments.length;
  arguments.columns = job.out.shape(2);
  arguments.period = gpu::make_divisor(std::min(arguments.length, 2 * tile_rows));
  return arguments;
}

void scan_in_one_pass(gpu::Gpu& gpu, const ScanJob& job) {
  const i64 lead_bytes = scan_lead_bytes * gpu.limits().processors;
  const ScanTerms terms(gpu, job);
  const i64 run = 16 / std::max(size_of(terms.in), size_of(terms.out));
  const i64 runs = std::max<i64>(1, scan_bytes_per_thread / terms.size() / run);
  const i64 tile = gpu.limits().threads * run * runs;
  const bool aligned = !terms.initial && address_of(job.x) % (run * size_of(terms.in)) == 0;
  ScanArguments arguments = scan_arguments(job, tile);
  arguments.lead = lead_bytes / std::max(size_of(terms.in), size_of(terms.out));
  const i64 tiles = ceil_div(arguments.rows, tile);
  const Array status =
      tiles > 1 ? zeros({(1 + tiles) * terms.size() / 4}, DType::uint64, job.x.device()) : job.out;
  launch_tiles(ScanRowsVariant{terms, static_cast<u8>(run), static_cast<u8>(runs), aligned,
                               job.out.shape(0) > 1},
               tiles, {&job.x}, {&job.out, &status}, arguments);
}

void scan_by_tiles(gpu::Gpu& gpu, const ScanJob& job) {
  const gpu::Limits& limits = gpu.limits();
  const ScanTerms terms(gpu, job);
  const i64 lines = job.out.shape(0);
  const i64 length = job.out.shape(1);
  const i64 columns = job.out.shape(2);

  // This is the longest run for which the kernel's `tile` and `lasts` fit in OpenCL's least shared
  // memory.
  const i64 longest_run = terms.size() == 4 ? 15 : terms.size() == 8 ? 13 : 5;
  // Narrow strips keep more groups busy, but reach less of memory's speed.
  const bool has_few_strips = lines * columns < 4 * 32 * limits.processors;
  const i64 strip_columns = has_few_strips ? 64 / size_of(terms.working) : 32;
  const i64 run = lines * length <= 6 ? 3 : longest_run;
  const i64 useful_slices = std::min<i64>(ceil_div(lines * length, run), limits.threads);
  const i64 widest =
      std::min<i64>(limits.threads, std::max(columns <= 2 * strip_columns ? columns : strip_columns,
                                             limits.threads / useful_slices));
  const i64 strips = ceil_div(columns, widest);
  const i64 width = ceil_div(columns, strips);
  const i64 tile_rows = limits.threads / width * run;

  ScanArguments arguments = scan_arguments(job, tile_rows);
  arguments.width = gpu::make_divisor(width);
  arguments.strips = strips;
  const i64 wanted_spans =
      ceil_div(std::max<i64>(limits.processors, 1) * tile_groups_per_processor, strips);
  // Cutting lines into pieces reads them twice, which pays only if whole lines would leave
  // processors idle.
  const bool cuts = lines * strips < limits.processors || limits.processors == 0;
  arguments.span = round_up(ceil_div(length, ceil_div(wanted_spans, lines * 4)), tile_rows);
  arguments.pieces = cuts ? ceil_div(length, arguments.span) : 1;
  if (arguments.pieces == 1) {
    arguments.span = length * std::max({lines / wanted_spans, tile_rows / length, i64{1}});
  }
  const i64 spans =
      arguments.pieces > 1 ? lines * arguments.pieces : ceil_div(arguments.rows, arguments.span);
  const Array totals =
      empty({arguments.pieces > 1 ? spans * columns : 1}, raw_type(terms.size()), job.x.device());
  for (const bool only_totals : {true, false}) {
    if (only_totals && arguments.pieces == 1) continue;
    launch_tiles(ScanTilesVariant{terms, static_cast<u8>(run), only_totals}, spans * strips,
                 {&job.x}, {&job.out, &totals}, arguments);
  }
}

}  // namespace

void scan_on_gpu(const ScanJob& job) {
  gpu::Gpu& gpu = gpu::gpu_of(job.out);
  gpu.check_float64(
      job.op == ScanOp::sum ? "cumulative_sum" : "cumulative_prod",
      part_of(job.x.dtype()) == DType::float64 || part_of(job.out.dtype()) == DType::float64);
  if (job.out.shape(2) == 1 && allows_single_pass(gpu)) return scan_in_one_pass(gpu, job);
  scan_by_tiles(gpu, job);
}

}  // namespace sennit::primitives
