# What building and running Voxmill needs. scripts/voxmill installs it into build/env.
name: voxmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=14
  - cmake>=3.25
  - ninja
  - pkg-config
  # CUDA
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - libcufft-dev
  # General
  - cli11
  - fmt
  - nlohmann_json
  - tbb-devel
  # File formats
  - blosc
  - bzip2
  - dcmtk
  - libpng
  - libtiff
  - pugixml
  - zlib
  - zlib-ng
  - zstd
  # Viewer
  - glad
  - glfw
  - imgui
  - libgl-devel
  # Tests
  - gtest
