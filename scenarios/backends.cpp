#include "scenarios/backends.h"

#include <fmt/format.h>

#include "engine/backends/cpu/cpu_backend.h"
#include "support/error.h"
#include "support/suggest.h"

namespace scalescope::scenarios {

ChosenBackend choose_backend(std::string_view name) {
  if (name == "cpu") return {engine::make_cpu_backend()};
  if (name == "auto")
    return {engine::make_cpu_backend(), "using the cpu back end, since this build has no cuda back end"};
  if (name == "cuda") throw InputError(fmt::format("this build has no {} back end; use --backend cpu", name));
  throw InputError(unknown_choice("back end", name, {"auto", "cpu", "sim"}));
}

}  // namespace scalescope::scenarios
