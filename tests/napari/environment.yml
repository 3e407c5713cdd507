# A real napari, for scripts/check-napari.
name: voxmill-napari
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - napari-base
  - pyside6
  - pytest
  - pytest-qt
  - pytest-timeout
