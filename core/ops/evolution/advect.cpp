#include "backend/loops.hpp"
#include "kernels/advection.hpp"
#include "ops/companion.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::ops {
namespace {

enum class Interpolation { exact, hardware };
std::vector<std::string> choice_names(Interpolation) { return {"exact", "hardware"}; }

Channels channels_of(const VectorField& field) { return {field.x, field.y, field.z}; }

struct Steps {
  Device& device;
  Extent extent;
  Index count;
  float dt;
};

// A vector field that carries itself.
class SelfRunner final : public Runner {
 public:
  explicit SelfRunner(const Steps& steps)
      : Runner(steps.count),
        steps_(steps),
        buffers_(steps.device.allocate_vector(steps.extent),
                 steps.device.allocate_vector(steps.extent)) {}

  Channels result() override { return channels_of(result_); }

 private:
  void advance(Monitor&) override {
    const ConstVectorField source =
        steps_done() == 0 ? item().vector() : ConstVectorField(buffers_.latest());
    const VectorField spare = buffers_.spare();
    result_ = {target_or(spare.x, 0), target_or(spare.y, 1), target_or(spare.z, 2)};
    generate(steps_.device, result_, AdvectSelf{source, steps_.dt});
    buffers_.swap();
  }

  Steps steps_;
  PingPong<VectorBuffer> buffers_;
  VectorField result_;
};

// The texture loop: copy the pitched buffer to the array, sample that into the buffer, repeat.
class SelfTextureRunner final : public Runner {
 public:
  explicit SelfTextureRunner(const Steps& steps)
      : Runner(steps.count),
        steps_(steps),
        texture_(steps.device.make_texture<Texel4>(steps.extent)),
        texels_(steps.device.allocate<Texel4>(steps.extent)),
        output_(steps.device.allocate_vector(steps.extent)) {}

  Channels result() override {
    generate(steps_.device, output_.field(), UnpackTexels{texels_});
    return channels_of(output_.field());
  }

 private:
  void begin(Monitor&) override {
    generate(steps_.device, texels_.field(), PackTexels{item().vector()});
  }

  void advance(Monitor&) override {
    texture_->load(texels_);
    sample(steps_.device, *texture_, texels_.field(), AdvectSelfTexture{steps_.dt});
  }

  Steps steps_;
  std::unique_ptr<Texture<Texel4>> texture_;
  PitchedBuffer<Texel4> texels_;
  VectorBuffer output_;
};

// A scalar carried by a given velocity.
class CarriedRunner final : public Runner {
 public:
  CarriedRunner(const Steps& steps, VolumeArgument velocity, Interpolation interpolation)
      : Runner(steps.count),
        steps_(steps),
        host_velocity_(std::move(velocity)),
        velocity_(steps.device.allocate_vector(steps.extent)),
        latest_(steps.device.allocate(steps.extent)) {
    if (interpolation == Interpolation::hardware) {
      texture_ = steps.device.make_texture<float>(steps.extent);
    } else {
      spare_ = steps.device.allocate(steps.extent);
    }
  }

  Channels result() override { return {latest_}; }

 private:
  void begin(Monitor&) override {
    const Index time_point = host_velocity_->shape().t == 1 ? 0 : item().time_point;
    if (time_point == velocity_time_point_) return;
    steps_.device.upload(host_velocity_->view(time_point, 0), velocity_.x);
    steps_.device.upload(host_velocity_->view(time_point, 1), velocity_.y);
    steps_.device.upload(host_velocity_->view(time_point, 2), velocity_.z);
    velocity_time_point_ = time_point;
  }

  void advance(Monitor&) override {
    const ConstField source = steps_done() == 0 ? item().field() : ConstField(latest_.field());
    if (texture_) {
      texture_->load(source);
      sample(steps_.device, *texture_, latest_.field(),
             AdvectScalarTexture{velocity_.field(), steps_.dt});
    } else {
      generate(steps_.device, spare_.field(), AdvectScalar{source, velocity_.field(), steps_.dt});
      std::swap(latest_, spare_);
    }
  }

  Steps steps_;
  VolumeArgument host_velocity_;
  std::optional<Index> velocity_time_point_;
  VectorBuffer velocity_;
  Buffer latest_;
  Buffer spare_;
  std::unique_ptr<Texture<float>> texture_;
};

struct Advect {
  static constexpr auto name = "advect";
  static constexpr auto summary = "Carry a volume along a velocity field";
  static constexpr auto example = "--velocity flow.npy --iterations 20 --dt 0.5";

  VolumeArgument velocity;
  Index iterations = 1;
  double dt = 1;
  Interpolation interpolation = Interpolation::exact;

  void parameters(auto& visit) {
    visit("velocity", velocity, "Three channels, x, y and z, in voxels per unit time",
          otherwise("the input, which then carries itself"));
    visit("iterations", iterations, "How many steps to take", at_least(1));
    visit("dt", dt, "The time step; a negative one runs backwards");
    visit(
        "interpolation", interpolation,
        "exact is trilinear in float32; hardware uses the texture unit, whose weights have 8 bits");
  }

  Footprint footprint(const Geometry& input) const {
    const Extent extent = input.shape.extent();
    if (velocity) {
      const Shape& shape = velocity->shape();
      if (shape.c != 3 || shape.extent() != extent || (shape.t != 1 && shape.t != input.shape.t)) {
        throw Error(
            "--velocity is {}, but it must be {} with 3 channels (x, y, z), and have one time "
            "point or as many as the input",
            to_string(shape), to_string(extent));
      }
      require_finite(*velocity, "velocity");
      return {.output = input, .memory = float_volumes(extent, 5)};
    }
    if (input.shape.c != 3) {
      throw Error(
          "without --velocity the input must be a vector field with 3 channels (x, y, z), but it "
          "has {}",
          input.shape.c);
    }
    return {.output = input,
            .memory = float_volumes(extent, interpolation == Interpolation::exact ? 6 : 11),
            .needs_finite_input = true,
            .item_inputs = 3,
            .item_outputs = 3};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Steps steps{device, input.shape.extent(), iterations, static_cast<float>(dt)};
    for (int axis = 0; axis < 3; ++axis) {
      if (interpolation == Interpolation::hardware &&
          steps.extent[axis] > device.largest_texture()[axis]) {
        throw Error(
            "a texture on this GPU holds at most {} voxels, and the volume is {}. Use "
            "--interpolation exact",
            to_string(device.largest_texture()), to_string(steps.extent));
      }
    }
    if (velocity) return std::make_unique<CarriedRunner>(steps, velocity, interpolation);
    if (interpolation == Interpolation::exact) return std::make_unique<SelfRunner>(steps);
    return std::make_unique<SelfTextureRunner>(steps);
  }
};

}  // namespace

OperationType advect_operation() { return declare<Advect>(); }

}  // namespace voxmill::internal::ops
