// Reading a Matrix Market file's entries. Each block of text is cut into slices, which the threads
// parse at once and which are then appended in order.
#include <algorithm>
#include <limits>
#include <utility>

#include "core/storage.hpp"
#include "cpu/threads.hpp"
#include "io/mtx.hpp"
#include "io/mtx_header.hpp"
#include "sennit/creation.hpp"

namespace sennit::io {
namespace {

constexpr i64 slice_bytes = 256 * KiB;
// These limit a file's text, since a small gzip file can expand to any amount of comments and
// blanks.
constexpr i64 spare_text = 64 * MiB;
constexpr i64 text_per_entry = 512;

/// Hands out a file's text, and counts its lines and bytes.
class Text {
 public:
  explicit Text(Input& input) : input_(input), blocks_(input) {}

  /// Returns the rest of the last block, or else a new block. `entries` is the number of entries
  /// read so far, which sets the limit on the amount of text.
  std::string_view next(i64 bytes, i64 entries) {
    if (!unread_.empty()) return std::exchange(unread_, {});
    if (total_ > spare_text + entries * text_per_entry) {
      refuse(0,
             fmt::format("comments and blanks are past the limit of {} MiB and {} bytes an entry",
                         spare_text / MiB, text_per_entry));
    }
    std::string_view block = blocks_.next(bytes, line_);
    if (total_ == 0 && block.starts_with("\xEF\xBB\xBF")) block.remove_prefix(3);
    total_ += std::ssize(block);
    return block;
  }

  /// Runs `parse` on the next line that `find` stops at.
  void parse_line(bool (Words::*find)(), std::string_view what, FunctionRef<void(Words&)> parse) {
    for (;;) {
      const std::string_view block = next(64 * KiB, 0);
      if (block.empty()) refuse(0, fmt::format("the file ends before its {}", what));
      Words words(block);
      const bool found = (words.*find)();
      try {
        if (found) parse(words);
      } catch (const LineError& error) {
        refuse(words.lines_passed(), error.cause);
      }
      pass(words.lines_passed());
      unread_ = words.rest();
      if (found) return;
    }
  }

  void pass(i64 lines) { line_ += lines; }

  [[noreturn]] void refuse(i64 lines_on, std::string_view cause) const {
    fail("{}:{}: {}", input_.name(), line_ + lines_on, cause);
  }

 private:
  Input& input_;
  BlockReader blocks_;
  std::string_view unread_;
  i64 line_ = 1;
  i64 total_ = 0;
};

template <class T>
T mirrored(T value, Symmetry symmetry) {
  if (symmetry == Symmetry::skew) return T{} - value;
  if constexpr (is_complex(dtype_of<T>())) {
    if (symmetry == Symmetry::hermitian) return std::conj(value);
  }
  return value;
}

template <class T>
struct TextSlice {
  std::string_view text;
  std::vector<i32> rows;
  std::vector<i32> columns;
  std::vector<T> values;
  /// How many lines of data, and how many lines in all, came before the slice's end or its error.
  i64 entries = 0;
  i64 lines = 0;
  std::optional<LineError> error;

  void parse(const MtxHeader& header) {
    rows.clear();
    columns.clear();
    values.clear();
    Words words(text);
    try {
      for (entries = 0; words.find_data(); ++entries, words.finish_line())
        parse_entry(words, header);
    } catch (const LineError& caught) {
      error = caught;
    }
    lines = words.lines_passed();
  }

  /// How many of the slice's lines come before its entry number `entry`.
  i64 lines_before(i64 entry) const {
    Words words(text);
    for (; words.find_data() && entry > 0; --entry) words.skip_line();
    return words.lines_passed();
  }

 private:
  static i32 read_index(Words& words, std::string_view what, i64 limit) {
    const i64 index = words.number<i64>(what);
    if (index < 1 || index > limit)
      throw LineError{fmt::format("{} {} is outside 1..{}", what, index, limit)};
    return static_cast<i32>(index - 1);
  }

