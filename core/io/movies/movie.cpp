#include "io/movies/movie.hpp"

#include "base/text.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

class NumberedPictures final : public MovieWriter {
 public:
  explicit NumberedPictures(MovieTarget target) : target_(std::move(target)) {
    const std::string stem = target_.path.stem();
    before_ = stem + "_";
    digits_ = std::max<Index>(std::ssize(std::to_string(target_.frames - 1)), 3);
    for (Index digits = 1; digits < 10; ++digits) {
      const std::string pattern = digits == 1 ? "%d" : fmt::format("%0{}d", digits);
      const std::size_t start = stem.find(pattern);
      if (start == std::string::npos) continue;
      before_ = stem.substr(0, start);
      after_ = stem.substr(start + pattern.size());
      digits_ = digits;
    }
    for (Index frame = 0; frame < target_.frames; ++frame)
      check_writable(name_of(frame), target_.options);
  }

  void add(const Picture& frame) override {
    write_png(name_of(written_++), frame, target_.options);
  }

 private:
  std::filesystem::path name_of(Index frame) const {
    return target_.path.parent_path() / fmt::format("{}{:0{}}{}{}", before_, frame, digits_, after_,
                                                    target_.path.extension().native());
  }

  MovieTarget target_;
  std::string before_;
  std::string after_;
  Index digits_;
  Index written_ = 0;
};

}  // namespace

PictureFormat picture_format_of(const std::filesystem::path& path) {
  const std::string extension = to_lower(path.extension().native());
  if (extension == ".png") return PictureFormat::png;
  if (extension == ".mp4") return PictureFormat::mp4;
  if (extension == ".gif") return PictureFormat::gif;
  throw UsageError("'{}' must end in .png, or for a movie in .mp4 or .gif", path.native());
}

std::unique_ptr<MovieWriter> create_movie(const MovieTarget& target) {
  const PictureFormat format = picture_format_of(target.path);
  if (format == PictureFormat::png) return std::make_unique<NumberedPictures>(target);
  check_writable(target.path, target.options);
  return format == PictureFormat::gif ? create_gif(target) : create_mp4(target);
}

}  // namespace voxmill::internal::io
