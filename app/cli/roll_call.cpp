#include "cli/roll_call.hpp"

#include <fcntl.h>

#include <random>

#include <unistd.h>
#include "io/byte_source.hpp"
#include "io/errors.hpp"

namespace voxmill::internal::cli {
namespace {

namespace fs = std::filesystem;

// Enough to tell one file from another, without reading much of it.
std::string glimpse_of(const fs::path& input) {
  std::error_code unreadable;
  if (fs::is_directory(input, unreadable))
    return fmt::format("{} entries", std::distance(fs::directory_iterator(input, unreadable), {}));
  try {
    InputFile file(input);
    return fmt::format("{} {} {}", file.size(), file.text(0, 4096),
                       file.text(file.size() / 2, 4096));
  } catch (const Error& error) {
    return error.what();
  }
}

// Gives the first rank that differs from the leader, and the first of the texts in which it does.
std::optional<std::pair<Index, std::size_t>> first_difference(
    Team& team, const std::vector<std::string>& texts) {
  std::string own;
  for (const std::string& text : texts) own += checksum_text(checksum_of(text));
  const std::vector<std::string> said = team.together("the job", [&] { return own; });
  for (Index rank = 1; rank < std::ssize(said); ++rank) {
    if (said[rank] == said[0]) continue;
    const auto at = std::ranges::mismatch(said[0], said[rank]).in1 - said[0].begin();
    return std::pair(rank, static_cast<std::size_t>(at) / checksum_text(0).size());
  }
  return std::nullopt;
}

}  // namespace

void agree_on_job(Team& team, const Batch& batch, const std::string& flags) {
  std::string names;
  std::vector<std::string> inputs;
  for (const FileSet& file : batch.files) {
    names += fmt::format("{:?} {:?}\n", (fs::current_path() / file.input).native(),
                         fs::absolute(file.output()).native());
    inputs.push_back(glimpse_of(file.input));
  }
  const Record record = batch.record.value_or(Record());
  std::string named;
  for (const Fingerprint& file : record.files) named += file.checksum + file.geometry;
  constexpr std::array subjects{"versions of Voxmill",
                                "inputs or outputs",
                                "recipes",
                                "contents in the recipe's files",
                                "flags",
                                "flags"};
  const auto job =
      first_difference(team, {record.program, names, record.recipe, named, record.json(), flags});
  const auto input = job ? std::nullopt : first_difference(team, inputs);
  if (!job && !input) return;
  team.together("the job", [&]() -> std::string {
    if (job) {
      throw Error(
          "ranks 0 and {} have different {}. Give all the same command or, if each has a job of "
          "its own, add --alone",
          job->first, subjects.at(job->second));
    }
    throw Error(
        "ranks 0 and {} do not see the same file as '{}'. Put the inputs on a disk that all share",
        input->first, batch.files.at(input->second).input.native());
  });
}

void check_shared_folder(Team& team, const fs::path& folder) {
  const auto remove = [](const fs::path* path) { unlink(path->c_str()); };
  const fs::path own = folder / fmt::format(".voxmill-roll-call-{:08x}", std::random_device()());
  const std::unique_ptr<const fs::path, decltype(remove)> removal(team.leads() ? &own : nullptr);
  const std::string name = team.together("the folder", [&] {
    if (team.leads() && access(folder.c_str(), W_OK) != 0) return std::string(".");
    if (team.leads())
      naming_errors("write in", folder, [&] { const Descriptor made(own, O_CREAT | O_WRONLY); });
    return own.filename().native();
  })[0];
  team.together("the folder", [&] {
    if (!fs::exists(folder / name)) {
      throw Error(
          "rank {} does not see the same folder as '{}'. Put the results on a disk that all share",
          team.all.rank, folder.native());
    }
    return "";
  });
}

}  // namespace voxmill::internal::cli
