#include "cli/read_flags.hpp"

namespace voxmill::internal {

ReadOptions ReadFlags::options() const { return {}; }

}  // namespace voxmill::internal
