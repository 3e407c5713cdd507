#include "exec/files.hpp"

#include <algorithm>

#include "io/value_files.hpp"

namespace voxmill::internal::exec {
namespace {

std::filesystem::file_time_type written(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::last_write_time(path, unreadable);
}

}  // namespace

ReadOptions Files::options_for(const std::string& path) const {
  const auto found = reading.find(path);
  ReadOptions options = found == reading.end() ? ReadOptions() : found->second;
  options.memory = room_.most_in_memory;
  return options;
}

Files::Entry Files::find_or_add(const std::string& path,
                                const std::function<bool(const Entry&)>& serves,
                                const std::function<void(Entry&)>& fill) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(entries_, path, &Entry::path);
  if (found != entries_.end() && serves(*found)) return *found;
  Entry entry{path, written(path)};
  fill(entry);
  return found == entries_.end() ? entries_.emplace_back(entry) : *found = entry;
}

Bytes Files::held() const {
  Bytes total;
  for (const Entry& entry : entries_) {
    if (entry.source && entry.source->in_memory())
      total = total + size_of(entry.source->dtype()) * entry.source->geometry().shape.count();
  }
  return total;
}

std::shared_ptr<Source> Files::open(const std::string& path, Monitor& monitor) {
  const auto fill = [&](Entry& entry) {
    entry.source = std::make_shared<Source>(open_volume(path, options_for(path), heard_));
    entry.parts = entry.source->header()->files;
    // Of a mosaic's many tiles, only the first few.
    const FileHeader& header = *entry.source->header();
    if (held() < room_.most_in_memory * 2 || !suits_items(header.traversal, header.geometry.shape))
      entry.source->read_ahead(room_, monitor);
    heard_.repeat_to(monitor);
    heard_.take();
  };
  return find_or_add(path, [](const Entry& entry) { return entry.source != nullptr; }, fill).source;
}

std::shared_ptr<const Volume> Files::whole(const std::string& path, Monitor& monitor) {
  const auto fill = [&](Entry& entry) {
    const auto reader = open_volume(path, options_for(path), monitor);
    entry.parts = reader->header().files;
    entry.source =
        std::make_shared<Source>(std::make_shared<const Volume>(read_whole(*reader, monitor)));
  };
  const auto is_whole = [](const Entry& entry) { return entry.source && entry.source->volume(); };
  return find_or_add(path, is_whole, fill).source->volume();
}

std::shared_ptr<const Transform> Files::transform(const std::string& path, Monitor& monitor) {
  const auto fill = [&](Entry& entry) {
    entry.transform = std::make_shared<const Transform>(read_transform(path, monitor));
  };
  return find_or_add(
             path, [](const Entry& entry) { return entry.transform != nullptr; }, fill)
      .transform;
}

void Files::lend(const std::string& name, std::shared_ptr<Source> source) {
  const std::scoped_lock lock(mutex_);
  entries_.push_back({.path = name, .source = std::move(source)});
}

void Files::note_text(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  texts_.insert(path);
}

std::shared_ptr<Spared> Files::spared() const {
  const std::scoped_lock lock(mutex_);
  auto all = std::make_shared<Spared>();
  for (const auto& text : texts_) all->add(text);
  for (const Entry& entry : entries_) {
    all->add(entry.path);
    for (const auto& part : entry.parts) all->add(part);
  }
  return all;
}

std::vector<Files::Entry> Files::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

bool Files::are_unchanged() const {
  return std::ranges::all_of(entries(), [&](const Entry& entry) {
    Monitor silent;
    if (entry.transform)
      return read_transform(entry.path, silent).series == entry.transform->series;
    Source now(open_volume(entry.path, options_for(entry.path), silent));
    Source& before = *entry.source;
    return before.in_memory() && now.geometry() == before.geometry() &&
           now.dtype() == before.dtype() &&
           now.read_checksum(room_.most_in_memory, silent) ==
               before.read_checksum(room_.most_in_memory, silent);
  });
}

Bytes Files::voxel_bytes() const {
  Bytes total;
  for (const Entry& entry : entries()) {
    if (entry.source)
      total = total + size_of(entry.source->dtype()) * entry.source->geometry().shape.count();
  }
  return total;
}

void Files::refresh(std::size_t most) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() > most) entries_.clear();
  std::erase_if(entries_, [](const Entry& entry) { return entry.written != written(entry.path); });
}

}  // namespace voxmill::internal::exec
