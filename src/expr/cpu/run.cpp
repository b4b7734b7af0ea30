#include "expr/cpu/run.hpp"

#include "core/settings.hpp"
#include "expr/cpu/pooling.hpp"

namespace sennit::expr {

void run_on_cpu(Pass& pass, Split split) {
  if (logging() && pass.tile == nullptr)
    log("cpu: {} instructions over {}{}", pass.program.code.size(), to_string(pass.shape),
        pass.reduces() ? ", reduced" : "");
  if (!pass.reduces()) return host::map(pass);
  if (!host::run_as_pooling(pass)) host::reduce(pass, split);
}

}  // namespace sennit::expr
