#include "engine/cluster/launcher.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "support/error.h"
#include "support/modules.h"
#include "support/text/text.h"

namespace scalescope::engine {
namespace {

constexpr std::string_view how_to_rebuild = "SCALESCOPE_MPICXX=$(which mpicxx) ./dev build";

int number_in_variable(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value == nullptr ? "" : value;
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::unique_ptr<Mpi> load_mpi(const Launcher& launcher) {
  const auto refuse = [&](const std::string& reason) {
    return InputError(fmt::format("{} started {} ranks, but {}; build against its MPI with: {}",
                                  launcher.name, launcher.ranks, reason, how_to_rebuild));
  };
  if (!has_module("mpi.so")) throw refuse("this scalescope has no MPI module");
  // Open MPI's own plugins look for its symbols among the global ones.
  void* module = dlopen(module_path("mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* factory = module == nullptr ? nullptr : dlsym(module, mpi_factory_symbol);
  if (factory == nullptr)
    throw refuse(
        fmt::format("the MPI module does not load ({}). Open MPI's lib may be missing from LD_LIBRARY_PATH",
                    printable(dlerror(), 500)));
  return std::unique_ptr<Mpi>(reinterpret_cast<MpiFactory*>(factory)());
}

}  // namespace

std::optional<Launcher> find_launcher() {
  // mpirun may itself run under Slurm, and start its daemons with srun. A batch script has no step, and a
  // shell from srun --pty is alone in its own.
  const int step_tasks =
      std::getenv("SLURM_PTY_PORT") != nullptr ? 0 : number_in_variable("SLURM_STEP_NUM_TASKS");
  const int pmi_ranks = number_in_variable("PMI_SIZE");
  const std::array<Launcher, 3> known{{
      {"Open MPI's mpirun", number_in_variable("OMPI_COMM_WORLD_SIZE")},
      {"the mpiexec of MPICH, MVAPICH or Intel MPI", pmi_ranks == step_tasks ? 0 : pmi_ranks, true},
      {"srun", step_tasks},
  }};
  for (const Launcher& launcher : known) {
    if (launcher.ranks > 0) return launcher.ranks > 1 ? std::optional(launcher) : std::nullopt;
  }
  return {};
}

StartedMpi start_mpi(const Launcher& launcher) {
  std::unique_ptr<Mpi> mpi = load_mpi(launcher);
  const std::string library = printable(mpi->library());
  const InputError foreign(
      fmt::format("{} started {} ranks, but they cannot meet through {}, which this scalescope uses; start "
                  "them with that "
                  "MPI's launcher{}, or build against the launcher's MPI with: {}",
                  launcher.name, launcher.ranks, library,
                  launcher.name == "srun" ? " or srun --mpi=pmix" : "", how_to_rebuild));
  if (launcher.speaks_only_pmi && library.starts_with("Open MPI")) throw InputError(foreign);
  const Mpi::RankPosition place = mpi->start();
  if (place.ranks == launcher.ranks) return {std::move(mpi), place};
  mpi->finish();
  throw InputError(foreign);
}

}  // namespace scalescope::engine
