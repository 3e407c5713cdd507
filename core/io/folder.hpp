#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "io/format.hpp"

namespace voxmill::internal::io {

// What a folder holds, in natural order ("a2" before "A10") and without hidden names.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);
std::vector<std::filesystem::path> folders_in(const std::filesystem::path& folder);

// A file that a header names, which joins the input's files. It lies beside the header or, if that
// is a link, beside its target. Headers from Windows may differ from the disk in case and slashes.
std::filesystem::path file_beside(const Input& header, std::string_view name);

}  // namespace voxmill::internal::io
