#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/layers.hpp"

// The names of the files that go with an output.

namespace voxmill::internal::io {

inline constexpr std::string_view record_suffix = ".voxmill.json";

// `name`, or else its start and a hash of it, so that `spare` more bytes fit in a file's name.
std::string with_room(const std::string& name, std::size_t spare);
// The start of `name` up to `length`, and a hash of all of it.
std::string abridged(const std::string& name, std::size_t length);

// Whether it starts with http:// or https://.
bool is_url(const std::filesystem::path& path);
// The absolute path, or the URL as it is.
std::filesystem::path from_anywhere(const std::filesystem::path& path);

// Without the slash that a folder's path may end in.
std::filesystem::path without_slash(const std::filesystem::path& path);
std::filesystem::path record_beside(const std::filesystem::path& output);
// Whether anything bears the name, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

// A name may be any bytes, but JSON and TOML hold only Unicode. In text that is not UTF-8, each
// byte B from 128 on becomes the private character U+F0000 + B.
std::string bytes_as_text(std::string_view bytes);
std::string text_as_bytes(std::string_view text);

}  // namespace voxmill::internal::io
