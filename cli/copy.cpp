// sennit copy
#include "cli/commands.hpp"
#include "cli/parse.hpp"
#include "cli/terminal.hpp"

namespace sennit::cli {

void CopyCommand::run(const Device& device) const {
  CopyOptions options{.dtype = parse_dtype(dtype), .scale = parse_real("--scale", scale)};
  if (fill) options.fill = parse_scalar("--fill", *fill);

  Array source = load(input, {.dtype = parse_dtype(stored_dtype)});
  if (index) source = source[parse_index(*index)];
  if (axes) source = source.permute(parse_dims("--axes", *axes));
  const Array result = empty(shape ? parse_dims("--shape", *shape) : source.shape(),
                             options.dtype.value_or(source.dtype()), device);
  save(output, copy(source, result, options));
  fmt::print("wrote {}: {} {}, on {}\n", output, to_string(result.dtype()),
             to_string(result.shape()), to_string(device));
}

}  // namespace sennit::cli
