# What building and running Voxmill needs. scripts/voxmill installs it into build/env.
name: voxmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=14
  - cmake>=3.26
  - ninja
  - pkg-config
  - sysroot_linux-64=2.28  # the oldest glibc that the results run on
  # CUDA
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - libcufft-dev
  # General
  - cli11
  - fmt
  - nlohmann_json
  - tbb-devel
  - tomlplusplus
  # File formats
  - blosc
  - bzip2
  - dcmtk
  - giflib
  - hdf5=1.14  # later ones bring in Amazon's libraries
  - jxrlib
  - libcurl
  - liblzf
  - libpng
  - libtiff
  - libzip
  - lz4-c
  - openh264
  - openjpeg
  - pugixml
  - zlib
  - zlib-ng
  - zstd
  # Figures
  - font-ttf-ibm-plex-sans
  - freetype
  # Viewer
  - font-ttf-source-code-pro
  - glad
  - glfw
  - imgui
  - implot
  - libgl-devel
  # The Python module, and bundling libraries on installation
  - nanobind>=2.4
  - patchelf
  - python=3.12
  # Tests
  - gtest
