#include "expr/cpu/run.hpp"

#include "core/settings.hpp"

namespace sennit::expr {

void run_on_cpu(Pass& pass, Split split) {
  if (logging() && pass.tile == nullptr)
    log("cpu: {} instructions over {}{}", pass.program.code.size(), to_string(pass.shape),
        pass.reduces() ? ", reduced" : "");
  pass.reduces() ? host::reduce(pass, split) : host::map(pass);
}

}  // namespace sennit::expr
