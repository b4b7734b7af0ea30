// The sennit command.
#include "cli/commands.hpp"
#include "cli/workloads.hpp"
#include "support/reference.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

SENNIT_SUITE(Command, device_targets);

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

Outcome sennit(const std::vector<std::string>& arguments) {
  std::vector<const char*> argv{"sennit"};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const int status = cli::run(static_cast<int>(argv.size()), argv.data());
  return {status, ::testing::internal::GetCapturedStdout(),
          ::testing::internal::GetCapturedStderr()};
}

constexpr std::string_view matrix =
    "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 1\n1 3 2\n2 2 4\n";

TEST_P(Command, Copies) {
  const Folder folder;
  const std::string in = folder.path / "in.npy";
  const std::string out = folder.path / "out.npy";
  save(in, arange(0, 12, 1, uint8, Device()).reshape({3, 4}));
  const Outcome outcome =
      sennit({"copy", in, out, "--device", to_string(target()), "--index", "-2:, ::2", "--axes",
              "1,0", "--dtype", "float16", "--scale", "1/2", "--shape", "2,3", "--fill", "-1"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(load(out).dtype(), float16);
  EXPECT_THAT(reals(load(out)), ElementsAre(2, 4, -1, 3, 5, -1));
}

TEST_P(Command, KeepsASparseFileSparse) {
  const Folder folder;
  const std::string header = "%%MatrixMarket matrix coordinate integer general\n";
  const auto copied = [&](const std::string& contents, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"copy", folder.write("in.mtx", header + contents),
                                         folder.path / "out.mtx", "-d", to_string(target())});
    EXPECT_EQ(sennit(arguments).status, 0);
    return folder.read("out.mtx");
  };
  const std::string vast = "3000000 3000000 1\n5 7 9007199254740993\n";
  EXPECT_EQ(copied(vast, {}), header + vast);
  const std::string small = "2 3 2\n1 3 2\n2 2 4\n";
  EXPECT_EQ(copied(small, {"--axes", "1,0", "--scale", "2"}), header + "3 2 2\n3 1 4\n2 2 8\n");
  EXPECT_EQ(copied(small, {"--index", "1:"}), header + "1 3 1\n1 2 4\n");
}

TEST(SolveCommand, SaysWhyAMatrixCannotBeSolved) {
  const Folder folder;
  EXPECT_THAT(sennit({"solve", folder.write("a.mtx", matrix), "--method", "cg", "-d", "cpu"}).err,
              HasSubstr("shape (2, 3), and must be square"));
  const std::string skewed = folder.write(
      "b.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n1 2 5\n2 2 1\n");
  EXPECT_THAT(sennit({"solve", skewed, "--method", "cg", "-d", "cpu"}).err,
              HasSubstr("CG needs a Hermitian matrix; try --method gmres"));
}

