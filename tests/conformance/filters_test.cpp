#include "reference/filters.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "conformance/table.hpp"

namespace voxmill::internal::testing {
namespace {

using reference::Int3;
using reference::random_grid;
using reference::Real3;
using ::testing::HasSubstr;

Case gaussian_case(Int3 size, Real3 sigma, const std::string& boundary) {
  return {
      fmt::format("{}_sigma_{}_{}", label(size), std::lround(10 * sigma[0]), boundary),
      "gaussian",
      {{"sigma", fmt::format("{},{},{}", sigma[0], sigma[1], sigma[2])}, {"boundary", boundary}},
      {random_grid(size, 1)},
      per_channel([=](const Grid& in) { return reference::gaussian(in, sigma, boundary); })};
}

Case rank_case(const std::string& operation, const Grid& image, Int3 box,
               const std::string& boundary) {
  const std::map<std::string, double> ranks{{"minimum", 0}, {"median", 0.5}, {"maximum", 1}};
  return {fmt::format("{}_by_{}_{}", label(image.size), label(box), boundary),
          operation,
          {{"size", fmt::format("{},{},{}", box[0], box[1], box[2])}, {"boundary", boundary}},
          {image},
          per_channel([=, rank = ranks.at(operation)](const Grid& in) {
            return reference::rank_filter(in, box, rank, boundary);
          }),
          {},
          0};
}

const bool filters_added = add_cases([] {
  std::vector<Case> cases;
  for (const std::string boundary : {"zero", "nearest", "reflect", "mirror", "wrap"}) {
    for (const Int3 size : awkward_sizes()) {
      const Grid image = random_grid(size, 1, -1, 2);
      cases.push_back(gaussian_case(size, {0.7, 1.3, 2.1}, boundary));
      cases.push_back(rank_case("median", image, {3, 3, 3}, boundary));
      for (const char* operation : {"median", "minimum", "maximum"})
        cases.push_back(rank_case(operation, image, {2, 5, 4}, boundary));
    }
    cases.push_back(gaussian_case({4, 5, 6}, {9, 30, 7}, boundary));
    cases.push_back(gaussian_case({40, 37, 300}, {3, 3, 3}, boundary));
    // Wider than one pass takes, and than the taps that a block holds at once.
    cases.push_back(gaussian_case({21, 150, 141}, {5, 17, 18}, boundary));
    cases.push_back(rank_case("minimum", random_grid({20, 9, 133}, 1), {19, 1, 21}, boundary));
    cases.push_back(rank_case("maximum", random_grid({3, 140, 35}, 1), {2, 131, 1}, boundary));
    cases.push_back(rank_case("median", random_grid({21, 6, 35}, 1), {7, 2, 3}, boundary));
    cases.push_back(rank_case("median", random_grid({67, 35, 9}, 1), {3, 3, 3}, boundary));
    for (const char* operation : {"median", "minimum", "maximum"})
      cases.push_back(rank_case(operation, random_grid({2, 3, 4}, 1), {7, 12, 11}, boundary));
  }
  cases.push_back(gaussian_case({6, 7, 8}, {0, 2, 0}, "reflect"));
  cases.push_back(gaussian_case({6, 7, 9}, {0, 0, 0}, "reflect"));
  cases.push_back({"in_micrometres",
                   "gaussian",
                   {{"sigma", "300nm"}},
                   {random_grid({9, 10, 11}, 1), random_grid({9, 10, 11}, 2)},
                   per_channel([](const Grid& in) {
                     return reference::gaussian(in, {0.6, 1.5, 3}, "reflect");
                   }),
                   {.spacing = {0.5, 0.2, 0.1}, .unit = "um"}});
  // Ties everywhere, and values of every magnitude.
  Grid binary = random_grid({20, 21, 22}, 1, 0, 1);
  for (double& value : binary.values) value = std::round(value);
  Grid wide = random_grid({6, 7, 12}, 2, -120, 120);
  for (double& value : wide.values)
    value = std::ldexp(std::copysign(1, std::sin(value)), static_cast<int>(value));
  for (const Int3 box : {Int3{3, 3, 3}, Int3{1, 3, 3}, Int3{5, 5, 5}}) {
    cases.push_back(rank_case("median", binary, box, "reflect"));
    cases.push_back(rank_case("median", wide, box, "reflect"));
  }
  return cases;
});

class Filters : public OnEveryDevice {};

TEST_P(Filters, GaussianSpreadsNanOnlyAsFarAsItsKernel) {
  Grid image({1, 1, 40}, 1);
  image.values[20] = NAN;
  const Grid result = run("gaussian", image, {{"sigma", "1"}});
  for (int x = 0; x < 40; ++x) EXPECT_EQ(std::isnan(result.values[x]), std::abs(x - 20) <= 4) << x;
}

TEST_P(Filters, RefuseWhatTheyCannotDo) {
  const auto ones = volume_of({Grid({4, 4, 4}, 1)});
  for (const char* operation : {"median", "minimum", "maximum"})
    EXPECT_THAT(error_of(operation, *volume_of({Grid({4, 4, 4}, NAN)}), {}), HasSubstr("NaN"));
  EXPECT_THAT(error_of("median", *ones, {{"size", "101"}}), HasSubstr("at most 1000000 voxels"));
  EXPECT_THAT(error_of("gaussian", *ones, {{"sigma", "1e30"}}), HasSubstr("the most is"));
  EXPECT_THAT(error_of("gaussian", *ones, {{"sigma", "1um"}}), HasSubstr("--spacing"));
}

VOXMILL_ON_EVERY_DEVICE(Filters);

}  // namespace
}  // namespace voxmill::internal::testing
