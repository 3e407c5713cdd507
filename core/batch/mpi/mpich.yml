# MPICH, for the plugin's mpi.h and for the tests. It goes into build/mpi/mpich, since two MPIs
# cannot share an environment.
name: voxmill-mpich
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mpich
