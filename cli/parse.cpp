#include "cli/parse.hpp"

#include <charconv>

#include "core/fail.hpp"
#include "core/integers.hpp"

namespace sennit::cli {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(trimmed(text.substr(0, end)));
  }
  return parts;
}

/// The items of a Python tuple or list.
std::vector<std::string_view> items_of(std::string_view text) {
  text = trimmed(text);
  if ((text.starts_with('[') && text.ends_with(']')) ||
      (text.starts_with('(') && text.ends_with(')'))) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<std::string_view> items = split(text, ',');
  if (items.back().empty()) items.pop_back();
  return items;
}

template <class T>
std::optional<T> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

i64 parse_integer(std::string_view option, std::string_view text) {
  const auto value = to_number<i64>(text);
  if (!value) fail("{}: '{}' is not a 64-bit integer", option, text);
  return *value;
}

Index parse_one_index(std::string_view item) {
  if (item == "...") return ellipsis;
  if (item == "None" || item == "newaxis") return newaxis;
  std::vector<std::string_view> parts = split(item, ':');
  if (parts.size() == 1) return parse_integer("--index", item);
  if (parts.size() > 3) fail("--index: '{}' has more than start:stop:step", item);
  parts.resize(3);
  const auto bound = [](std::string_view part) -> std::optional<i64> {
    if (part.empty() || part == "None") return std::nullopt;
    return parse_integer("--index", part);
  };
  return Slice{bound(parts[0]), bound(parts[1]), bound(parts[2]).value_or(1)};
}

}  // namespace

std::vector<Index> parse_index(std::string_view text) {
  std::vector<Index> indices;
  for (const std::string_view item : items_of(text)) indices.push_back(parse_one_index(item));
  return indices;
}

Dims parse_dims(std::string_view option, std::string_view text) {
  Dims dims;
  for (const std::string_view item : items_of(text)) dims.push_back(parse_integer(option, item));
  return dims;
}

double parse_real(std::string_view option, std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const auto numerator = to_number<double>(parts[0]);
  const auto denominator = parts.size() == 1 ? 1.0 : to_number<double>(parts[1]);
  if (!numerator || !denominator || *denominator == 0 || parts.size() > 2) {
    fail("{}: '{}' is not a number such as 0.5 or 1/255", option, text);
  }
  return *numerator / *denominator;
}

Scalar parse_scalar(std::string_view option, std::string_view text) {
  if (const auto value = to_number<i64>(trimmed(text))) return *value;
  if (const auto value = to_number<u64>(trimmed(text))) return *value;
  return parse_real(option, text);
}

std::optional<DType> parse_dtype(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(dtype(text));
}

}  // namespace sennit::cli
