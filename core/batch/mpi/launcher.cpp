#include "batch/mpi/launcher.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <algorithm>
#include "base/text.hpp"

namespace voxmill::internal::batch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view open_mpi = "openmpi";
constexpr std::string_view mpich = "mpich";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Index parent_of(Index process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return parse_integer(line.substr(5)).value_or(0);
  }
  return 0;
}

// The launcher's own library comes before any other. A script may stand between the two.
std::vector<fs::path> library_folders() {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (Index process = getppid(); process > 1; process = parent_of(process)) {
    const fs::path program = fs::read_symlink(fmt::format("/proc/{}/exe", process), ignored);
    const std::string name = program.filename();
    for (const char* start : {"mpi", "prte", "orte", "hydra"}) {
      if (name.starts_with(start)) folders.push_back(program.parent_path() / "../lib");
    }
  }
  folders.emplace_back();
  for (const fs::path folder : split(environment("PATH"), ':')) {
    if (fs::exists(folder / "mpiexec", ignored)) folders.push_back(folder / "../lib");
  }
  return folders;
}

std::vector<std::string_view> libraries_of(std::string_view kind) {
  return words_of(kind == open_mpi ? "libmpi.so.40" : "libmpi.so.12 libmpich.so.12");
}

}  // namespace

std::optional<Launcher> Launcher::of_this_process() {
  const auto size = [](const char* name) { return parse_integer(environment(name)); };
  Launcher launcher;
  // The other two may use srun to start their own helpers, and so come first.
  if (const auto ranks = size("OMPI_COMM_WORLD_SIZE")) {
    launcher = {"mpirun", *ranks, {open_mpi}};
  } else if (const auto members = size("PMI_SIZE")) {
    launcher = {"mpiexec or srun", *members, {mpich}};
  } else if (const auto tasks = size("SLURM_STEP_NUM_TASKS")) {
    launcher = {"srun", *tasks, {}};
    if (!environment("PMIX_RANK").empty()) launcher.kinds = {open_mpi, mpich};
  }
  return launcher.size > 1 ? std::optional(launcher) : std::nullopt;
}

void Launcher::refuse(std::string_view why) const {
  throw Error(
      "{} started {} of this program, and they cannot share the work: {}. If each has a job of its "
      "own, add --alone",
      name, size, why);
}

const VoxmillMpi& Launcher::load() const {
  if (kinds.empty())
    refuse("it offers no MPI. Give it --mpi=pmix for Open MPI, or --mpi=pmi2 for MPICH");
  std::vector<std::string_view> tried;
  for (const std::string_view kind : kinds)
    std::ranges::copy(libraries_of(kind), std::back_inserter(tried));
  for (const fs::path& folder : library_folders()) {
    for (const std::string_view kind : kinds) {
      if (std::ranges::none_of(libraries_of(kind), [&](std::string_view library) {
            return dlopen((folder / library).c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr;
          }))
        continue;
      const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() /
                            fmt::format("lib/voxmill/mpi-{}.so", kind);
      void* plugin = dlopen(path.c_str(), RTLD_NOW);
      if (plugin == nullptr)
        refuse(fmt::format("its plugin does not load ({}). Build it with that mpi.h", dlerror()));
      const auto* mpi = static_cast<const VoxmillMpi*>(dlsym(plugin, "voxmill_mpi"));
      if (mpi == nullptr || mpi->version != VoxmillMpi::current_version)
        refuse(fmt::format("'{}' is of another Voxmill. Install this one again", path.native()));
      return *mpi;
    }
  }
  refuse(fmt::format("{} cannot be loaded. Add its folder to LD_LIBRARY_PATH",
                     fmt::join(tried, " or ")));
}

}  // namespace voxmill::internal::batch
