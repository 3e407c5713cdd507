# What the tests and the checks need beyond environment.yml. scripts/test installs it into
# build/env-dev.
name: voxmill-dev
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Checks
  - clang=22  # clang-tidy needs its built-in headers
  - clang-format=22
  - clang-tools=22
  - mypy
  - ruff
  - shellcheck
  # End-to-end tests
  - python=3.12
  - numpy
  - openmpi
  - pillow
  - pytest
  - pytest-timeout
  - pytest-xdist
  - scikit-image
  - scipy
  - tifffile
  # Other readers and writers of the file formats
  - ffmpeg=*=lgpl*
  - h5py
  - imagecodecs
  - lxml
  - mrcfile
  - nibabel
  - pydicom
  - pynrrd
  - simpleitk
  - trimesh
  - zarr>=3
  # The Python package
  - dask-core
  - pip
  - scikit-build-core
  - xarray
  # The microscopes' formats, and OME's schema
  - pip: [czifile, liffile, mrc, nd2, ome-types, pylibCZIrw]
