#include "io/format.hpp"

#include <array>

#include "base/text.hpp"

namespace voxmill::internal {

extern const InputFormat npy_input, tiff_input;
extern const OutputFormat imagej_output, npy_output;

std::span<const InputFormat* const> input_formats() {
  static constexpr std::array formats{&tiff_input, &npy_input};
  return formats;
}

std::span<const OutputFormat* const> output_formats() {
  static constexpr std::array formats{&imagej_output, &npy_output};
  return formats;
}

std::string_view matching_extension(const std::filesystem::path& path,
                                    std::string_view extensions) {
  std::string name = to_lower(path.native());
  while (name.ends_with('/')) name.pop_back();
  for (const std::string_view extension : words_of(extensions)) {
    if (name.ends_with(extension)) return extension;
  }
  return {};
}

void naming_errors(std::string_view verb, const std::filesystem::path& path,
                   const std::function<void()>& work) {
  const auto named = [&](std::string_view cause) {
    return fmt::format("cannot {} '{}': {}", verb, path.native(), cause);
  };
  try {
    work();
  } catch (const Cancelled&) {
    throw;
  } catch (const OutOfMemory& error) {
    throw OutOfMemory("{}", named(error.what()));
  } catch (const UsageError& error) {
    throw UsageError("{}", named(error.what()));
  } catch (const Error& error) {
    throw Error("{}", named(error.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error("{}", named(to_lower(error.code().message())));
  }
}

std::size_t choose_series(const std::vector<std::string>& descriptions, std::string_view cause,
                          const ReadOptions& options) {
  const Index count = std::ssize(descriptions);
  if (options.series && *options.series >= 0 && *options.series < count) return *options.series;
  if (!options.series && count == 1) return 0;
  constexpr Index most_listed = 50;
  std::string list;
  for (Index i = 0; i < std::min(count, most_listed); ++i) {
    list += fmt::format("\n  --series {}  {}", i, descriptions[i]);
  }
  if (count > most_listed) list += fmt::format("\n  and {} more", count - most_listed);
  if (options.series) throw UsageError("it has no series {}; it has:{}", *options.series, list);
  throw Error("{}; choose one with --series:{}", cause, list);
}

}  // namespace voxmill::internal
