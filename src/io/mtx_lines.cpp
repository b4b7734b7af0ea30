#include "io/mtx_lines.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/types.hpp"
#include "io/text.hpp"

namespace sennit::io {
namespace {

[[noreturn]] void refuse_number(std::string_view what, std::string_view word,
                                std::string_view cause) {
  const bool comma = word.find(',') != std::string_view::npos;
  throw LineError{
      fmt::format("the {} {} {}{}", what, quoted(word), cause,
                  comma ? "; write a decimal point, and put spaces between numbers" : "")};
}

/// Whether a number that float64 cannot hold is too small, rather than too large.
bool underflows(std::string_view text) {
  const std::size_t exponent_at = std::min(text.find_first_of("eE"), text.size());
  const std::string_view digits = text.substr(0, exponent_at);
  const auto point = static_cast<double>(std::min(digits.find('.'), digits.size()));
  const auto leading = static_cast<double>(digits.find_first_of("123456789"));
  const double exponent =
      exponent_at == text.size() ? 0 : std::atof(std::string(text.substr(exponent_at + 1)).c_str());
  return point - leading + exponent < 0;
}

/// Parses the spellings that std::from_chars refuses: a plus sign, and Fortran's exponents.
double parse_unusual_real(std::string_view what, std::string_view word) {
  std::string text(word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word);
  const std::size_t letter = text.find_first_of("dD");
  const std::size_t sign = text.find_first_of("+-", 1);
  if (letter != std::string::npos) {
    text[letter] = 'e';
  } else if (sign != std::string::npos && sign + 4 == text.size() && text.find('.') < sign &&
             text.find_first_of("eE") == std::string::npos) {
    text.insert(sign, "e");  // Fortran drops the letter before a three-digit exponent
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
    refuse_number(what, word, "is not a number");
  }
  if (error == std::errc()) return value;
  if (!underflows(text))
    refuse_number(what, word, "is too large for float64; long doubles are not read");
  return text.starts_with('-') ? -0.0 : 0.0;
}

/// Programs that hold everything as floats write whole numbers as `3.0` or `3e+00`.
template <class T>
T parse_unusual_integer(std::string_view what, std::string_view word) {
  T value = 0;
  const auto [end, error] = std::from_chars(
      word.begin() + (word.starts_with('+') && !word.starts_with("+-") ? 1 : 0), word.end(), value);
  if (end == word.end() && error == std::errc()) return value;
  const double real = parse_unusual_real(what, word);
  if (real != std::trunc(real)) refuse_number(what, word, "is not a whole number");
  if (std::abs(real) >= 0x1p53 || (std::is_unsigned_v<T> && real < 0)) {
    refuse_number(what, word, "cannot be read exactly as " + to_string(dtype_of<T>()));
  }
  return static_cast<T>(real);
}

}  // namespace

std::string_view BlockReader::next(i64 bytes, i64 line) {
  buffer_.erase(0, handed_out_);
  for (;;) {
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + static_cast<std::size_t>(bytes));
    const i64 got = input_.read(std::span(buffer_).subspan(kept));
    buffer_.resize(kept + static_cast<std::size_t>(got));
    if (got < bytes) {
      if (!buffer_.empty() && !ends_line(buffer_.back())) buffer_ += '\n';
      handed_out_ = buffer_.size();
      break;
    }
    // A CR at the very end may be half of a CRLF.
    handed_out_ =
        buffer_.find_last_of("\r\n", buffer_.size() - (buffer_.back() == '\r' ? 2 : 1)) + 1;
    if (handed_out_ > 0) break;
    if (std::ssize(buffer_) > longest_line) {
      fail("{}:{}: the line is past the limit of {} bytes", input_.name(), line, longest_line);
    }
  }
  return std::string_view(buffer_).substr(0, handed_out_);
}

void Words::skip_line() {
  while (!ends_line(*next_)) ++next_;
  if (*next_++ == '\r' && next_ != end_ && *next_ == '\n') ++next_;
  ++lines_;
}

bool Words::find_word() {
  for (; next_ != end_; skip_line()) {
    skip_blanks();
    if (!ends_line(*next_)) return true;
  }
  return false;
}

bool Words::find_data() {
  while (find_word()) {
    if (*next_ != '%') return true;
    skip_line();
  }
  return false;
}

void Words::finish_line() {
  skip_blanks();
  if (!ends_line(*next_) && *next_ != '%') {
    throw LineError{
        fmt::format("{} is one more word than the header allows on this line", quoted(word()))};
  }
  skip_line();
}

std::string_view Words::word() {
  skip_blanks();
  const char* start = next_;
  while (!is_blank(*next_) && !ends_line(*next_)) ++next_;
  return {start, next_};
}

template <class T>
T Words::number(std::string_view what) {
  skip_blanks();
  T value = 0;
  const auto [end, error] = std::from_chars(next_, end_, value);
  if (error == std::errc() && (is_blank(*end) || ends_line(*end))) {
    next_ = end;
    return value;
  }
  const std::string_view text = word();
  if (text.empty()) throw LineError{fmt::format("the line ends before its {}", what)};
  if constexpr (std::is_integral_v<T>) {
    return parse_unusual_integer<T>(what, text);
  } else {
    return parse_unusual_real(what, text);
  }
}

template i64 Words::number(std::string_view);
template u64 Words::number(std::string_view);
template double Words::number(std::string_view);

}  // namespace sennit::io
