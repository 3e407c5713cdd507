#pragma once

#include "ops/declare/assignments.hpp"
#include "ops/declare/parameter_types.hpp"

namespace voxmill::internal::ops {

// What --kernel was given. All but a file become voxels only once the input is known.
struct KernelSource {
  enum class Kind { volume, shape, weights, formula };

  Kind kind = Kind::volume;
  std::string text;
  VolumeArgument volume;
};

// Whether it ends as the name of a file does.
bool has_extension(const std::string& text);
// What the trimmed text would be taken for. It does not look for the file.
KernelSource::Kind kind_of_kernel(const std::string& text);

// A shape is written as its name and the values of its parameters, in order, joined by ':'.
struct KernelShape {
  std::string name;
  // Each has a default to start from, but those that are required must still be written.
  std::vector<Parameter> parameters;
};
const std::vector<KernelShape>& kernel_shapes();

void describe(const KernelSource& value, Parameter& parameter);
void read(const Given& given, KernelSource& value);

// The parameters that together say what a kernel is.
struct KernelParameters {
  KernelSource source;
  std::optional<Counts> size;
  bool normalize = false;
  Assignments set;

  void parameters(auto& visit) {
    visit("kernel", source,
          "A file; a shape (ball:RADIUS, box:SIZE, gaussian:SIGMA, gabor:SIGMA:WAVELENGTH, "
          "laplacian, psf:NA:WAVELENGTH:INDEX); a formula in x, y, z and r; or weights such as '1 "
          "2 1; 2 4 2; 1 2 1'. Its "
          "centre is index n/2",
          required().starting_at("gaussian:2"));
    visit("kernel-size", size, "The sides of the grid on which a formula is sampled",
          at_least(1).unit("voxels").otherwise("out to where it fades"));
    visit("normalize", normalize, "Scale the kernel so that it sums to 1");
    visit("set", set, "Values for the parameters of a formula");
  }

  VolumeArgument volume(const Geometry& input) const;
};

// The kernel that `convolve` would use on such an input, given these arguments; those that are not
// about the kernel are ignored. Without an input, pass a Geometry with no side of 1.
VolumeArgument make_kernel(const Arguments& arguments, const Geometry& input,
                           const VolumeLoader& load);

}  // namespace voxmill::internal::ops
