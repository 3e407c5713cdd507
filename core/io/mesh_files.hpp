#pragma once

#include <filesystem>

#include "data/mesh.hpp"

namespace voxmill::internal::io {

// Binary STL or PLY, or glTF in either form, as the name's extension says.
std::string encode_mesh(const std::filesystem::path& path, const Mesh& mesh);

}  // namespace voxmill::internal::io