  static T read_value(Words& words, const MtxHeader& header) {
    if constexpr (is_complex(dtype_of<T>())) {
      return {words.number<double>("real part"), words.number<double>("imaginary part")};
    } else {
      const T value = header.field == Field::pattern ? 1 : words.number<T>("value");
      if (std::is_integral_v<T> && header.symmetry == Symmetry::skew &&
          value == std::numeric_limits<T>::lowest()) {
        throw LineError{"the value's negative is outside int64"};
      }
      return value;
    }
  }

  void parse_entry(Words& words, const MtxHeader& header) {
    if (header.is_dense) return values.push_back(read_value(words, header));
    const i32 row = read_index(words, "row", header.rows);
    const i32 column = header.is_vector ? 0 : read_index(words, "column", header.columns);
    const T value = read_value(words, header);
    add(row, column, value);
    if (header.symmetry != Symmetry::general && row != column) {
      add(column, row, mirrored(value, header.symmetry));
    }
  }

  void add(i32 row, i32 column, T value) {
    rows.push_back(row);
    columns.push_back(column);
    values.push_back(value);
  }
};

template <class T>
void cut_into_slices(std::string_view block, std::vector<TextSlice<T>>& slices) {
  for (TextSlice<T>& slice : slices) {
    const bool last = &slice == &slices.back();
    const std::size_t end = last ? std::string_view::npos : block.find('\n', slice_bytes);
    slice.text = block.substr(0, end == std::string_view::npos ? end : end + 1);
    block.remove_prefix(slice.text.size());
  }
}

/// Gives `take` the parsed slices of each block, and the number of entries before them.
template <class T>
void parse_blocks(Text& text, const MtxHeader& header,
                  FunctionRef<void(std::span<const TextSlice<T>>, i64)> take) {
  std::vector<TextSlice<T>> slices(static_cast<std::size_t>(std::min(4 * cpu::thread_count(), 64)));
  i64 entries = 0;
  for (std::string_view block;
       !(block = text.next(std::ssize(slices) * slice_bytes, entries)).empty();) {
    cut_into_slices(block, slices);
    cpu::parallel_for(std::ssize(slices), [&](i64 i) { slices[i].parse(header); });
    const i64 before = entries;
    for (const TextSlice<T>& slice : slices) {
      if (slice.error) text.refuse(slice.lines, slice.error->cause);
      if (entries + slice.entries > header.entries) {
        text.refuse(slice.lines_before(header.entries - entries),
                    fmt::format("the header promises {} entries, but this is entry {}",
                                header.entries, header.entries + 1));
      }
      entries += slice.entries;
      text.pass(slice.lines);
    }
    take(slices, before);
  }
  if (entries < header.entries) {
    text.refuse(-1, fmt::format("the header promises {} entries, but the file ends after {}",
                                header.entries, entries));
  }
}

template <class T>
Coo read_entries(Text& text, const MtxHeader& header) {
  const i64 room =
      header.is_dense || header.symmetry == Symmetry::general ? header.entries : 2 * header.entries;
  const Dims index_shape{header.is_dense ? 0 : room};
  const Coo all{empty({room}, dtype_of<T>(), Device()), empty(index_shape, DType::int32, Device()),
                empty(index_shape, DType::int32, Device())};
  i64 stored = 0;
  parse_blocks<T>(text, header, [&](std::span<const TextSlice<T>> slices, i64 /*before*/) {
    std::vector<i64> starts;
    for (const TextSlice<T>& slice : slices)
      starts.push_back(std::exchange(stored, stored + std::ssize(slice.values)));
    cpu::parallel_for(std::ssize(slices), [&](i64 i) {
      std::ranges::copy(slices[i].values, all.data.data<T>() + starts[i]);
      if (header.is_dense) return;
      std::ranges::copy(slices[i].rows, all.row.data<i32>() + starts[i]);
      std::ranges::copy(slices[i].columns, all.col.data<i32>() + starts[i]);
    });
  });
  const Slice used{0, stored};
  return {all.data[used], all.row[used], all.col[used]};
}

template <class T>
void hand_out_entries(Text& text, const MtxHeader& header, PieceTaker take) {
  const auto hand_out = [&](const TextSlice<T>& slice, double done) {
    take({{asarray(slice.values), asarray(slice.rows), asarray(slice.columns)},
          {header.rows, header.columns}},
         done);
  };
  hand_out({}, 0);
  parse_blocks<T>(text, header, [&](std::span<const TextSlice<T>> slices, i64 before) {
    for (const TextSlice<T>& slice : slices) {
      if (slice.entries > 0)
        hand_out(slice, static_cast<double>(before) / static_cast<double>(header.entries));
      before += slice.entries;
    }
  });
}

/// Arranges an "array" file's values, which run down the columns. With a symmetry, they cover only
/// the lower triangle.
template <class T>
Array to_dense(const Array& values, const MtxHeader& header) {
  if (header.is_vector) return values;
  if (header.symmetry == Symmetry::general)
    return values.reshape({header.columns, header.rows}).T();
  const i64 n = header.rows;
  Array dense = zeros({n, n}, values.dtype(), Device());
  T* out = dense.data<T>();
  const T* value = values.data<T>();
  for (i64 column = 0; column < n; ++column) {
    for (i64 row = column + (header.symmetry == Symmetry::skew ? 1 : 0); row < n; ++row, ++value) {
      out[column * n + row] = mirrored(*value, header.symmetry);
      out[row * n + column] = *value;
    }
  }
  return dense;
}

void check_promise(const Input& input, const MtxHeader& header, i64 value_size,
                   bool keeps_entries) {
  const auto entries = static_cast<double>(header.entries);
  const double stored = entries * (header.symmetry == Symmetry::general ? 1 : 2);
  // The memory allows for sorting by row, which holds the entries twice, and for a product's two
  // vectors.
  const double memory =
      header.is_dense
          ? (entries + (stored - entries) * 2) * static_cast<double>(value_size)
          : stored * static_cast<double>(2 * value_size + 16) +
                static_cast<double>(header.rows * 4 + (header.rows + header.columns) * value_size);
  // A file that is only a little short is left to the reader, which can say how many entries it
  // has.
  const double least_text = std::max(2 * entries - MiB, 0.0);
  input.check_promise(
      fmt::format("{} x {} with {} entries", header.rows, header.columns, header.entries),
      least_text, keeps_entries ? memory : 0);
}

template <class T>
std::variant<Array, FileEntries> read_body(Input& input, Text& text, const MtxHeader& header) {
  check_promise(input, header, sizeof(T), true);
  const Coo entries = read_entries<T>(text, header);
  if (header.is_dense) return to_dense<T>(entries.data, header);
  return FileEntries{entries, {header.rows, header.columns}, header.is_vector};
}

/// Reads the header, and calls `read_rest(text, header, value)` with a value of the file's type.
template <class Reader>
auto after_header(Input& input, const Reader& read_rest) {
  Text text(input);
  MtxHeader header;
  text.parse_line(&Words::find_word, "banner", [&](Words& words) { header = parse_banner(words); });
  text.parse_line(&Words::find_data, "size line",
                  [&](Words& words) { parse_sizes(words, header); });
  switch (header.field) {
    case Field::complex: return read_rest(text, header, std::complex<double>());
    case Field::integer: return read_rest(text, header, i64());
    case Field::unsigned_integer: return read_rest(text, header, u64());
    default: return read_rest(text, header, double());
  }
}

}  // namespace

std::variant<Array, FileEntries> read_mtx(Input& input) {
  return after_header(input, [&]<class T>(Text& text, const MtxHeader& header, T /*value*/) {
    return read_body<T>(input, text, header);
  });
}

std::optional<Array> read_mtx_in_pieces(Input& input, PieceTaker take) {
  return after_header(
      input,
      [&]<class T>(Text& text, const MtxHeader& header, T /*value*/) -> std::optional<Array> {
        if (header.is_dense) return std::get<Array>(read_body<T>(input, text, header));
        check_promise(input, header, sizeof(T), false);
        hand_out_entries<T>(text, header, take);
        return std::nullopt;
      });
}

}  // namespace sennit::io
