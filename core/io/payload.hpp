#pragma once

#include <bit>

#include "io/compression.hpp"
#include "io/format.hpp"

// Voxels that lie back to back after a header, as most formats have them.

namespace voxmill::internal::io {

static_assert(std::endian::native == std::endian::little,
              "headers are written as they lie in memory");

Index payload_size(const Shape& shape, DType dtype);

struct Payload {
  // Starts at the first voxel.
  SourcePointer source;
  // The axes from the slowest to the fastest.
  std::string axes;
  std::endian byte_order = std::endian::little;
  Rescale rescale{};
};

// Completes the header, which needs only its format, geometry and stored type. Throws if the
// source is too short.
std::unique_ptr<VolumeReader> open_payload(FileHeader header, Payload payload, const Input& input);

// The name of the file that holds the voxels of a detached header.
std::filesystem::path data_file_for(const std::filesystem::path& header);

class PayloadWriter : public VolumeWriter {
 public:
  enum class Placement { attached, gzipped, detached };

  PayloadWriter(const Output& output, std::string_view header, std::string_view axes,
                Placement placement = Placement::attached);

  Traversal traversal() const override { return traversal_; }
  void write(const ConstBlock& source) override;
  void finish() override;

  // For what comes after the voxels, or is known only after them.
  const OutputFile& file() const { return file_; }

 private:
  Region whole_;
  DType dtype_;
  Traversal traversal_;
  Index start_;
  OutputFile file_;
  std::unique_ptr<OutputFile> detached_header_;
  std::unique_ptr<GzipWriter> gzip_;
};

}  // namespace voxmill::internal::io
