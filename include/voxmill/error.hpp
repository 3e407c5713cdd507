#pragma once

#include <stdexcept>

#define VOXMILL_API __attribute__((visibility("default")))

namespace voxmill {

// A job that failed. The message names the cause and, where there is one, the way out.
class VOXMILL_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A call that is wrong as written, such as an unknown parameter or a value out of range.
class VOXMILL_API UsageError : public Error {
 public:
  using Error::Error;
};

class VOXMILL_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace voxmill
