#pragma once

#include "io/format.hpp"
#include "io/formats/tiff/file.hpp"
#include "io/placing.hpp"

namespace voxmill::internal::io {

// Pages of one kind, arranged as a volume. A page with several samples holds that many channels.
struct TiffStack {
  std::string format = "tiff";
  Geometry geometry{};
  std::vector<TiffPage> pages{};
  // How the pages follow one another, slowest first: letters of "tcz".
  std::string page_axes{};
  Index series = 1;
  // How many its description speaks of, for all series together.
  Index files = 1;

  // Sets the shape from the number of pages along each of `axes`, and returns their product.
  Index arrange(std::span<const Index> counts, std::string_view axes);
  // Puts the pages in order by a place for each, and returns where each was.
  std::vector<std::size_t> arrange_by(const std::vector<Place>& places, const Input& input);
  // Does that by --shape and --axes, if the user gave a shape.
  void arrange_as_told(const ReadOptions& options);
  // Throws if a page cannot be read.
  void check_pages() const;
  // The page axes, and then a page's own.
  std::string axes() const;
  Index page_count() const {
    return geometry.shape.t * geometry.shape.c / pages[0].samples * geometry.shape.z;
  }
  // For a file with one directory, after whose pixels the other pages follow: adds those.
  void add_pages_without_directories();
};

// Takes the pixel size from a resolution, unless that is one of screens and printers.
void take_resolution(const TiffTags& tags, Geometry& geometry);

// One file, by its description if it has one.
TiffStack read_tiff_stack(const Input& input);

std::unique_ptr<VolumeReader> open_stack(TiffStack stack, Index level);

}  // namespace voxmill::internal::io
