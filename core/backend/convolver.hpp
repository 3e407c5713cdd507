#pragma once

#include <optional>
#include <variant>

#include "backend/buffer.hpp"
#include "kernels/boundary.hpp"
#include "kernels/complex.hpp"
#include "kernels/links.hpp"

namespace voxmill::internal::backend {

// The periodic grid that FFT convolutions run on. Data lies in its corner, as PaddedAxis describes.
struct ConvolutionGrid {
  Extent size;
  Boundary boundary = Boundary::zero;
  Extent margin;

  // A fast grid on which a centred kernel sees `boundary` beyond the image, and nothing else.
  static ConvolutionGrid around(Extent image, Extent kernel, Boundary boundary);

  Extent spectrum_extent() const { return {size.z, size.y, size.x / 2 + 1}; }
  PerAxis<PaddedAxis> padding(Extent data) const;
  // The same grid with zeros all round the data.
  ConvolutionGrid zero_padded() const { return {size, Boundary::zero, {}}; }
  friend bool operator==(const ConvolutionGrid&, const ConvolutionGrid&) = default;
};

// Whether `length` has no prime factor above 7. A grid with any other side is several times slower.
bool is_fast_length(Index length);
Index fast_length_from(Index at_least);

// An unnormalised DFT in natural order, without the negative x frequencies.
struct Spectrum : PitchedBuffer<Complex> {
  // If it has one, it is transformed along x and y alone, and holds only the planes of a kernel,
  // of which this one causes no shift.
  std::optional<Index> centre_plane{};
};

// Whether a GPU can hold the spectrum of this kernel as such planes, and the memory that it needs.
// One that has much to spare may take more.
inline bool stays_in_planes(Extent kernel, Extent grid) {
  return grid.z > 1 && 3 * kernel.z <= 2 * grid.z;
}
inline Bytes gpu_spectrum_size(Extent kernel, Extent grid) {
  return float_volumes({stays_in_planes(kernel, grid) ? kernel.z : grid.z, grid.y, grid.x}, 1);
}

enum class Direction {
  forward,
  adjoint,  // with the kernel flipped on every axis
};

using Link = std::variant<RatioLink, HeldOutLink, UpdateLink, EdgeUpdateLink, MomentumLink,
                          TrailingLink, SmoothingLink>;
// Any other link, as CUDA source that defines a struct like those. It is heavy if it reads more
// than one value for a voxel.
struct SourceLink {
  std::string_view name;
  std::string definition;
  bool is_heavy = false;
};
namespace jit {
class Kernel;
}

using LinkSums = LinkSumsOf<double>;

// FFT convolution as a chain: `load`, `filter`, any number of (`relink`, `filter`), then `store` or
// a last `relink`. A back end is free to fuse neighbouring stages. Nothing here allocates, apart
// from making spectra.
class Convolver {
 public:
  explicit Convolver(const ConvolutionGrid& grid) : grid_(grid) {}
  virtual ~Convolver() = default;

  const ConvolutionGrid& grid() const { return grid_; }

  // Says which type of link is to come, on a result of which extent, so that a back end can get
  // ready for it meanwhile.
  virtual void expect(const Link&, Extent) {}

  // Uninitialised. `transform` and `filter` take only spectra made here.
  virtual Spectrum make_spectrum() = 0;
  // One that may stay in planes, for `transform_kernel` and `filter`.
  virtual Spectrum make_kernel_spectrum(Extent /*kernel*/, Index /*centre_plane*/) {
    return make_spectrum();
  }
  // The spectrum of `input` padded with zeros. It ends any chain in progress.
  virtual void transform(ConstField input, const Spectrum& spectrum) = 0;

  // `input` may have any extent up to the grid's, and must stay as it is until `filter`.
  virtual void load(ConstField input) = 0;
  // Convolves what was loaded, keeping the corner of the result that has the extent `output`.
  virtual void filter(const Spectrum& kernel, Direction direction, Extent output) = 0;
  // Passes each voxel of the result through `link`, and loads what comes out.
  virtual void relink(const Link& link) = 0;
  // Starts compiling such a link for results of this extent. Null if the back end cannot take one,
  // or has no patience to wait for it.
  virtual std::shared_ptr<jit::Kernel> compile(const SourceLink&, Extent) { return nullptr; }
  // As `relink`, with what `compile` gave, and the struct's members.
  virtual void relink_by(const SourceLink&, jit::Kernel&, void* /*members*/) {}
  virtual void store(Field output) = 0;
  // Those of the latest link that has any. Waits for that link, but not for work queued after it.
  virtual LinkSums sums() = 0;
  // Whether NaN or infinity from a link or in a stored result raises the device's alarm.
  virtual bool raises_alarm() const { return false; }

  void convolve(ConstField input, const Spectrum& kernel, Direction direction, Field output) {
    load(input);
    filter(kernel, direction, output.extent);
    store(output);
  }

 private:
  ConvolutionGrid grid_;
};

}  // namespace voxmill::internal::backend
