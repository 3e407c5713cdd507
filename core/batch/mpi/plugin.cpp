#include "batch/mpi/plugin.hpp"

#include <mpi.h>

#include <cstring>

namespace {

using Request = VoxmillMpi::Request;

// A handle is a number in one library and a pointer in the other.
struct Handle {
  MPI_Request own;
};
static_assert(sizeof(Handle) <= sizeof(Request));

Request stored(MPI_Request request) {
  const Handle handle{request};
  Request bits = 0;
  std::memcpy(&bits, &handle, sizeof handle);
  return bits;
}

bool start(VoxmillMpi::Places& places) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &places.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &places.size);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &places.local_rank);
  MPI_Comm_size(machine, &places.local_size);
  MPI_Comm_free(&machine);
  return provided >= MPI_THREAD_SERIALIZED;
}

void finish() { MPI_Finalize(); }

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the caller waits for these requests
Request send(const void* bytes, int size, int rank, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(bytes, size, MPI_BYTE, rank, tag, MPI_COMM_WORLD, &request);
  return stored(request);
}

Request receive(void* bytes, int size, int rank, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(bytes, size, MPI_BYTE, rank == VoxmillMpi::any_rank ? MPI_ANY_SOURCE : rank, tag,
            MPI_COMM_WORLD, &request);
  return stored(request);
}

Request gather(const void* mine, int size, void* everyones) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(mine, size, MPI_BYTE, everyones, size, MPI_BYTE, MPI_COMM_WORLD, &request);
  return stored(request);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

bool has_message(int tag) {
  int waiting = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &waiting, MPI_STATUS_IGNORE);
  return waiting != 0;
}

bool is_done(Request& request) {
  Handle handle{};
  std::memcpy(&handle, &request, sizeof handle);
  int done = 0;
  MPI_Test(&handle.own, &done, MPI_STATUS_IGNORE);
  request = stored(handle.own);
  return done != 0;
}

}  // namespace

extern "C" const VoxmillMpi voxmill_mpi{
    VoxmillMpi::current_version, start, finish, send, receive, has_message, gather, is_done};
