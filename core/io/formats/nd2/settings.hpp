#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.hpp"

namespace voxmill::internal::io {

// A tree of an ND2 file's metadata, which is binary from version 3 on, and XML before. Asking for
// what is not there gives an empty one.
struct Nd2Setting {  // NOLINT(misc-no-recursion): the parsers limit the depth
  std::string name;
  std::optional<double> number;
  // Or bytes.
  std::string text;
  std::vector<Nd2Setting> members;

  // Without the wrappers around its contents.
  static Nd2Setting parse(std::string_view chunk);

  const Nd2Setting& operator[](std::string_view key) const;
  const Nd2Setting& at(std::size_t index) const;
  // 0 unless it is a count.
  Index count() const;
  // Of a list of flags, which is either bytes or members. What it does not list is set.
  bool is_set(std::size_t index) const;
};

}  // namespace voxmill::internal::io
