#include "io/npz.hpp"

#include <fmt/ranges.h>
#include <zip.h>

#include "io/text.hpp"

namespace sennit::io {
namespace {

constexpr std::string_view member_suffix = ".npy";
/// This is zlib's default level. libzip's default is several times slower.
constexpr u32 deflate_level = 6;

/// Throws a FileError for a failure of the system, and a ValueError for a faulty archive.
[[noreturn]] void fail_zip(std::string_view action, const std::string& name, zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) fail<MemoryError>("{}: out of memory", name);
  errno = zip_error_code_system(error);
  // A damaged offset makes a seek fail with EINVAL.
  if (zip_error_system_type(error) == ZIP_ET_SYS && errno != 0 && errno != EINVAL)
    fail_file(action, name);
  fail("{}: cannot {} the zip archive: {}", name, action, zip_error_strerror(error));
}

zip* open_archive(std::string_view action, const std::filesystem::path& path, int flags) {
  int code = 0;
  zip* const archive = zip_open(path.c_str(), flags, &code);
  if (archive != nullptr) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> release(&error, zip_error_fini);
  fail_zip(action, path.string(), &error);
}

class MemberInput final : public Input {
 public:
  MemberInput(zip* archive, u64 index, const std::string& path, const std::string& member)
      : Input(fmt::format("{}, array {}", path, io::quoted(member))), file_(nullptr, zip_fclose) {
    zip_stat_t record;
    if (zip_stat_index(archive, index, 0, &record) != 0)
      fail_zip("read", name(), zip_get_error(archive));
    if (record.comp_method != ZIP_CM_STORE && record.comp_method != ZIP_CM_DEFLATE)
      refuse("only members that are stored or deflated are read, as NumPy writes them");
    const auto packed = std::min<u64>(record.comp_size, std::filesystem::file_size(path));
    const double ratio = record.comp_method == ZIP_CM_STORE ? 1 : best_deflate_ratio;
    left_ = static_cast<double>(record.size);
    if (left_ > static_cast<double>(packed) * ratio)
      refuse("the archive promises {} bytes, more than its {} can hold", record.size, packed);
    file_.reset(zip_fopen_index(archive, index, 0));
    if (!file_) fail_zip("read", name(), zip_get_error(archive));
  }

  i64 read(std::span<char> buffer) override {
    std::size_t done = 0;
    while (done < buffer.size()) {
      const i64 got = zip_fread(file_.get(), buffer.data() + done, buffer.size() - done);
      if (got < 0) fail_zip("read", name(), zip_file_get_error(file_.get()));
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    left_ -= static_cast<double>(done);
    return static_cast<i64>(done);
  }

  // libzip verifies the checksum only when a read reaches the end.
  void finish() override {
    std::array<char, 1> more{};
    if (read(more) > 0) refuse("it holds more than its header promises");
  }

 private:
  void check_can_hold(std::string_view promise, double bytes) const override {
    if (bytes != left_) refuse("the header promises {}, but {:.0f} follow", promise, left_);
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  double left_ = 0;
};

/// The archive reads the file's bytes only when it is closed, so `file` must live until then.
bool add_member(zip* archive, const std::string& name, const NpyFile& file, bool compressed) {
  std::vector<zip_buffer_fragment_t> fragments;
  for (const std::string_view part : file.parts())
    fragments.push_back({reinterpret_cast<u8*>(const_cast<char*>(part.data())), part.size()});
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
  if (source == nullptr) return false;
  const i64 index = zip_file_add(archive, (name + std::string(member_suffix)).c_str(), source, 0);
  if (index < 0) zip_source_free(source);
  return index >= 0 &&
         zip_set_file_compression(archive, index, compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                  compressed ? deflate_level : 0) == 0;
}

}  // namespace

NpzReader::NpzReader(const std::filesystem::path& path)
    : path_(path.string()), archive_(open_archive("read", path, ZIP_RDONLY), zip_discard) {
  for (i64 index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* given = zip_get_name(archive_.get(), index, 0);
    if (given == nullptr) fail_zip("read", path_, zip_get_error(archive_.get()));
    const std::string_view name = given;
    // macOS adds a folder of attributes, under the files' own names, to the archives that it makes.
    if (name.ends_with(member_suffix) && !name.starts_with("__MACOSX/"))
      members_[std::string(name.substr(0, name.size() - member_suffix.size()))] = index;
  }
}

std::vector<std::string> NpzReader::names() const {
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const auto& [name, index] : members_) names.push_back(name);
  return names;
}

std::unique_ptr<Input> NpzReader::open(const std::string& name) const {
  if (!has(name)) fail("{}: there is no array {}, only {}", path_, io::quoted(name), list_names());
  return std::make_unique<MemberInput>(archive_.get(), members_.at(name), path_, name);
}

std::string NpzReader::list_names() const {
  constexpr std::size_t most_listed = 20;
  std::vector<std::string> listed = names();
  if (listed.size() > most_listed) listed.resize(most_listed);
  for (std::string& name : listed) name = io::quoted(name);
  return fmt::format("[{}{}]", fmt::join(listed, ", "),
                     members_.size() > most_listed ? ", ..." : "");
}

void write_npz(const std::filesystem::path& path, const std::map<std::string, NpyFile>& arrays,
               bool compressed) {
  AtomicFile file(path);
  file.write_by_name([&](const std::filesystem::path& temporary) {
    std::unique_ptr<zip, void (*)(zip*)> archive(
        open_archive("write", temporary, ZIP_CREATE | ZIP_TRUNCATE), zip_discard);
    const auto check = [&](bool succeeded) {
      if (!succeeded) fail_zip("write", path.string(), zip_get_error(archive.get()));
    };
    for (const auto& [name, array] : arrays)
      check(add_member(archive.get(), name, array, compressed));
    check(zip_close(archive.get()) == 0);
    std::ignore = archive.release();
  });
  file.sync();
  file.commit();
}

}  // namespace sennit::io
