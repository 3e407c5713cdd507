#pragma once

#include "io/io.hpp"
#include "live/stack.hpp"

namespace voxmill::internal::live {

// A file that the window asks for.
struct SaveRequest {
  std::filesystem::path path;
  std::optional<DType> dtype;
  WriteOptions options;
  // Of the file that is open.
  FileHeader input{};
  // Of those that must not be replaced.
  std::vector<FileHeader> others{};
};

// Writes what a recipe, which may be empty, makes of `input`. `lend` can first give the executor
// results that are had already.
void save_result(const Lockstep::Context& context, const Recipe& recipe,
                 std::shared_ptr<Source> input, const SaveRequest& request,
                 const std::function<void(Executor&)>& lend = {});

}  // namespace voxmill::internal::live
