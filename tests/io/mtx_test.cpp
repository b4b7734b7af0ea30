// Reading and writing Matrix Market files.
#include <fstream>
#include <numeric>

#include "io/streams.hpp"
#include "support/matrices.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

namespace fs = std::filesystem;

const std::string real_banner = "%%MatrixMarket matrix coordinate real general\n";

Array read_mtx(const std::string& contents) { return load(Folder().write("a.mtx", contents)); }
Array read_mtx(const std::string& kind, const std::string& body) {
  return read_mtx("%%MatrixMarket matrix " + kind + "\n" + body);
}

TEST(Mtx, ReadsFilesAsPeopleSaveThem) {
  for (const std::string text : {
           "%%MatrixMarket matrix coordinate real general\n% comment\n2 2 2\n1 1 1.5\n2 2 -2\n",
           "%matrixmarket MATRIX Coordinate REAL General\n2 2 2\n1 1 1.5\n2 2 -2",
           "\xEF\xBB\xBF %%MatrixMarket matrix coordinate real general\r\n\r\n2\t2\t2 \r\n1 1 "
           "1.5\r\n\r\n2 2 -2\r\n\r\n",
           "\n%%MatrixMarket matrix coordinate double general\r2 2 2\r2 2 -2 % last\r% between\r1 "
           "1 1.5\r",
           "%%MatrixMarket matrix coordinate real general\n2 2 3\n1.0 1e0 1\n+2 02 -2\n1 1 .5\n",
       }) {
    EXPECT_THAT(reals(read_mtx(text)), ElementsAre(1.5, 0, 0, -2)) << text;
  }
}

TEST(Mtx, ReadsEverySpellingOfANumber) {
  EXPECT_THAT(reals(read_mtx("array real general",
                             "8 1\n-.5\n2.\n+3\n1.5D+02\n-Infinity\n1e-999\n0.25-100\n4.9e-324\n")),
              ElementsAre(-0.5, 2, 3, 150, -HUGE_VAL, 0, 0.25e-100, 4.9e-324));
  EXPECT_EQ(read_mtx("coordinate integer general", "1 1 1\n1 1 9007199254740993\n").item<i64>(),
            9007199254740993);
}

TEST(Mtx, ExpandsSymmetry) {
  EXPECT_THAT(reals(read_mtx("coordinate real symmetric", "2 2 2\n1 1 7\n2 1 3\n")),
              ElementsAre(7, 3, 3, 0));
  EXPECT_THAT(reals(read_mtx("coordinate real skew-symmetric", "2 2 1\n2 1 3\n")),
              ElementsAre(0, -3, 3, 0));
  EXPECT_THAT(reals(read_mtx("coordinate pattern symmetric", "2 2 1\n1 2\n")),
              ElementsAre(0, 1, 1, 0));
  EXPECT_EQ((read_mtx("coordinate complex hermitian", "2 2 1\n2 1 1 2\n")[{0, 1}]
                 .item<std::complex<double>>()),
            std::complex(1., -2.));
  EXPECT_THAT(reals(read_mtx("array integer symmetric", "2 2\n1\n2\n3\n")),
              ElementsAre(1, 2, 2, 3));
  EXPECT_THAT(reals(read_mtx("array real skew-symmetric", "2 2\n5\n")), ElementsAre(0, -5, 5, 0));
  EXPECT_THAT(reals(read_mtx("array real general", "2 2\n1\n2\n3\n4\n")), ElementsAre(1, 3, 2, 4));
}

TEST(Mtx, RefusesWithLineAndCause) {
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "1 1 1\n1 1 2,5\n"),
                 "a.mtx:3: the value '2,5' is not a number; write a decimal point");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "2 2 3\n1 1 1\n2 2 1\n"),
                 "promises 3 entries, but the file ends after 2");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "2 2 1\n1 1 1\n\n2 2 1\n"),
                 "a.mtx:5: the header promises 1 entries");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "2 9 1\n%\n1 10 1\n"),
                 "a.mtx:4: column 10 is outside 1..9");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "1 1 1\n1 1 1 2\n"), "'2' is one more word");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "1 1 1\n1 1 1e310\n"), "too large for float64");
  EXPECT_REFUSED(ValueError, read_mtx("coordinate integer general", "1 1 1\n1 1 1.5\n"),
                 "not a whole number");
  EXPECT_REFUSED(ValueError, read_mtx("coordinate real symmetric", "1 2 0\n"),
                 "cannot have a symmetry");
  EXPECT_REFUSED(ValueError, read_mtx(""), "ends before its banner");
}

