# A user's tools, for scripts/check-install. This Python is not the one that builds the wheel.
name: voxmill-user
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake
  - ninja
  - pip
  - python=3.13
