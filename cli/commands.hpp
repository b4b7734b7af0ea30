// The sennit command. Each subcommand is a function of its options.
#pragma once

#include <optional>
#include <string>

#include "core/function_ref.hpp"
#include "sennit/sennit.hpp"

namespace sennit::cli {

/// Parses the arguments, runs a subcommand and returns the exit status.
int run(int argc, const char* const* argv);

/// Prints why the command has failed.
void report(const std::exception& error);
/// Makes the command fail without a further message.
struct AlreadyReported : std::exception {};

/// The value of --device, if it was given.
using DeviceChoice = std::optional<Device>;

void list_devices(const DeviceChoice& only);

struct InfoCommand {
  std::string file;
  std::string stored_dtype;
  std::optional<std::string> name;

  void run() const;
};

struct CopyCommand {
  std::string input;
  std::string output;
  std::string stored_dtype;
  std::optional<std::string> name;
  std::optional<std::string> index;
  std::optional<std::string> axes;
  std::optional<std::string> shape;
  std::optional<std::string> fill;
  std::string dtype;
  std::string scale = "1";

  void run(const Device& device) const;
};

struct MatmulCommand {
  std::string matrix;
  std::string x;
  std::string output;
  bool transpose = false;

  void run(const Device& device) const;
};

struct SolveCommand {
  std::string matrix;
  std::string b;
  std::string output;
  /// The method and the preconditioner are chosen from the matrix if they are empty.
  std::string method;
  std::string preconditioner;
  SolveOptions options;
  bool json = false;
  bool alone = false;

  /// `device` is a function because a rank knows its default GPU only once it has joined its job.
  void run(FunctionRef<Device()> device) const;
};

struct BenchCommand {
  std::string matrix;
  std::int64_t megabytes = 256;
  bool json = false;

  void run(const Device& device) const;
};

void demonstrate(const DeviceChoice& only);

}  // namespace sennit::cli
