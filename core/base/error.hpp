#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "base/layers.hpp"

namespace voxmill::internal::base {

// A job that failed. The message names the cause and, where there is one, the way out.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}

  // The parameter to change, where that is known.
  std::string parameter;
};

template <class Failure>
Failure about(std::string_view parameter, Failure failure) {
  failure.parameter = parameter;
  return failure;
}

// A call that is wrong as written: an unknown flag, a value out of range.
class UsageError : public Error {
 public:
  using Error::Error;
};

class NoSuchFile : public Error {
 public:
  using Error::Error;
};

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

}  // namespace voxmill::internal::base
