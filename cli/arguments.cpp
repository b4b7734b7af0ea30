// The command line. Only this file knows the parser.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.hpp"
#include "core/atomic_file.hpp"
#include "solve/names.hpp"

namespace sennit::cli {
namespace {

CLI::IsMember is_one_of(std::span<const std::string_view> names,
                        std::vector<std::string> more = {}) {
  more.insert(more.begin(), names.begin(), names.end());
  return CLI::IsMember(std::move(more));
}

/// An integer option. Leading zeros are dropped, since the parser would take them for octal.
template <class Integer>
CLI::Option* add_count(CLI::App& command, const char* name, Integer& value, const char* help) {
  const auto without_zeros = [](std::string& text) {
    const std::size_t first = text.find_first_not_of(" \t+-");
    while (first < text.size() - 1 && text[first] == '0') text.erase(first, 1);
    return std::string();
  };
  return command.add_option(name, value, help)->transform(CLI::Validator(without_zeros, ""));
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("sennit {}", version));
    app_.footer("Run 'sennit COMMAND --help' for a command's options and examples.");
    app_.require_subcommand(0, 1);
    add_device_option(app_);
    add("devices", "List the devices, and say why a back end is missing", "  sennit devices",
        [&] { list_devices(choice()); });
    add_info();
    add_copy();
    add_matmul();
    add_solve();
    add_bench();
    add("demo", "Run and check a short demonstration on every device", "  sennit demo --device cpu",
        [&] { demonstrate(choice()); });
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : usage_status;
    }
    if (!app_.get_subcommands().empty()) return 0;
    std::cerr << app_.help();
    return usage_status;
  }

 private:
  static constexpr int usage_status = 2;

  DeviceChoice choice() const { return device_ ? DeviceChoice(device(*device_)) : std::nullopt; }
  Device chosen() const { return device_ ? device(*device_) : default_device(); }

  void add_device_option(CLI::App& command) {
    command.add_option("-d,--device", device_,
                       "cpu, cuda:0, opencl:1, ...; by default the first GPU");
  }

  CLI::App& add(const std::string& name, const std::string& purpose, const std::string& examples,
                std::function<void()> action) {
    CLI::App& command = *app_.add_subcommand(name, purpose);
    command.footer("Examples:\n" + examples)->callback(std::move(action));
    add_device_option(command);
    return command;
  }

  static void add_stored_type(CLI::App& command, std::string& value) {
    command.add_option("--input-dtype", value,
                       "Load as this type; needed for NumPy's own bfloat16 and float8 files");
  }

  void add_info() {
    CLI::App& command = add("info", "Describe a .npy, .npz or Matrix Market file",
                            "  sennit info frames.npy\n  sennit info bcsstk25.mtx.gz", [&] {
                              choice();
                              info_.run();
                            });
    command.add_option("FILE", info_.file, "The file, plain or gzipped")->required();
    add_stored_type(command, info_.stored_dtype);
    command.add_option("--name", info_.name, "Which array of a .npz archive to read");
  }

  void add_copy() {
    CLI::App& command =
        add("copy", "Slice, permute, convert, scale and pad an array, in that order",
            "  sennit copy in.npy out.npy --index '1:-1,::2'\n"
            "  sennit copy hwc.npy chw.npy --axes 2,0,1 --dtype float16 --scale 1/255\n"
            "  sennit copy small.npy padded.npy --shape 256,256 --fill 0",
            [&] { copy_.run(chosen()); });
    command.add_option("IN", copy_.input, "The file to read")->required();
    command.add_option("OUT", copy_.output, "The .npy, .npz or .mtx file to write")->required();
    command.add_option("--index", copy_.index, "A NumPy basic index, such as '1:-1,::2,...,0'");
    command.add_option("--axes", copy_.axes, "The new order of the axes, such as 2,0,1");
    command.add_option("--dtype", copy_.dtype, "The output's type, such as float16");
    command.add_option("--scale", copy_.scale, "A factor, such as 0.5 or 1/255");
    auto* shape = command.add_option("--shape", copy_.shape, "The output's shape, to broadcast to");
    command
        .add_option("--fill", copy_.fill, "Crop, and pad with this value, instead of broadcasting")
        ->needs(shape);
    add_stored_type(command, copy_.stored_dtype);
    command.add_option("--name", copy_.name, "Which array of a .npz archive to read");
  }

  void add_matmul() {
    CLI::App& command =
        add("matmul", "Multiply a sparse matrix by a vector or a dense matrix",
            "  sennit matmul a.mtx.gz\n  sennit matmul a.mtx x.npy -o y.npy --transpose",
            [&] { matmul_.run(chosen()); });
    command.add_option("A", matmul_.matrix, "The matrix's file")->required();
    command.add_option("X", matmul_.x, "The operand's file; by default a vector of ones");
    command.add_option("-o,--output", matmul_.output, "The .npy, .npz or .mtx file to write");
    command.add_flag("--transpose", matmul_.transpose, "Multiply by the transpose of A");
  }

  void add_solve() {
    CLI::App& command = add(
        "solve", "Solve A x = b iteratively, or a rectangular system by least squares",
        "  sennit solve a.mtx.gz\n  sennit solve a.mtx b.npy -o x.npy --method gmres --rtol 1e-10\n"
        "  mpirun -n 4 sennit solve a.mtx -o x.npy",
        [&] { solve_.run([&] { return chosen(); }); });
    SolveOptions& options = solve_.options;
    command.add_option("A", solve_.matrix, "The matrix's file")->required();
    command.add_option("B", solve_.b, "The right-hand side's file; by default A times ones");
    command.add_option("-o,--output", solve_.output, "The .npy, .npz or .mtx file to write x to");
    command.add_option("--method", solve_.method, "By default chosen from the matrix")
        ->check(is_one_of(solving::method_names, {"lsmr"}));
    command
        .add_option("--preconditioner", solve_.preconditioner,
                    "By default chosen from the matrix; with --method, jacobi")
        ->check(is_one_of(solving::preconditioner_names));
    command.add_option("--rtol", options.rtol,
                       "The residual to reach, relative to b; by default 1e-8");
    command.add_option("--atol", options.atol, "An absolute residual that is enough too");
    add_count(command, "--maxiter", options.maxiter, "By default ten for each unknown");
    add_count(command, "--restart", options.restart, "GMRES's iterations in a cycle")
        ->capture_default_str();
    add_count(command, "--block-size", options.block_size, "For block_jacobi")
        ->capture_default_str();
    add_count(command, "--degree", options.degree, "For chebyshev")->capture_default_str();
    command.add_flag("--json", solve_.json, "Print the result as JSON");
    command.add_flag("--alone", solve_.alone,
                     "Solve in this process, even if it is part of an MPI job");
  }

  void add_bench() {
    CLI::App& command =
        add("bench", "Time each operation against the device's memory bandwidth",
            "  sennit bench\n  sennit bench --device cpu --json\n  sennit bench a.mtx.gz",
            [&] { bench_.run(chosen()); });
    command.add_option("A", bench_.matrix, "A matrix's file: time its products instead");
    add_count(command, "--size", bench_.megabytes, "The arrays' size in MiB")
        ->check(CLI::Range(1, 16384))
        ->capture_default_str();
    command.add_flag("--json", bench_.json, "Print the results as JSON");
  }

  CLI::App app_{"Strided copies, sparse products and solvers on CUDA, OpenCL and the CPU",
                "sennit"};
  std::optional<std::string> device_;
  InfoCommand info_;
  CopyCommand copy_;
  MatmulCommand matmul_;
  SolveCommand solve_;
  BenchCommand bench_;
};

}  // namespace

void report(const std::exception& error) {
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  std::fprintf(stderr, "sennit: %s\n", lacks_memory ? "out of memory" : error.what());
}

int run(int argc, const char* const* argv) {
  // With these signals ignored, a closed pipe or a file size limit shows up as a failed write,
  // which is reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = CommandLine().run(argc, argv);
    if (std::fflush(stdout) != 0) fail_file("write", "standard output");
    return status;
  } catch (const AlreadyReported&) {
    return 1;
  } catch (const std::exception& error) {
    report(error);
    return 1;
  }
}

}  // namespace sennit::cli
