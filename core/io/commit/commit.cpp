#include "io/commit/commit.hpp"

#include <algorithm>
#include <ranges>

#include "io/commit/lock.hpp"
#include "io/commit/swap.hpp"
#include "io/errors.hpp"
#include "io/names.hpp"

namespace voxmill::internal::io {

namespace fs = std::filesystem;

struct Commit::Claim {
  Claim(fs::path as_given, fs::path at) : name(std::move(as_given)), place(std::move(at)) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    std::error_code ignored;
    fs::remove_all(side.staging(), ignored);
  }

  fs::path name;
  fs::path place;
  SideNames side{place};
  Lock lock{side.lock()};
  // Set once it has a part in the commit.
  std::optional<Move> move;
  std::function<void()> check;
};

Commit::Commit() = default;
Commit::~Commit() = default;

Commit::Claim& Commit::claim_of(const fs::path& name) {
  const fs::path place = real_place(name);
  if (const auto found = by_place_.find(place); found != by_place_.end()) return *found->second;
  auto claim = std::make_unique<Claim>(name, place);
  settle_swap(claim->side);
  if (const auto other = SideNames::of_link(place)) {
    const Lock lock(other->lock());
    settle_swap(*other);
    fs::remove_all(other->staging());
    // Someone may have deleted the swap.
    if (SideNames::of_link(place)) fs::remove(place);
  }
  fs::remove_all(claim->side.staging());
  return *(by_place_[place] = claims_.emplace_back(std::move(claim)).get());
}

fs::path Commit::claim(const fs::path& name) { return claim_of(name).side.staging(); }

bool Commit::has(const fs::path& name) const { return by_place_.contains(real_place(name)); }

void Commit::add(const fs::path& name, bool may_replace, std::function<void()> check) {
  Claim& claim = claim_of(name);
  claim.move = {claim.place, claim.side.staging(), may_replace};
  claim.check = std::move(check);
}

void Commit::drop_stale_record(const fs::path& output) {
  const fs::path record = record_beside(output);
  if (!fs::is_regular_file(record)) return;
  Claim& claim = claim_of(record);
  if (!claim.move) claim.move = {claim.place, {}, true};
}

void Commit::publish() {
  // Over a copy, since a stale record adds a claim.
  for (const auto& [place, one] : std::map(by_place_)) {
    const Claim& claim = *one;
    if (!claim.check) continue;
    naming_errors("write", claim.name, [&] {
      claim.check();
      drop_stale_record(claim.name);
      if (fs::is_symlink(claim.name)) drop_stale_record(claim.place);
    });
  }
  struct Folder {
    fs::path path;
    fs::path first_name;
    std::vector<Move> moves;
  };
  std::vector<Folder> folders;
  for (const auto& claim : claims_) {
    if (!claim->move) continue;
    const fs::path path = claim->place.parent_path();
    auto folder = std::ranges::find(folders, path, &Folder::path);
    if (folder == folders.end()) folder = folders.insert(folder, {path, claim->name, {}});
    folder->moves.push_back(*claim->move);
  }
  for (const Folder& folder : std::views::reverse(folders))
    naming_errors("write", folder.first_name, [&] { change_names(folder.moves); });
}

void committing(WriteOptions options, const std::function<void(const WriteOptions&)>& write) {
  const bool is_own = !options.commit;
  if (is_own) options.commit = std::make_shared<Commit>();
  write(options);
  if (is_own) options.commit->publish();
}

fs::path real_place(const fs::path& output) {
  fs::path path = without_slash(fs::absolute(output));
  // Opening the path follows as many, so this ends.
  while (fs::is_symlink(path) && !SideNames::of_link(path) && fs::exists(path))
    path = without_slash(path.parent_path() / fs::read_symlink(path));
  if (path.filename() == "." || path.filename() == "..")
    return without_slash(fs::weakly_canonical(path));
  return fs::weakly_canonical(path.parent_path()) / path.filename();
}

}  // namespace voxmill::internal::io
