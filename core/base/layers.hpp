#pragma once

// Each layer has a namespace, from which it sees the layers beneath it and no others.

namespace voxmill::internal {

// clang-format off
namespace base {}
namespace data { using namespace base; }
namespace io { using namespace data; }
namespace kernels { using namespace data; }
namespace shaders { using namespace kernels; }
namespace backend { using namespace kernels; }
namespace expression { using namespace backend; }  // later layers spell out its name
namespace ops { using namespace backend; }
namespace exec { using namespace ops; using namespace io; }
namespace batch { using namespace exec; }
namespace render { using namespace backend; using namespace shaders; }
namespace figure { using namespace batch; using namespace render; }
namespace live { using namespace figure; }

// The front ends.
namespace cli { using namespace live; }
namespace gui { using namespace cli; }
namespace library { using namespace batch; }
namespace python { using namespace live; }
// clang-format on

}  // namespace voxmill::internal
