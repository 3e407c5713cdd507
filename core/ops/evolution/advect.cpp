#include <algorithm>

#include "backend/loops.hpp"
#include "kernels/advection.hpp"
#include "ops/declaration.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::ops {
namespace {

enum class Interpolation { exact, hardware };
std::vector<std::string> choice_names(Interpolation) { return {"exact", "hardware"}; }

Channels channels_of(const VectorField& field) { return {field.x, field.y, field.z}; }
std::vector<Field> fields_of(const VectorField& field) { return {field.x, field.y, field.z}; }

struct Steps {
  Device& device;
  Extent extent;
  Index count;
  float dt;
};

// A vector field that carries itself.
class SelfRunner final : public ResumableRunner {
 public:
  explicit SelfRunner(const Steps& steps)
      : ResumableRunner(steps.device, steps.count),
        steps_(steps),
        buffers_(steps.device.allocate_vector(steps.extent),
                 steps.device.allocate_vector(steps.extent)) {}

  Channels result() override { return channels_of(result_); }
  bool raises_alarm() const override { return true; }
  std::vector<Field> state() override { return fields_of(buffers_.latest()); }
  std::vector<std::string> state_names() override { return vector_state_names(); }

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
  VectorField result_ = buffers_.latest();
};

// The texture loop: copy the pitched buffer to the array, sample that into the buffer, repeat.
class SelfTextureRunner final : public ResumableRunner {
 public:
  explicit SelfTextureRunner(const Steps& steps)
      : ResumableRunner(steps.device, steps.count),
        steps_(steps),
        texture_(steps.device.make_texture<Texel4>(steps.extent)),
        texels_(steps.device.allocate<Texel4>(steps.extent)),
        output_(steps.device.allocate_vector(steps.extent)) {}

  Channels result() override {
    state();
    return channels_of(output_.field());
  }
  std::vector<Field> state() override {
    if (std::exchange(packed_, false))
      generate(steps_.device, output_.field(), UnpackTexels{texels_});
    return fields_of(output_.field());
  }
  std::vector<std::string> state_names() override { return vector_state_names(); }

 private:
  void set_out(Monitor&) override { packed_ = false; }

  void advance(Monitor&) override {
    if (!std::exchange(packed_, true)) {
      generate(steps_.device, texels_.field(),
               PackTexels{steps_done() == 0 ? item().vector() : ConstVectorField(output_.field())});
    }
    texture_->load(texels_);
    sample(steps_.device, *texture_, texels_.field(), AdvectSelfTexture{steps_.dt});
  }

  Steps steps_;
  std::unique_ptr<Texture<Texel4>> texture_;
  PitchedBuffer<Texel4> texels_;
  VectorBuffer output_;
  bool packed_ = false;
};

// A scalar carried by a given velocity.
class CarriedRunner final : public ResumableRunner {
 public:
  CarriedRunner(const Steps& steps, Interpolation interpolation)
      : ResumableRunner(steps.device, steps.count),
        steps_(steps),
        latest_(steps.device.allocate(steps.extent)) {
    if (interpolation == Interpolation::hardware) {
      texture_ = steps.device.make_texture<float>(steps.extent);
    } else {
      spare_ = steps.device.allocate(steps.extent);
    }
  }

  Channels result() override { return {latest_}; }
  bool raises_alarm() const override { return true; }
  std::vector<Field> state() override { return {latest_}; }

 private:
  void advance(Monitor&) override {
    const ConstField source = steps_done() == 0 ? item().field() : ConstField(latest_.field());
    if (texture_) {
      texture_->load(source);
      sample(steps_.device, *texture_, latest_.field(),
             AdvectScalarTexture{item().vector(1), steps_.dt});
    } else {
      generate(steps_.device, spare_.field(), AdvectScalar{source, item().vector(1), steps_.dt});
      std::swap(latest_, spare_);
    }
  }

  Steps steps_;
  Buffer latest_;
  Buffer spare_;
  std::unique_ptr<Texture<float>> texture_;
};

struct Advect {
  static constexpr auto name = "advect";
  static constexpr auto summary = "Carry a volume along a velocity field";
  static constexpr auto example = "--velocity flow.npy --iterations 20 --dt 0.5";
  static Traits traits() { return {.family = Family::evolution, .carries_on = true}; }

  VolumeInput velocity;
  Index iterations = 1;
  double dt = 1;
  Interpolation interpolation = Interpolation::exact;

  void parameters(auto& visit) {
    visit("velocity", velocity, "Three channels, x, y and z, in voxels per unit time",
          otherwise("the input, which then carries itself"));
    visit("iterations", iterations, "How many steps to take",
          at_least(1).counts_steps().starting_at("20"));
    visit("dt", dt, "The time step; a negative one runs backwards", Terms{}.starting_at("0.5"));
    visit(
        "interpolation", interpolation,
        "exact is trilinear in float32; hardware uses the texture unit, whose weights have 8 bits");
  }

  void check(const Geometry& input, Monitor&) const {
    const Shape& shape = velocity ? velocity->shape : input.shape;
    if (!velocity && shape.c != 3) {
      throw Error(
          "without --velocity the input must be a vector field with 3 channels (x, y, z), but it "
          "has {}",
          shape.c);
    }
    const Extent extent = input.shape.extent();
    if (shape.c != 3 || shape.extent() != extent || (shape.t != 1 && shape.t != input.shape.t)) {
      throw Error(
          "--velocity is {}, but it must be {} with 3 channels (x, y, z), and have one time "
          "point or as many as the input",
          to_string(shape), to_string(extent));
    }
  }

  Footprint footprint(const Geometry& input) const {
    const Extent extent = input.shape.extent();
    // A field that carries itself never gets faster than it starts.
    const auto reach = [extent, step = std::abs(dt)](std::span<const Statistics> components) {
      Extent voxels;
      for (int axis = 0; axis < 3; ++axis) {
        const Statistics& along = components[2 - axis];
        const double furthest = step * std::max({along.max, -along.min, 0.0});
        voxels[axis] =
            1 + static_cast<Index>(std::min(furthest, static_cast<double>(extent[axis])));
      }
      return voxels;
    };
    const Index own_volumes = interpolation == Interpolation::exact ? 6 : 11;
    return {.output = input,
            .memory = float_volumes(extent, velocity ? 2 : own_volumes),
            .needs_finite_input = !velocity,
            .item_inputs = velocity ? 1 : 3,
            .item_outputs = velocity ? 1 : 3,
            .item_others = 3,
            .steps_alone = iterations > 1 ? iterations : 0,
            .survey = Survey{velocity ? 1U : 0U, reach}};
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
    if (velocity) return std::make_unique<CarriedRunner>(steps, interpolation);
    if (interpolation == Interpolation::exact) return std::make_unique<SelfRunner>(steps);
    return std::make_unique<SelfTextureRunner>(steps);
  }
};

}  // namespace

OperationType advect_operation() { return declare<Advect>(); }

}  // namespace voxmill::internal::ops
