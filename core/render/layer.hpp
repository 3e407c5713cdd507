#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/device.hpp"
#include "data/volume.hpp"
#include "kernels/summary.hpp"
#include "shaders/sampling.hpp"

namespace voxmill::internal::render {

// One time point of a volume in 3D textures, ready to be sampled from any thread.
struct Layer {
  struct Channel {
    std::shared_ptr<Texture<float>> texture;
    Summary summary;
    // By which rays pass over what cannot show.
    std::shared_ptr<const PitchedBuffer<ValueRange>> bricks;

    Voxels voxels() const { return {texture->sampler(), texture->extent(), *bricks}; }
  };

  // Set where the layer may outlive whoever made it.
  std::shared_ptr<const Device> device;
  Geometry geometry;
  std::vector<Channel> channels;  // as shown_channel_names lists them
  bool is_difference = false;
  bool is_reduced = false;  // it has fewer voxels than the part of the volume that it stands for
};

// Any three channels can be taken for the components of a vector.
inline Geometry as_vectors(Geometry geometry, bool wanted) {
  geometry.vector_field |= wanted && geometry.shape.c == 3;
  return geometry;
}

// Copies fields into textures, and reuses those that no layer holds any longer.
class LayerMaker {
 public:
  explicit LayerMaker(Device& device) : device_(device) {}
  explicit LayerMaker(const std::shared_ptr<Device>& device) : owned_(device), device_(*device) {}

  // Both wait for the device.
  std::shared_ptr<Layer> make(const Geometry& geometry, const Channels& fields);
  // On the grid of `after`, for the channels that both have. It is NaN beyond `before`.
  std::shared_ptr<const Layer> make_difference(const Layer& after, const Layer& before);
  void release_spares();

 private:
  Layer::Channel load(ConstField field);

  std::shared_ptr<Device> owned_;
  Device& device_;
  std::vector<std::shared_ptr<Texture<float>>> textures_;
};

// How many voxels of each axis must be merged into one for a layer to fit; ones if it fits whole.
Point reduction_to_fit(const Geometry& geometry, Bytes free_memory, Extent largest_texture);

// The channels of one time point in device memory.
struct Uploaded {
  Geometry geometry;
  std::vector<Buffer> buffers;

  Channels channels() const { return {buffers.begin(), buffers.end()}; }
};

// As a volume of one time point.
std::shared_ptr<const Volume> downloaded(Device& device, Geometry geometry, const Channels& fields);
Uploaded upload_box(Device& device, const Volume& volume, Index time_point, const Box& box);
// Each voxel is the mean of `reduction` voxels, and the whole lies where the volume does.
Uploaded upload_reduced(Device& device, const Volume& volume, Index time_point, Point reduction);

}  // namespace voxmill::internal::render
