// Putting a kernel's source together.
#pragma once

#include <string>
#include <string_view>

#include "core/conversion.hpp"

namespace sennit::gpu {

/// The text of a kernel file, by its path under src/. The build embeds them.
std::string_view embedded_file(std::string_view path);

/// A kernel's definitions and files, without the dialect.
class Source {
 public:
  /// Starts with the helpers that all kernels share.
  explicit Source(std::string kernel_name);

  Source& define(std::string_view macro, std::string_view value);
  Source& define(std::string_view macro, i64 value);
  Source& include(std::string_view path);
  Source& append(std::string_view code);

  const std::string& name() const { return name_; }
  /// Returns the macros given to `define`, as NAME=value pairs for the log.
  const std::string& summary() const { return summary_; }
  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string summary_;
  std::string text_;
};

/// The kernel type that holds an element's bits: u8, u16, u32, u64 or u32x4.
std::string_view storage_type(DType type);

/// The precision in which a conversion scales. Kernels are specialised on this, not on the factor.
enum class Scaling : u8 { none, float32, float64 };

/// This describes a conversion without its scale factor, so that one kernel serves many factors.
struct ConversionKind {
  DType from;
  DType to;
  Scaling scaling = Scaling::none;
};

ConversionKind kind_of(const Conversion& conversion);

/// Returns the factor as a kernel takes it: its bits, in the type in which the kernel multiplies.
u64 scale_bits(const Conversion& conversion);

/// Returns the source of a kernel function `To name(From x, u64 scale)`, on the storage types.
std::string conversion_function(std::string_view name, const ConversionKind& kind);

}  // namespace sennit::gpu
