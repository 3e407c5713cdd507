#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "base/error.hpp"

namespace voxmill::internal::io {

// Runs `work`, and puts "cannot VERB 'PATH': " before the message of an Error from it.
void naming_errors(std::string_view verb, const std::filesystem::path& path,
                   const std::function<void()>& work);

}  // namespace voxmill::internal::io
