// Reading and writing .npy files.
#include <sys/resource.h>

#include <csignal>

#include "support/reference.hpp"
#include "support/targets.hpp"

namespace sennit::testing {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& payload, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + payload;
}

std::string header(const std::string& descr, const std::string& shape,
                   const std::string& fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

Array read_npy(const std::string& contents, const LoadOptions& options = {}) {
  return load(Folder().write("a.npy", contents), options);
}

TEST(Npy, RoundTripsEveryType) {
  const Folder folder;
  Random random(1);
  for (const DType type : all_types) {
    for (const std::string name : {"a.npy", "a.npy.gz"}) {
      const Array a = random_bytes(random, 24 * size_of(type)).view(type).reshape({2, 3, 4}).T();
      save(folder.path / name, a);
      EXPECT_TRUE(same_bytes(load(folder.path / name), copy(a)));
    }
  }
  for (const Dims& shape : {Dims{}, Dims{0, 3}}) {
    save(folder.path / "a.npy", ones(shape, bfloat16, Device()));
    EXPECT_EQ(load(folder.path / "a.npy").shape(), shape);
  }
  EXPECT_THAT(folder.read("a.npy"), HasSubstr("'descr': [('bfloat16', '<u2')]"));
  EXPECT_EQ(folder.read("a.npy").size() % 64, 0);
}

TEST(Npy, ReadsEveryVersionByteOrderAndLayout) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(reals(read_npy(npy(header("'>f4'", "(1,)"), "\x3F\x80\0\0"s, version))),
                ElementsAre(1));
  }
  EXPECT_THAT(
      reals(read_npy(npy(header("'>c8'", "(1,)"), "\x3F\x80\0\0\x40\0\0\0"s)).view(float32)),
      ElementsAre(1, 2));
  EXPECT_THAT(reals(read_npy(npy(header("'|u1'", "(2, 3)", "True"), "\0\1\2\3\4\5"s))),
              ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(reals(read_npy(npy(R"({"shape":(1L,),"fortran_order":False,"descr":"i1"})", "\xFF"))),
              ElementsAre(-1));
}

TEST(Npy, AsksForTheTypeOfBareBytes) {
  const std::string file = npy(header("'<V2'", "(1,)"), "\x80\x3F");
  EXPECT_REFUSED(ValueError, read_npy(file), "pass their type, such as bfloat16, to load");
  EXPECT_THAT(reals(read_npy(file, {.dtype = bfloat16})), ElementsAre(1));
}

TEST(Npy, RefusesBadFilesByCause) {
  EXPECT_REFUSED(ValueError, read_npy(npy(header("'<f4'", "(2,)"), "1234567")),
                 "in 8 bytes, but only 7 follow");
  EXPECT_REFUSED(ValueError, read_npy(npy(header("'<f4'", "(1000000000000000,)"), "")),
                 "more than a file of");
  EXPECT_REFUSED(ValueError, read_npy(npy(header("'<f4'", "(4294967296, 4294967296)"), "")),
                 "past the limit");
  EXPECT_REFUSED(ValueError, read_npy(npy(header("'<f4'", "(-1,)"), "")), "a length");
  EXPECT_REFUSED(ValueError, read_npy(npy(header("'|O'", "(1,)"), "")),
                 "a.npy: the array holds pickled Python objects");
  EXPECT_REFUSED(ValueError, read_npy(npy(header("[('x', '<f4')]", "(1,)"), "")), "records");
  EXPECT_REFUSED(ValueError, read_npy(npy("{'descr': '<f4'}", "")), "needs the keys");
  EXPECT_REFUSED(ValueError, read_npy(npy(header("'<f4'", "()"), "", 4)), "version 4");
  EXPECT_REFUSED(FileError, load("missing.npy"), "cannot open missing.npy: No such file");
  EXPECT_REFUSED(FileError, load(Folder().path), "Is a directory");
}

TEST(Npy, SurvivesAnyTruncationOrDamagedByte) {
  const Folder folder;
  for (const std::string name : {"a.npy", "a.npy.gz"}) {
    save(folder.path / name, ones({2, 3}, bfloat16, Device()));
    const std::string whole = folder.read(name);
    for (std::size_t i = 0; i < whole.size(); ++i) {
      EXPECT_THROW(read_npy(whole.substr(0, i)), ValueError) << name << " cut at " << i;
      std::string damaged = whole;
      damaged[i] ^= 0x55;
      try {
        EXPECT_EQ(read_npy(damaged).shape(), (Dims{2, 3}));
      } catch (const ValueError& error) {
        EXPECT_THAT(error.what(), HasSubstr("a.npy"));
      }
    }
  }
}

TEST(Save, LeavesTheOldFileWholeWhenItFails) {
  const Folder folder;
  const auto path = folder.write("a.npy", "old");
  rlimit previous{};
  ::getrlimit(RLIMIT_FSIZE, &previous);
  const rlimit small{1000, previous.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(save(path, ones({1000}, float64, Device())), FileError);
  ::setrlimit(RLIMIT_FSIZE, &previous);
  EXPECT_REFUSED(ValueError, save(folder.path / "a.mtx", ones({1, 1, 1}, int8, Device())),
                 "vectors and matrices");
  EXPECT_REFUSED(ValueError, save(folder.path / "a.txt", Array()), "must end in .npy or .mtx");
  EXPECT_EQ(folder.read("a.npy"), "old");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST(Save, WritesThroughALink) {
  const Folder folder;
  std::filesystem::create_symlink(folder.write("real.npy", "old"), folder.path / "link.npy");
  save(folder.path / "link.npy", asarray({7}));
  EXPECT_EQ(load(folder.path / "real.npy").item<int>(), 7);
}

}  // namespace
}  // namespace sennit::testing
