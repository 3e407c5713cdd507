#pragma once

#include <cstdint>

// All that the program asks of MPI. Its libraries differ in their binary interfaces, so plugin.cpp
// is compiled against the mpi.h of each. MPI ends the whole job itself if a call fails.

struct VoxmillMpi {
  static constexpr int current_version = 1;
  static constexpr int any_rank = -1;

  struct Places {
    int rank;
    int size;
    int local_rank;
    int local_size;
  };
  using Request = std::uint64_t;

  int version;
  // False if threads may not take turns in calling it.
  bool (*start)(Places& places);
  void (*finish)();
  Request (*send)(const void* bytes, int size, int rank, int tag);
  Request (*receive)(void* bytes, int size, int rank, int tag);
  bool (*has_message)(int tag);
  // `everyones` gets `size` bytes from each rank.
  Request (*gather)(const void* mine, int size, void* everyones);
  bool (*is_done)(Request& request);
};

extern "C" [[gnu::visibility("default")]] const VoxmillMpi voxmill_mpi;
