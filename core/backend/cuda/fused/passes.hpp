#pragma once

#include <vector>

#include "kernels/boundary.hpp"
#include "kernels/fft/columns.hpp"
#include "kernels/fft/rows.hpp"

// The arguments and launch sizes of the fused kernels. Twiddles and sources are left to the caller.

namespace voxmill::internal::backend::fused {

using namespace kernels::fft;

// The y pass over the first `planes` planes.
inline ColumnPass along_y(const FieldOf<Complex>& work, Index planes) {
  return {.data = work.data,
          .spectrum = work.data,
          .step_bytes = static_cast<int>(work.row_stride * Index{sizeof(Complex)}),
          .columns = static_cast<unsigned>(planes * work.row_stride),
          .run_length = static_cast<unsigned>(work.row_stride),
          .run_stride = work.plane_stride};
}

inline ColumnPass along_z(const FieldOf<Complex>& work, Complex* spectrum) {
  return {.data = work.data,
          .spectrum = spectrum,
          .step_bytes = static_cast<int>(work.plane_stride * Index{sizeof(Complex)}),
          .columns = static_cast<unsigned>(work.plane_stride),
          .run_length = static_cast<unsigned>(work.plane_stride)};
}

inline unsigned blocks_for(const ColumnPass& pass, int lines) {
  return static_cast<unsigned>(divide_up(pass.columns, lines));
}

inline unsigned blocks_for(const RowPass& pass, int lines) {
  return static_cast<unsigned>(divide_up(pass.data.extent.rows(), Index{2} * lines));
}

inline std::vector<int> sources_for(const PaddedAxis& axis) {
  std::vector<int> sources;
  sources.reserve(static_cast<std::size_t>(axis.grid));
  for (Index position = 0; position < axis.grid; ++position)
    sources.push_back(static_cast<int>(axis.source(position)));
  return sources;
}

}  // namespace voxmill::internal::backend::fused
