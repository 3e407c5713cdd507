#include "render/layer.hpp"

#include <algorithm>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/readouts.hpp"
#include "render/space.hpp"

namespace voxmill::internal::render {
namespace {

Extent reduced_extent(Extent extent, Point reduction) {
  return {divide_up(extent.z, reduction.z), divide_up(extent.y, reduction.y),
          divide_up(extent.x, reduction.x)};
}

// Of labels, a block takes the last that is not 0.
void average_blocks(ConstStridedView source, Point reduction, bool are_labels, Volume& target) {
  const Extent from = source.extent;
  const Extent to = target.extent();
  parallel_for(to.rows(), 1, [&](Index begin, Index end) {
    std::vector<float> values;
    for (Index row = begin; row < end; ++row) {
      const Point corner{row / to.y * reduction.z, row % to.y * reduction.y, 0};
      const Extent beam(std::min(reduction.z, from.z - corner.z),
                        std::min(reduction.y, from.y - corner.y), from.x);
      values.resize(static_cast<std::size_t>(beam.count()));
      copy_converting(
          source.crop({corner, beam}),
          StridedView::dense(reinterpret_cast<std::byte*>(values.data()), DType::float32, beam));
      const std::span<float> means = target.floats().subspan(row * to.x, to.x);
      for (Index x = 0; x < to.x; ++x) {
        const Index width = std::min(reduction.x, from.x - x * reduction.x);
        double sum = 0;
        float label = 0;
        for (Index line = 0; line < beam.rows(); ++line) {
          for (const float value :
               std::span(values).subspan(line * from.x + x * reduction.x, width)) {
            sum += value;
            label = value != 0 ? value : label;
          }
        }
        means[x] =
            are_labels ? label : static_cast<float>(sum / static_cast<double>(width * beam.rows()));
      }
    }
  });
}

}  // namespace

Layer::Channel LayerMaker::load(ConstField field) {
  auto spare = std::ranges::find_if(textures_, [&](const auto& texture) {
    return texture.use_count() == 1 && texture->extent() == field.extent;
  });
  if (spare == textures_.end()) {
    release_spares();
    spare = textures_.insert(textures_.end(), device_.make_texture<float>(field.extent));
  }
  (*spare)->load(field);
  auto bricks = device_.allocate<ValueRange>(
      reduced_extent(field.extent, {brick_side, brick_side, brick_side}));
  for_each(device_, bricks.extent().count(), FindBrickRanges{field, bricks});
  return {*spare, summarise(device_, field),
          std::make_shared<PitchedBuffer<ValueRange>>(std::move(bricks))};
}

std::shared_ptr<Layer> LayerMaker::make(const Geometry& geometry, const Channels& fields) {
  const Extent extent = geometry.shape.extent();
  for (int axis = 0; axis < 3; ++axis) {
    if (extent[axis] > device_.largest_texture()[axis]) {
      throw Error("a result of {} voxels cannot be shown: a texture on this GPU holds at most {}",
                  to_string(extent), to_string(device_.largest_texture()));
    }
  }
  auto layer = std::make_shared<Layer>(Layer{owned_, geometry, {}});
  for (const ConstField& field : fields) layer->channels.push_back(load(field));
  if (geometry.vector_field) {
    const Buffer magnitude = device_.allocate(extent);
    generate(device_, magnitude.field(), Magnitude{fields.at(0), fields.at(1), fields.at(2)});
    layer->channels.push_back(load(magnitude));
  }
  return layer;
}

std::shared_ptr<const Layer> LayerMaker::make_difference(const Layer& after, const Layer& before) {
  Uploaded difference{after.geometry};
  Geometry& geometry = difference.geometry;
  if (before.geometry.shape.c < geometry.shape.c) {
    geometry.shape.c = before.geometry.shape.c;
    geometry.vector_field = false;
    geometry.forget_channels();
  }
  const Affine map = frame_to_voxels(geometry, before.geometry)
                         .after(frame_to_voxels(geometry, geometry).inverse());
  // Interpolation would blur the rounding of a grid that is the same.
  const auto is_whole = [](Vec3 v) { return length(v - rounded(v)) < 1e-4; };
  const bool is_aligned = is_whole(map.offset) && is_whole(map.columns.z) &&
                          is_whole(map.columns.y) && is_whole(map.columns.x);
  for (Index c = 0; c < geometry.shape.c; ++c) {
    const Buffer& buffer =
        difference.buffers.emplace_back(device_.allocate(geometry.shape.extent()));
    generate(device_, buffer.field(),
             Difference{after.channels[c].voxels(),
                        {before.channels[c].voxels(), placement_of(map), !is_aligned}});
  }
  const auto layer = make(geometry, difference.channels());
  layer->is_difference = true;
  layer->is_reduced = after.is_reduced;
  layer->geometry.labels = false;
  return layer;
}

void LayerMaker::release_spares() {
  std::erase_if(textures_, [](const auto& texture) { return texture.use_count() == 1; });
}

Point reduction_to_fit(const Geometry& geometry, Bytes free_memory, Extent largest_texture) {
  const Extent extent = geometry.shape.extent();
  // A buffer and a texture for each channel, and a second texture while the time point changes.
  const Index copies =
      (geometry.shape.c + (geometry.vector_field ? 1 : 0)) * (geometry.shape.t > 1 ? 3 : 2);
  Point reduction;
  for (int axis = 0; axis < 3; ++axis)
    reduction[axis] = 1 + (extent[axis] - 1) / largest_texture[axis];
  const auto fits = [&](Index percent) {
    return float_volumes(reduced_extent(extent, reduction), copies).count() <=
           free_memory.count() / 100 * percent;
  };
  if (fits(85)) return reduction;
  // Once it is reduced at all, it leaves room for steps on a box.
  while (!fits(40) && reduced_extent(extent, reduction).count() > 1) {
    const Vec3 voxel = Vec3(geometry.voxel_size()) * reduction;
    int finest = -1;
    for (int axis = 0; axis < 3; ++axis) {
      if (reduction[axis] < extent[axis] && (finest < 0 || voxel[axis] < voxel[finest]))
        finest = axis;
    }
    ++reduction[finest];
  }
  return reduction;
}

std::shared_ptr<const Volume> downloaded(Device& device, Geometry geometry,
                                         const Channels& fields) {
  geometry.shape.t = 1;
  auto volume = std::make_shared<Volume>(std::move(geometry), DType::float32);
  for (Index c = 0; c < std::ssize(fields); ++c) device.download(fields[c], volume->view(0, c));
  return volume;
}

Uploaded upload_box(Device& device, const Volume& volume, Index time_point, const Box& box) {
  Uploaded result{geometry_of_box(volume.geometry(), box), {}};
  for (Index c = 0; c < volume.shape().c; ++c) {
    const Buffer& buffer = result.buffers.emplace_back(device.allocate(box.extent));
    if (device.upload(volume.view(time_point, c).crop(box), buffer) > 0) {
      throw Error(
          "the volume holds values too large for float32, in which it is shown. Scale it down "
          "first");
    }
  }
  return result;
}

Uploaded upload_reduced(Device& device, const Volume& volume, Index time_point, Point reduction) {
  if (reduction == Point{1, 1, 1})
    return upload_box(device, volume, time_point, {{}, volume.extent()});
  const Geometry& whole = volume.geometry();
  const Extent extent = reduced_extent(volume.extent(), reduction);
  Uploaded result{geometry_of_box(whole, {{}, extent}), {}};
  result.geometry.origin = whole.world_position((Vec3(reduction) - Vec3::all(1)) * 0.5);
  for (int axis = 0; axis < 3; ++axis)
    result.geometry.spacing[axis] = whole.voxel_size()[axis] * Vec3(reduction)[axis];
  Volume means({Shape::of(extent)}, DType::float32);
  for (Index c = 0; c < volume.shape().c; ++c) {
    average_blocks(volume.view(time_point, c), reduction, whole.labels, means);
    result.buffers.push_back(uploaded(device, means.view()));
  }
  return result;
}

}  // namespace voxmill::internal::render
