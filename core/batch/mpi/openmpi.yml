# Open MPI, for the plugin's mpi.h and for the tests. It goes into build/mpi/openmpi, since two MPIs
# cannot share an environment.
name: voxmill-openmpi
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openmpi
