#include "io/npy_header.hpp"

#include <charconv>
#include <set>

#include "core/fail.hpp"
#include "core/types.hpp"
#include "io/text.hpp"

namespace sennit::io {
namespace {

bool has_numpy_name(DType type) { return !is_narrow_float(type) || type == DType::float16; }

/// NumPy's code for a type, such as "f4". The types that NumPy lacks are stored as unsigned
/// integers.
std::string type_code(DType type) {
  const char letter = has_numpy_name(type) ? "biufc"[static_cast<int>(kind_of(type))] : 'u';
  return letter + std::to_string(size_of(type));
}

/// Whether `code` names this type. NumPy writes the kind and the size, but it also reads a type's
/// name, its C name and its letter. A C long has 64 bits on the systems that Sennit runs on.
bool is_spelled(DType type, std::string_view code) {
  static constexpr std::pair<std::string_view, std::string_view> aliases[] = {
      {"b1", " ? bool_ "},
      {"i1", " b byte "},
      {"i2", " h short "},
      {"i4", " i intc "},
      {"i8", " l q n p int int_ intp long longlong "},
      {"u1", " B ubyte "},
      {"u2", " H ushort "},
      {"u4", " I uintc "},
      {"u8", " L Q N P uint uintp ulong ulonglong "},
      {"f2", " e half "},
      {"f4", " f single "},
      {"f8", " d double float "},
      {"c8", " F csingle "},
      {"c16", " D cdouble complex "}};
  const std::string usual = type_code(type);
  const auto* entry =
      std::ranges::find(aliases, usual, [](const auto& each) { return each.first; });
  return code == usual || code == info(type).name ||
         (code.find(' ') == std::string_view::npos &&
          entry->second.find(fmt::format(" {} ", code)) != std::string_view::npos);
}

/// Reads the few Python literals that a header holds.
class Parser {
 public:
  Parser(std::string_view text, const NpyTypes& types) : rest_(text), types_(types) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    for_each_item("}", [&] {
      const std::string_view key = string();
      keys.insert(key);
      expect(":");
      if (key == "descr") return accept("[") ? record_type() : simple_type(string());
      if (key == "shape") return shape();
      if (key != "fortran_order") fail("the header has an unknown key {}", quoted(key));
      header_.fortran_order = accept("True");
      if (!header_.fortran_order) expect("False");
    });
    if (keys.size() != 3) fail("the header needs the keys descr, fortran_order and shape");
    skip_space();
    if (!rest_.empty()) refuse("its end");
    if (text_length_) header_.shape.push_back(*text_length_);
    return header_;
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail("the header has {} where {} should be", quoted(rest_), expected);
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(quoted(token));
  }

  template <class Read>
  void for_each_item(std::string_view closer, const Read& read) {
    while (!accept(closer)) {
      read();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) refuse("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void shape() {
    header_.shape = {};
    expect("(");
    for_each_item(")", [&] {
      i64 length = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), length);
      if (error != std::errc() || length < 0) refuse("a length under 2^63");
      rest_ = {end, rest_.end()};
      accept("L");  // Python 2 writes a long integer with this suffix.
      header_.shape.push_back(length);
    });
  }

  void simple_type(std::string_view descr) {
    std::string_view code = descr;
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (const DType type : all_types) {
      if (!has_numpy_name(type) || !is_spelled(type, code)) continue;
      header_.type = type;
      return;
    }
    if (code.starts_with('O')) fail("the array holds pickled Python objects, which are not read");
    if (types_.allows_text && code.size() == 2 && code.find_first_of("SU") == 0) {
      header_.type = code[0] == 'S' ? DType::uint8 : DType::uint32;
      text_length_ = std::clamp(code[1] - '0', 0, 9);
      return;
    }
    // ml_dtypes' float8_e5m2 is saved as "f1", and its other types as bare bytes.
    if (code != "V1" && code != "V2" && code != "f1")
      fail("Sennit has no type for {}", quoted(descr));
    const i64 size = code[1] - '0';
    if (!types_.untyped || size_of(*types_.untyped) != size) {
      fail(
          "the file has {}-byte elements of no known type ({}); pass their type, such as {}, to "
          "load",
          size, quoted(descr), size == 2 ? "bfloat16" : "float8_e4m3fn");
    }
    header_.type = *types_.untyped;
  }

  void record_type() {
    expect("(");
    const std::string_view name = string();
    expect(",");
    for (const DType type : all_types) {
      if (has_numpy_name(type) || name != info(type).name) continue;
      simple_type(string());
      const bool alone = accept(")") && (accept("]") || (accept(",") && accept("]")));
      if (!alone || size_of(header_.type) != size_of(type)) break;
      header_.type = type;
      return;
    }
    fail("the file holds records, which Sennit has no type for");
  }

  std::string_view rest_;
  NpyTypes types_;
  std::optional<i64> text_length_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text, const NpyTypes& types) {
  return Parser(text, types).parse();
}

std::string format_npy_header(DType type, const Dims& shape) {
  std::string descr = fmt::format("'{}{}'", size_of(type) == 1 ? '|' : '<', type_code(type));
  if (!has_numpy_name(type)) descr = fmt::format("[('{}', {})]", to_string(type), descr);
  return fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", descr,
                     to_string(shape));
}

std::string format_npy_text_header(i64 length) {
  return fmt::format("{{'descr': '|S{}', 'fortran_order': False, 'shape': (), }}", length);
}

}  // namespace sennit::io
