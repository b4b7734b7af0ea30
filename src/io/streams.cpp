#include "io/streams.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "sennit/device.hpp"

namespace sennit::io {
namespace {

// zlib counts bytes in 32 bits, so it is given at most this many at a time.
constexpr std::size_t most_at_once = GiB;

}  // namespace

FileInput::FileInput(const std::filesystem::path& path, Progress progress)
    : Input(path.string()),
      progress_(std::move(progress)),
      file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) fail_file("open", path);
  gzbuffer(file_.get(), 128 * KiB);
}

void FileInput::check_status() const {
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_file("read", name());
  if (status == Z_MEM_ERROR) fail<MemoryError>("{}: out of memory", name());
  if (status == Z_BUF_ERROR) refuse("the gzip data ends too soon");
  if (status != Z_OK) refuse("the gzip data is damaged");
}

i64 FileInput::read(std::span<char> buffer) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const auto wanted = static_cast<unsigned>(std::min(buffer.size() - done, most_at_once));
    const int got = gzread(file_.get(), buffer.data() + done, wanted);
    check_status();
    if (got <= 0) break;
    done += static_cast<std::size_t>(got);
    if (progress_) progress_(gzoffset(file_.get()));
  }
  return static_cast<i64>(done);
}

int FileInput::peek() {
  const int byte = gzgetc(file_.get());
  check_status();
  return byte < 0 ? byte : gzungetc(byte, file_.get());
}

void FileInput::check_can_hold(std::string_view promise, double bytes) const {
  std::error_code not_a_file;
  const auto size = static_cast<double>(std::filesystem::file_size(name(), not_a_file));
  if (bytes > size * (gzdirect(file_.get()) != 0 ? 1 : best_deflate_ratio)) {
    refuse("the header promises {}, more than a file of {} bytes can hold", promise, size);
  }
}

void Input::check_promise(std::string_view promise, double file_bytes, double memory_bytes) const {
  check_can_hold(promise, file_bytes);
  if (const auto memory = static_cast<double>(Device().memory()); memory_bytes > memory) {
    refuse(
        "the header promises {}; that needs {:.3g} GiB of memory, past the limit of this "
        "computer's {:.3g} GiB",
        promise, memory_bytes / GiB, memory / GiB);
  }
}

Output::Output(const std::filesystem::path& path, bool gzipped) : file_(path) {
  if (!gzipped) return;
  constexpr int window_with_gzip_header = 15 + 16;
  deflater_ = std::make_unique<z_stream>();
  if (deflateInit2(deflater_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_with_gzip_header, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    fail<MemoryError>("{}: out of memory", path.string());
  }
}

Output::~Output() {
  if (deflater_) deflateEnd(deflater_.get());
}

void Output::compress(std::string_view bytes, int flush) {
  std::string block(256 * KiB, '\0');
  deflater_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  deflater_->avail_in = static_cast<uInt>(bytes.size());
  do {
    deflater_->next_out = reinterpret_cast<Bytef*>(block.data());
    deflater_->avail_out = static_cast<uInt>(block.size());
    deflate(deflater_.get(), flush);
    file_.write({block.data(), block.size() - deflater_->avail_out});
  } while (deflater_->avail_out == 0);
}

void Output::write(std::string_view bytes) {
  if (!deflater_) return file_.write(bytes);
  for (std::size_t done = 0; done < bytes.size(); done += most_at_once) {
    compress(bytes.substr(done, most_at_once), Z_NO_FLUSH);
  }
}

void Output::commit() {
  if (deflater_) compress({}, Z_FINISH);
  file_.sync();
  file_.commit();
}

}  // namespace sennit::io
