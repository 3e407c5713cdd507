#include "exec/inputs.hpp"

#include "backend/field_tools.hpp"
#include "exec/array.hpp"
#include "exec/guards.hpp"

namespace voxmill::internal::exec {
namespace {

class SourceInputs final : public Inputs {
 public:
  SourceInputs(std::vector<std::shared_ptr<Source>> sources, std::optional<float> replace_nan)
      : sources_(std::move(sources)), replace_nan_(replace_nan) {}

  std::size_t count() const override { return sources_.size(); }
  const Geometry& geometry(std::size_t input) const override {
    return sources_.at(input)->geometry();
  }

  void load(Device& device, const Need& need, Field target) const override {
    check_conversion(bring(device, *sources_.at(need.input), need.part, target), "input");
    if (replace_nan_) {
      replace_not_finite(device, target, *replace_nan_);
    } else if (count_not_finite(device, target) > 0) {
      throw Error(
          "input {} holds NaN or infinity (time point {}, channel {}), which would spoil the "
          "result. Use --replace-nan VALUE",
          need.input, need.part.time_point, need.part.channel);
    }
  }

 private:
  static Index bring(Device& device, Source& source, const Part& part, Field target) {
    const auto& [t, c, box] = part;
    if (source.in_memory()) {
      const ConstStridedView view = source.view(t, c).crop(box);
      return source.on_gpu ? device.gather(view, target) : device.upload(view, target);
    }
    Index clipped = 0;
    Scratch scratch;
    const Grid pieces = pieces_of(Region::of(t, c, box), source.traversal(), Index{1} << 22);
    for (Index number = 0; number < pieces.count(); ++number) {
      const Block block = scratch.block(source.dtype(), pieces[number]);
      source.read(block);
      const Box piece = block.region.box();
      clipped +=
          device.upload(block.stack(t, c), target.crop({piece.corner - box.corner, piece.extent}));
    }
    return clipped;
  }

  std::vector<std::shared_ptr<Source>> sources_;
  std::optional<float> replace_nan_;
};

}  // namespace

std::shared_ptr<Inputs> inputs_from(std::vector<std::shared_ptr<Source>> sources,
                                    std::optional<float> replace_nan) {
  const std::vector<std::shared_ptr<Source>> others = sources.at(0)->other_series;
  sources.insert(sources.begin() + 1, others.begin(), others.end());
  return std::make_shared<SourceInputs>(std::move(sources), replace_nan);
}

}  // namespace voxmill::internal::exec
