#include <array>
#include <iostream>
#include <vector>
#include <voxmill/voxmill.hpp>

namespace {

constexpr int side = 15;
constexpr int middle = side / 2;

// Blurs one bright voxel and deconvolves it again, in rows that lie anywhere.
bool sharpens_a_bead() {
  std::vector<std::vector<float>> rows(std::size_t{side} * side, std::vector<float>(side, 1));
  std::array<std::array<float*, side>, side> table{};
  std::array<float**, side> planes{};
  for (int z = 0; z < side; ++z) {
    for (int y = 0; y < side; ++y) table[z][y] = rows[y * side + z].data();
    planes[z] = table[z].data();
  }
  float*** volume = planes.data();
  float& bead = volume[middle][middle][middle];
  bead = 1000;

  std::vector<double> psf;
  for (const double z : {0.2, 0.6, 0.2}) {
    for (const double x : {0.2, 0.6, 0.2}) psf.push_back(z * x);
  }
  const voxmill::ConstView psf_view(psf.data(), {3, 1, 3});
  const voxmill::View view(volume, {side, side, side});
  voxmill::apply("convolve", view, {{"kernel", psf_view}});
  const float blurred = bead;
  voxmill::Operation deconvolve("deconvolve", {{"psf", psf_view}, {"iterations", 50}});
  deconvolve(view);
  std::cout << "Voxmill " << voxmill::version() << " on " << deconvolve.device()
            << ": a bead of 1000 was blurred to " << blurred << " and restored to " << bead << '\n';
  return blurred < 400 && bead > 950;
}

bool errors_cross_over() {
  try {
    const voxmill::Operation wrong("gaussian", {{"sigma", -1}});
  } catch (const voxmill::UsageError&) {
    return true;
  }
  return false;
}

}  // namespace

int main() try {
  return sharpens_a_bead() && errors_cross_over() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
