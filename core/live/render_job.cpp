#include "live/render_job.hpp"

#include "batch/flags/write_flags.hpp"
#include "batch/outputs.hpp"
#include "batch/recipe_file.hpp"
#include "io/output_file.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::live {
namespace {

struct RecipeFlag {
  std::optional<std::string> recipe;

  void parameters(auto& visit) { visit("recipe", recipe, "Run this recipe's steps first"); }
};

}  // namespace

std::vector<Parameter> RenderJob::parameters() {
  return flags_of<CameraFlags, LookFlags, FigureFlags, RecipeFlag, OverwriteFlag, ReplaceNanFlag>();
}

RenderJob::RenderJob(const Arguments& arguments, std::optional<std::filesystem::path> output,
                     Monitor& monitor)
    : monitor_(monitor),
      output_(std::move(output)),
      format_(output_ ? picture_format_of(*output_) : PictureFormat::png),
      figure_(picked<FigureFlags>(arguments)),
      looks_(picked<LookFlags>(
          arguments, [&](const std::string& path) { return files_.whole(path, monitor); })),
      camera_(completed(picked<CameraFlags>(arguments), looks_, figure_)),
      replace_nan_(picked<ReplaceNanFlag>(arguments).replace_nan),
      writing_(picked<OverwriteFlag>(arguments).options()) {
  check(figure_, format_);
  if (!output_ && figure_.moves()) throw UsageError("a movie needs the path of a file to write");
  if (const auto path = picked<RecipeFlag>(arguments).recipe) {
    recipe_ = read_recipe(*path, files_, monitor);
    if (operation_named(recipe_.back().operation).gives != ValueKind::volume)
      throw UsageError("the recipe's last step gives no volume to draw");
    warn_of_unwritten_saves(recipe_, monitor);
  }
  writing_.spared = spared_ = files_.spared();
  if (output_ && (format_ != PictureFormat::png || !figure_.moves()))
    check_writable(*output_, writing_);
}

bool RenderJob::reads_input() const { return recipe_.empty() || program_of(recipe_).reads_input(); }

std::optional<Picture> RenderJob::run(Device& device, VolumeArgument input) {
  std::vector<VolumeArgument> others = looks_.others();
  for (VolumeArgument& other : others)
    other = input ? placed_like(other, input->geometry()) : other;
  RecipeFootage footage(device, files_, monitor_,
                        {std::move(input), recipe_, others, replace_nan_,
                         camera_.vectors.has_value(), figure_.before_after, input_format_});
  Moment typical = typical_moment(footage, figure_, camera_.time);
  require_below("time", camera_.time, typical.frame.shape.t, typical.frame.shape);
  const bool in_3d = camera_.view == Arrangement::in_3d;
  const int normal = camera_.view < Arrangement::ortho
                         ? static_cast<int>(camera_.view.value_or(Arrangement::xy))
                         : 0;
  FigureFlags flags = figure_;
  if (flags.moves() || format_ != PictureFormat::png)
    flags = with_motion(flags, typical.frame, in_3d ? std::nullopt : std::optional(normal));
  check(flags, format_);
  if (flags.through != figure_.through) typical = typical_moment(footage, flags, camera_.time);

  Subject subject;
  set_looks(subject, device, typical, looks_, in_3d, monitor_);
  set_panes(subject, device, typical, camera_, flags);
  Figure figure(device, footage, std::exchange(typical, {}), std::move(subject), flags, monitor_);
  if (!output_) return figure.draw(0);
  figure.write(*output_, writing_);
  return std::nullopt;
}

}  // namespace voxmill::internal::live