TEST(SolveCommand, ChoosesAMethodThatSuitsTheMatrix) {
  const Folder folder;
  const auto report_on = [&](const SparseMatrix& a) {
    save(folder.path / "a.mtx", a);
    const Outcome outcome = sennit({"solve", folder.path / "a.mtx", "-d", "cpu"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, ::testing::ContainsRegex("time .* to set up, and .* to solve"));
    return outcome.out;
  };
  const SparseMatrix grid = cli::grid_laplacian(40);
  EXPECT_THAT(report_on(grid), HasSubstr("method  cg, preconditioner multigrid"));
  EXPECT_THAT(report_on(grid.abs()), HasSubstr("method  cg, preconditioner ilu"));
  EXPECT_THAT(report_on(sparse::vstack({grid, grid})), HasSubstr("method  lsmr"));
}

TEST_P(Command, Multiplies) {
  const Folder folder;
  const std::string a = folder.write("a.mtx", matrix);
  const std::string y = folder.path / "y.npy";
  EXPECT_THAT(sennit({"--device", to_string(target()), "matmul", a, "-o", y}).out,
              HasSubstr("norm    5\n"));
  if (target() == Device()) {
    EXPECT_THAT(sennit({"bench", a, "--size", "1", "-d", "cpu"}).out,
                HasSubstr("matmul, optimised, transposed"));
  }
  EXPECT_EQ(sennit({"matmul", a, y, "-o", y, "--transpose", "-d", to_string(target())}).status, 0);
  EXPECT_THAT(reals(load(y)), ElementsAre(3, 16, 6));
}

TEST_P(Command, Solves) {
  const Folder folder;
  const std::string header = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n";
  const std::string a = folder.write("a.mtx", header + "1 1 4\n2 1 1\n2 2 3\n");
  const std::string x = folder.path / "x.npy";
  const Outcome solved = sennit({"solve", a, "-o", x, "-d", to_string(target())});
  EXPECT_EQ(solved.status, 0) << solved.err;
  EXPECT_THAT(solved.out, HasSubstr("cg, preconditioner jacobi (the matrix is Hermitian"));
  EXPECT_THAT(reals(load(x)), ::testing::Each(::testing::DoubleNear(1, 1e-12)));

  const Outcome cut = sennit({"solve", a, x, "--maxiter", "1", "--json", "-d", "cpu"});
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.out, HasSubstr(R"("converged": false, "status": "iteration_limit")"));
  EXPECT_THAT(cut.err, HasSubstr("raise --maxiter"));
  EXPECT_EQ(sennit({"solve", a, "--maxiter", "09", "--restart", "+08", "-d", "cpu"}).status, 0);
  const std::string indefinite = folder.write("b.mtx", header + "1 1 1\n2 1 9\n2 2 2\n");
  EXPECT_THAT(
      sennit({"solve", indefinite, "-d", "cpu"}).out,
      HasSubstr("minres, preconditioner jacobi (CG found the matrix not positive definite"));
}

TEST_P(Command, DemonstratesAndBenchmarks) {
  EXPECT_THAT(sennit({"demo", "-d", to_string(target())}).out,
              ::testing::ContainsRegex("images.*correct.*\n.*product.*correct.*\n.*CG.*correct"));
  EXPECT_THAT(
      sennit({"bench", "-d", to_string(target()), "--size", "1", "--json"}).out,
      ::testing::ContainsRegex(R"("name": "transpose float32", .*"fraction_of_roof": [0-9.]+\})"));
}

TEST(CommandLine, Describes) {
  const Folder folder;
  EXPECT_THAT(sennit({"--version"}).out, HasSubstr(std::string(version)));
  EXPECT_THAT(sennit({"copy", "--help"}).out, HasSubstr("Examples:"));
  EXPECT_THAT(sennit({"devices"}).out, ::testing::ContainsRegex("cpu .*threads"));
  EXPECT_THAT(sennit({"devices"}).out, ::testing::ContainsRegex("cuda(:0| +not available: .)"));
  EXPECT_THAT(sennit({"info", folder.write("a.mtx", matrix)}).out,
              ::testing::AllOf(HasSubstr("min 1, median 2, mean 1.5, max 2; 0 empty"),
                               HasSubstr("│█ █│\n│ █ │")));
}

TEST(CommandLine, ReportsErrorsOnStandardError) {
  const Folder folder;
  const std::string in = folder.write("a.mtx", matrix);
  const std::string out = folder.path / "out.npy";
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{}, "Usage"},
      {{"copy", in}, "OUT is required"},
      {{"info", "missing.npy"}, "sennit: cannot open missing.npy"},
      {{"info", in, "--device", "tpu"}, "'tpu' is not a device name"},
      {{"matmul", in, "--device", "opencl:99"}, "there is no device 'opencl:99'"},
      {{"matmul", in, in, "-d", "cpu"}, "cannot multiply shape (2, 3) by shape (2, 3)"},
      {{"copy", in, out, "--index", "1:2:3:4"}, "more than start:stop:step"},
      {{"copy", in, out, "--index", "a"}, "--index: 'a' is not a 64-bit integer"},
      {{"copy", in, out, "--dtype", "half"}, "unknown type 'half'"},
      {{"copy", in, out, "--scale", "2,5"}, "--scale: '2,5' is not a number"},
      {{"copy", in, out, "--shape", "9,9"}, "pass fill to pad or crop"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = sennit(arguments);
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_EQ(folder.file_count(), 1);
}

}  // namespace
}  // namespace sennit::testing