TEST(Mtx, RefusesWhatIsPastTheLimitsAtOnce) {
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "9 9 1000000000000000\n"),
                 "more than a file of");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "1000000000000000 9 0\n"),
                 "past the limit of 2147483647");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + "20000000 20000000 0\n"), "use load_sparse");
  EXPECT_REFUSED(ValueError, read_mtx(real_banner + std::string(3 * MiB, '%')),
                 "a.mtx:2: the line is past the limit");

  const Folder folder;
  io::Output endless(folder.path / "a.mtx.gz", true);
  endless.write(real_banner + "1 1 1\n" + std::string(100 * MiB, '\n'));
  endless.commit();
  EXPECT_REFUSED(ValueError, load(folder.path / "a.mtx.gz"),
                 "comments and blanks are past the limit");
}

TEST(Mtx, CountsLinesAcrossBlocks) {
  constexpr int entries = 700'000;
  std::string text = real_banner + "1 1 " + std::to_string(entries + 1) + "\r\n";
  for (int i = 0; i < entries; ++i) text += "1 1 1\r\n";
  EXPECT_EQ(read_mtx(text + "1 1 1").item<int>(), entries + 1);
  EXPECT_REFUSED(ValueError, read_mtx(text + "1 2 1"), "a.mtx:700003: column 2");
}

TEST(Mtx, RoundTrips) {
  const Folder folder;
  Random random(1);
  for (const DType type : {float32, float64, complex128}) {
    const SparseMatrix a =
        csr(random_rows(random, random_lengths(random, 3000), 50, type).data.reshape({-1, 1}));
    save(folder.path / "a.mtx.gz", a.H());
    EXPECT_TRUE(same_bytes(load_sparse(folder.path / "a.mtx.gz", {.dtype = type}).to_dense(),
                           a.H().to_dense()));
  }
  for (const DType type : {int64, uint64}) {
    const Array dense = random_bytes(random, 48).view(type).reshape({2, 3});
    save(folder.path / "a.mtx", dense);
    EXPECT_TRUE(same_bytes(copy(load(folder.path / "a.mtx")), dense));
  }
}

/// The sum of the real parts in a well-formed general file, by the plainest means.
double plain_sum(const fs::path& path, const std::string& banner) {
  std::ifstream file(path, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  const auto has = [&](const char* word) {
    return ::testing::Value(banner, ::testing::ContainsRegex(word));
  };
  double sum = 0;
  bool sized = false;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const std::vector<double> numbers(std::istream_iterator<double>(words), {});
    if (numbers.empty() || !std::exchange(sized, true)) continue;
    sum += has("pattern") ? 1 : numbers[numbers.size() - (has("complex") ? 2 : 1)];
  }
  return sum;
}

void check_sample(const fs::path& path, const std::string& verdict, const std::string& banner) {
  const std::string name = path.filename();
  const bool beyond_us =
      name.ends_with(".bz2") || name.starts_with("long") ||
      (name.starts_with("overflow") && !name.ends_with("int8.mtx") && !name.ends_with("int32.mtx"));
  if (verdict == "reject" || beyond_us) {
    EXPECT_THAT([&] { load(path); }, ::testing::ThrowsMessage<ValueError>(
                                         ::testing::ContainsRegex(name + ":[0-9]+: .")));
    return;
  }
  const Array dense = load(path);
  EXPECT_EQ(reals(real(load_sparse(path).to_dense())), reals(real(dense)));
  const fs::path expanded = path.parent_path() / (path.stem().string() + "_general.mtx");
  if (fs::exists(expanded)) {
    EXPECT_EQ(dense.to_vector<std::complex<double>>(),
              load(expanded).to_vector<std::complex<double>>());
  } else if (banner.ends_with("eneral") && name.ends_with(".mtx")) {
    const std::vector<double> values = reals(real(dense));
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), plain_sum(path, banner), 1e-9);
  }
}

TEST(Mtx, ReadsOrRefusesEverySampleFile) {
  const auto data = test_data();
  if (!data) GTEST_SKIP() << "SENNIT_TEST_DATA is not set";
  std::ifstream manifest(*data / "mtx_format" / "MANIFEST.tsv");
  int count = 0;
  std::string line;
  for (std::getline(manifest, line); std::getline(manifest, line); ++count) {
    std::istringstream fields(line);
    std::array<std::string, 3> field;
    for (std::string& each : field) std::getline(fields, each, '\t');
    SCOPED_TRACE(field[0]);
    check_sample(*data / "mtx_format" / field[0], field[1], field[2]);
  }
  EXPECT_GT(count, 100);
}

}  // namespace
}  // namespace sennit::testing
