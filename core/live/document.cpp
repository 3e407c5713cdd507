#include "live/document.hpp"

#include "batch/flags/read_flags.hpp"
#include "io/errors.hpp"
#include "io/format.hpp"
#include "io/names.hpp"
#include "io/point_table.hpp"

namespace voxmill::internal::live {
namespace {

bool is_read_at_once(const FileHeader& header) {
  const Bytes size = size_of(header.dtype()) * header.geometry.shape.count();
  const bool is_slow_in_parts = header.traversal.sequential || header.chunk_size() > mebibytes(128);
  const Bytes quick = mebibytes(is_url(header.files.at(0)) ? 16 : 512);
  return size * 4 <= available_host_memory() && (size <= quick || is_slow_in_parts);
}

bool looks_like_labels(const Volume& volume) {
  if (volume.shape().c > 1) return false;
  const Extent extent = volume.extent();
  Index marked = 0;
  Index flat = 0;
  for (Index row = 0; row < extent.rows(); row += 1 + extent.count() / 4'000'000) {
    double before = 0;
    for (Index x = 0; x < extent.x; ++x) {
      const double value = value_at(volume.view(), {row / extent.y, row % extent.y, x});
      if (value < 0 || value != std::floor(value)) return false;
      marked += before != 0 && value != 0 ? 1 : 0;
      flat += std::exchange(before, value) == value && value != 0 ? 1 : 0;
    }
  }
  // Within an object, and so between most neighbours that are not background, the value stays.
  return marked == 0 ? is_integer(volume.dtype()) : 4 * flat > 3 * marked;
}

}  // namespace

bool is_point_table(const std::filesystem::path& path) {
  return !matching_extension(path, ".csv .tsv").empty();
}

Document Document::blank() {
  const auto volume =
      std::make_shared<Volume>(Geometry{Shape::of({1, 1, 1})}, std::vector<float>{0});
  return {{}, {}, {.geometry = volume->geometry(), .stored = DType::float32}, volume};
}

Document Document::open(const std::filesystem::path& path, Arguments reading, bool may_be_labels,
                        const std::function<bool(const Geometry&)>& fits_device, Monitor& monitor) {
  if (is_point_table(path)) {
    Document table{path, reading, {.files = {path}}};
    table.points = read_point_table(path);
    return table;
  }
  const auto options = [&] { return configured<ReadFlags>(reading).options(); };
  std::unique_ptr<VolumeReader> reader;
  try {
    reader = open_volume(path, options(), monitor);
  } catch (const SeveralSeries& choice) {
    reading["series"] = "0";
    reader = open_volume(path, options(), monitor);
    monitor.notice(
        fmt::format("This is the first of {} series. Page Down shows the next.", choice.count));
  }
  Document document{path, reading, reader->header()};
  if (!is_read_at_once(document.header) || !fits_device(document.geometry())) {
    // With no pyramid, it may have to hold two whole time points.
    const Bytes cache = std::min(mebibytes(document.header.levels > 1 ? 512 : 1024),
                                 Bytes(available_host_memory().count() / 4));
    document.lazy = std::make_shared<LazyVolume>(std::move(reader), options(), cache, monitor);
    return document;
  }
  const auto volume = std::make_shared<Volume>(read_whole(*reader, monitor));
  if (may_be_labels && !document.geometry().labels && looks_like_labels(*volume)) {
    document.reading["labels"] = "true";
    document.header.geometry.labels = true;
    volume->set_geometry(document.geometry());
  }
  document.volume = volume;
  return document;
}

Bytes Document::size_of_time_point() const {
  return size_of(header.dtype()) * (geometry().shape.count() / geometry().shape.t);
}

Uploaded Document::upload(Device& device, Index time_point, const Box& box,
                          Monitor& monitor) const {
  if (volume) return upload_box(device, *volume, time_point, box);
  Uploaded fields =
      upload_box(device, lazy->read({.box = box}, time_point, monitor), 0, {{}, box.extent});
  fields.geometry = geometry_of_box(geometry(), box);
  return fields;
}

std::shared_ptr<Source> Document::source(Monitor& monitor) const {
  return volume ? std::make_shared<Source>(volume)
                : std::make_shared<Source>(lazy->reader(monitor));
}

std::shared_ptr<PointList> points_in(const Table& table, Index time_point) {
  auto points = std::make_shared<PointList>();
  points->are_in_voxels = table.find("world_x") == nullptr;
  const auto column = [&](const char* axis) {
    return table.find((points->are_in_voxels ? "" : "world_") + std::string(axis));
  };
  const std::array axes{column("z"), column("y"), column("x")};
  const Column* times = table.find("time_point");
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (times != nullptr && times->number(row) != static_cast<double>(time_point)) continue;
    Vec3& place = points->places.emplace_back();
    for (int axis = 0; axis < 3; ++axis)
      place[axis] = axes.at(axis) != nullptr ? axes.at(axis)->number(row) : 0;
  }
  return points;
}

Geometry Placing::operator()(Geometry geometry, const Document& document) const {
  geometry.vector_field |= as_vectors && geometry.shape.c == 3;
  // A step may have put it on a grid in the world.
  if (!like || !geometry.unit.empty() || geometry.directions)
    return frame_for(geometry, document.header.format);
  const Vec3 voxel = Vec3(geometry.voxel_size()) * like->voxel_size();
  const auto [x, y, z] = geometry.origin;
  geometry.origin = like->world_position({z, y, x});
  geometry.spacing = {voxel.z, voxel.y, voxel.x};
  geometry.directions = like->directions;
  geometry.unit = like->unit;
  return geometry;
}

bool is_bare_twin(const Geometry& other, const Geometry& frame) {
  return other.shape.extent() == frame.shape.extent() && other.voxel_size() == Vec3::all(1) &&
         other.unit.empty() && other.origin == WorldVector{} && !other.directions &&
         frame.calibrated();
}

}  // namespace voxmill::internal::live
