#pragma once

#include "kernels/maths.hpp"

namespace voxmill::internal::kernels {

// Replaces `vector` with the x for which matrix x = vector, over the first `count` unknowns. It
// reads and spoils the matrix's lower triangle. False unless that is positive definite.
template <class T, int Most>
VOXMILL_SHARED bool solve_symmetric(T (&matrix)[Most][Most], T (&vector)[Most], int count = Most) {
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j <= i; ++j) {
      T rest = matrix[i][j];
      for (int k = 0; k < j; ++k) rest -= matrix[i][k] * matrix[j][k];
      if (j == i && !(rest > 0)) return false;
      matrix[i][j] = j == i ? std::sqrt(rest) : rest / matrix[j][j];
    }
    for (int k = 0; k < i; ++k) vector[i] -= matrix[i][k] * vector[k];
    vector[i] /= matrix[i][i];
  }
  for (int i = count - 1; i >= 0; --i) {
    for (int k = i + 1; k < count; ++k) vector[i] -= matrix[k][i] * vector[k];
    vector[i] /= matrix[i][i];
  }
  return true;
}

}  // namespace voxmill::internal::kernels
