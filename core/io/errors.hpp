#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "base/error.hpp"

namespace voxmill::internal::io {

// The user has to choose among several images.
class SeveralSeries : public Error {
 public:
  SeveralSeries(const std::string& message, std::size_t how_many)
      : Error("{}", message), count(how_many) {}

  std::size_t count;
};

// Runs `work`, and puts "cannot VERB 'PATH': " before the message of an Error from it.
void naming_errors(std::string_view verb, const std::filesystem::path& path,
                   const std::function<void()>& work);

}  // namespace voxmill::internal::io
