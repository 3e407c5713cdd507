#pragma once

#include "figure/flags.hpp"
#include "live/session/session.hpp"

// Figures and movies of the panes that a session shows.

namespace voxmill::internal::live {

// Leaves it to the active layer's worker. Through time or iterations, that runs a copy of the work.
// Throws if the flags do not suit the file.
void export_figure(Session& session, const std::filesystem::path& path, FigureFlags flags,
                   bool is_movie);

// `render`, for saved work. Of the flags that set a scene it takes only --view and --time.
void render_work(const std::filesystem::path& work, const std::filesystem::path& output,
                 const Arguments& arguments, Device& device, Monitor& monitor);

}  // namespace voxmill::internal::live
