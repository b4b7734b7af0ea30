// An array as text.
#include "sennit/print.hpp"

#include <sstream>

#include "core/types.hpp"
#include "sennit/copy.hpp"

namespace sennit {
namespace {

constexpr i64 most_printed = 1000;
constexpr i64 printed_at_each_end = 3;

template <class Stored, class Shown = Stored>
std::vector<std::string> texts_as(const Array& host, const std::ostream& format) {
  std::ostringstream stream;
  stream.copyfmt(format);
  std::vector<std::string> texts;
  for (const Stored value : host.to_vector<Stored>()) {
    stream.str("");
    stream << static_cast<Shown>(value);
    texts.push_back(stream.str());
  }
  return texts;
}

std::vector<std::string> texts_of(const Array& host, const std::ostream& format) {
  switch (kind_of(host.dtype())) {
    case Kind::boolean: return texts_as<u8, bool>(host, format);
    case Kind::signed_integer: return texts_as<i64>(host, format);
    case Kind::unsigned_integer: return texts_as<u64>(host, format);
    case Kind::real: return texts_as<double>(host, format);
    default: return texts_as<std::complex<double>>(host, format);
  }
}

/// Lays out the elements that are shown in nested brackets, in columns of one width.
class Printer {
 public:
  Printer(const Array& array, const std::ostream& format) : whole_shape_(array.shape()) {
    Array shown = array;
    for (int axis = 0; axis < array.ndim(); ++axis) {
      if (array.size() <= most_printed || array.shape(axis) <= 2 * printed_at_each_end) continue;
      shown = concat(
          {shown.slice(axis, {0, printed_at_each_end}), shown.slice(axis, {-printed_at_each_end})},
          {axis});
    }
    shape_ = shown.shape();
    elements_ = texts_of(shown.to(Device()), format);
    for (const std::string& element : elements_) width_ = std::max(width_, element.size());
  }

  std::string text(int axis = 0) {
    if (axis == shape_.size()) {
      const std::string& element = elements_[next_++];
      return std::string(width_ - element.size(), ' ') + element;
    }
    const int inner_axes = shape_.size() - axis - 1;
    const std::string separator =
        inner_axes == 0 ? ", " : "," + std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
    std::string row = "[";
    for (i64 i = 0; i < shape_[axis]; ++i) {
      if (i > 0) row += separator;
      if (i == printed_at_each_end && shape_[axis] < whole_shape_[axis]) row += "..." + separator;
      row += text(axis + 1);
    }
    return row + "]";
  }

 private:
  Dims whole_shape_;
  Dims shape_;
  std::vector<std::string> elements_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

void detail::print(std::ostream& stream, const Array& array) {
  stream << (array.size() == 0 ? "[]" : Printer(array, stream).text());
}

}  // namespace sennit
