#include "backend/cpu/cpu_convolver.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "backend/cpu/lane_fft.hpp"
#include "backend/cpu/loops.hpp"
#include "backend/cpu/shuffles.hpp"
#include "base/parallel.hpp"

// Five passes: x, y, then z with the multiplication and back, then y, x. Each applies the boundary
// rule of its own axis as it reads, so rows and planes that are only padding are never touched.

namespace voxmill::internal::backend::cpu {
namespace {

template <class AnyLink>
void link_row(const AnyLink link, Index z, Index y, float* row, Index width, LinkSums& total) {
  // Sums are kept per lane, since the compiler may not reorder one long addition.
  constexpr Index lanes = 64;
  float partial[LinkSums::count][lanes]{};
  for (Index start = 0; start < width; start += lanes) {
    const Index count = std::min(lanes, width - start);
    VOXMILL_INDEPENDENT
    for (Index lane = 0; lane < count; ++lane) {
      const Point p{z, y, start + lane};
      LinkSumsOf<float> sums;
      row[p.x] = link.apply(p, link.fetch(p), row[p.x], sums);
      if constexpr (AnyLink::sums)
        unrolled<LinkSums::count>([&](auto i) { partial[i][lane] += sums.value[i]; });
    }
  }
  if constexpr (AnyLink::sums) {
    for (int i = 0; i < LinkSums::count; ++i) {
      for (const float part : partial[i]) total.value[i] += part;
    }
  }
}

template <int Width>
class CpuConvolver final : public Convolver {
  using Vector = typename Simd<Width>::Vector;
  using Element = Lanes<Width>;
  using Shuffle = Shuffles<Width>;
  static constexpr Index group_rows = Index{2} * Width;

 public:
  CpuConvolver(Device& device, const ConvolutionGrid& grid)
      : Convolver(grid),
        device_(device),
        fft_z_(grid.size.z),
        fft_y_(grid.size.y),
        fft_x_(grid.size.x),
        blocks_(divide_up(grid.spectrum_extent().x, Width)),
        buffer_(device.allocate<Complex>(grid.spectrum_extent(), bytes_of<Element>)) {}

  Spectrum make_spectrum() override {
    return {device_.allocate<Complex>(grid().spectrum_extent(), bytes_of<Element>)};
  }

  void transform(ConstField input, const Spectrum& spectrum) override {
    const auto padding = grid().zero_padded().padding(input.extent);
    load_padded(input, padding.x);
    forward_y(padding);
    const FieldOf<Complex> out = spectrum;
    for_each_column(grid().size.y, fft_z_.room(),
                    [&](Index y, Index block, Element* line, Element*) {
                      gather(padding.z, line, [&](Index z) { return work(z, y)[block]; });
                      fft_z_.run<Width>(line);
                      for (Index z = 0; z < grid().size.z; ++z)
                        Shuffle::store(line[fft_z_.place_of(z)], out.row(z, y) + block * Width);
                    });
  }

  void load(ConstField input) override { load_padded(input, grid().padding(input.extent).x); }

  void filter(const Spectrum& kernel, Direction direction, Extent output) override {
    const auto padding = grid().padding(extent_);
    forward_y(padding);
    filter_z(padding.z, kernel, direction, output.z);
    inverse_y(output);
    extent_ = output;
  }

  void relink(const Link& link) override {
    const PaddedAxis padding = grid().padding(extent_).x;
    group_sums_.assign(static_cast<std::size_t>(divide_up(extent_.rows(), group_rows)), {});
    for_each_group([&](Group& group) {
      inverse_x(group);
      std::visit(
          [&](const auto& any) {
            Simd<Width>::run([&] {
              for (Index r = 0; r < group.count; ++r) {
                link_row(any, group.z(r), group.y(r), group.row(r), extent_.x,
                         group_sums_[group.first / group_rows]);
                watch(device_, group.row(r), extent_.x);
              }
            });
          },
          link);
      forward_x(group, padding);
    });
    if (!std::visit([](const auto& any) { return any.sums; }, link)) return;
    sums_ = {};
    for (const LinkSums& part : group_sums_) {
      for (int i = 0; i < LinkSums::count; ++i) sums_.value[i] += part.value[i];
    }
  }

  void store(Field output) override {
    for_each_group([&](Group& group) {
      inverse_x(group);
      for (Index r = 0; r < group.count; ++r) {
        watch(device_, group.row(r), extent_.x);
        std::copy_n(group.row(r), extent_.x, output.row(group.z(r), group.y(r)));
      }
    });
  }

  bool raises_alarm() const override { return true; }
  LinkSums sums() override { return sums_; }

 private:
  // Up to 2 * Width real rows, which go through the x transform as Width complex lines.
  struct Group {
    Index height;
    Index stride;
    std::vector<float> rows;
    std::vector<Element> line;
    Index first = 0;
    Index count = 0;

    Index z(Index r) const { return (first + r) / height; }
    Index y(Index r) const { return (first + r) % height; }
    float* row(Index r) { return rows.data() + r * stride; }
  };

  // A row of the working spectrum, as blocks of Width real parts and Width imaginary parts.
  Element* work(Index z, Index y) const {
    return reinterpret_cast<Element*>(buffer_.field().row(z, y));
  }

  template <class Body>
  void for_each_group(const Body& body) {
    const Index padded = round_up(grid().size.x, Width);
    parallel_for(divide_up(extent_.rows(), group_rows), grain_for(group_rows * padded),
                 [&](Index begin, Index end) {
                   const FlushSubnormals flush;
                   // An odd number of vectors a row keeps the rows out of each other's cache sets.
                   const Index stride = (padded / Width | 1) * Width;
                   Group group{extent_.y, stride, std::vector<float>(stride * group_rows),
                               std::vector<Element>(std::max(padded, fft_x_.room()))};
                   for (Index index = begin; index < end; ++index) {
                     group.first = index * group_rows;
                     group.count = std::min(group_rows, extent_.rows() - group.first);
                     body(group);
                   }
                 });
  }

  // Calls body(outer, block, line, spare line) for each block of Width columns.
  template <class Body>
  void for_each_column(Index outer_count, Index length, const Body& body) {
    parallel_for(outer_count * blocks_, grain_for(length * Width), [&](Index begin, Index end) {
      const FlushSubnormals flush;
      std::vector<Element> lines(static_cast<std::size_t>(2 * length));
      Simd<Width>::run([&] {
        for (Index i = begin; i < end; ++i)
          body(i / blocks_, i % blocks_, lines.data(), lines.data() + length);
      });
    });
  }

  template <class Read>
  static void gather(const PaddedAxis& axis, Element* line, const Read& read) {
    for (Index i = 0; i < axis.length; ++i) line[i] = read(i);
    pad(axis, line);
  }

  template <class T>
  static void pad(const PaddedAxis& axis, T* line) {
    for (Index i = axis.length; i < axis.grid; ++i) {
      const Index source = axis.source(i);
      line[i] = source == outside ? T{} : line[source];
    }
  }

  void load_padded(ConstField input, const PaddedAxis& padding) {
    extent_ = input.extent;
    for_each_group([&](Group& group) {
      for (Index r = 0; r < group.count; ++r)
        std::copy_n(input.row(group.z(r), group.y(r)), extent_.x, group.row(r));
      forward_x(group, padding);
    });
  }

  void forward_x(Group& group, const PaddedAxis& padding) {
    std::fill(group.row(group.count), group.row(group_rows), 0.0F);
    Simd<Width>::run([&] {
      Element* line = group.line.data();
      for (Index x = 0; x < padding.length; x += Width) {
        for (const auto& [first, part] : halves) {
          Vector tile[Width];
          unrolled<Width>(
              [&](auto r) { std::memcpy(&tile[r], group.row(first + r) + x, sizeof(Vector)); });
          Shuffle::transpose(tile);
          unrolled<Width>([&](auto i) { line[x + i].*part = tile[i]; });
        }
      }
      pad(padding, line);
      fft_x_.run<Width>(line);
      scatter_spectra(group);
    });
  }

  void scatter_spectra(Group& group) {
    const Index length = grid().size.x;
    Element* rows[group_rows];
    for (Index r = 0; r < group.count; ++r) rows[r] = work(group.z(r), group.y(r));
    for (Index block = 0; block < blocks_; ++block) {
      Vector tiles[4][Width];
      for (Index i = 0; i < Width; ++i) {
        const Index k = std::min(block * Width + i, length / 2);
        const auto pair = RowPair<Vector>::separate(
            group.line[fft_x_.place_of(k)], group.line[fft_x_.place_of(k == 0 ? 0 : length - k)]);
        tiles[0][i] = pair.first.re;
        tiles[1][i] = pair.first.im;
        tiles[2][i] = pair.second.re;
        tiles[3][i] = pair.second.im;
      }
      for (auto& tile : tiles) Shuffle::transpose(tile);
      for (Index r = 0; r < group.count; ++r) {
        rows[r][block] = {tiles[r / Width * 2][r % Width], tiles[r / Width * 2 + 1][r % Width]};
      }
    }
  }

  void gather_spectra(Group& group) {
    const Index length = grid().size.x;
    const Element* rows[group_rows];
    for (Index r = 0; r < group.count; ++r) rows[r] = work(group.z(r), group.y(r));
    for (Index block = 0; block < blocks_; ++block) {
      Vector tiles[4][Width];
      for (Index r = 0; r < group_rows; ++r) {
        const Element element = r < group.count ? rows[r][block] : Element{};
        tiles[r / Width * 2][r % Width] = element.re;
        tiles[r / Width * 2 + 1][r % Width] = element.im;
      }
      for (auto& tile : tiles) Shuffle::transpose(tile);
      for (Index i = 0, k = block * Width; i < Width && k <= length / 2; ++i, ++k) {
        const RowPair<Vector> pair{{tiles[0][i], tiles[1][i]}, {tiles[2][i], tiles[3][i]}};
        if (k > 0) group.line[length - k] = pair.joined_at_minus_k().swapped();
        group.line[k] = pair.joined_at_k().swapped();
      }
    }
  }

  void inverse_x(Group& group) {
    Simd<Width>::run([&] {
      gather_spectra(group);
      fft_x_.run<Width>(group.line.data());
      for (Index x = 0; x < extent_.x; x += Width) {
        for (const auto& [first, part] : halves) {
          Vector tile[Width];
          unrolled<Width>([&](auto i) {
            tile[i] = group.line[fft_x_.place_of(std::min<Index>(x + i, extent_.x - 1))].*part;
          });
          Shuffle::transpose(tile);
          // The parts are still swapped, so each goes to the other half of the rows.
          unrolled<Width>([&](auto r) {
            std::memcpy(group.row(Width - first + r) + x, &tile[r], sizeof(Vector));
          });
        }
      }
    });
  }

  void forward_y(const PerAxis<PaddedAxis>& padding) {
    for_each_column(padding.z.length, fft_y_.room(),
                    [&](Index z, Index block, Element* line, Element*) {
                      Element* column = work(z, 0) + block;
                      gather(padding.y, line, [&](Index y) { return column[y * blocks_]; });
                      fft_y_.run<Width>(line);
                      for (Index y = 0; y < padding.y.grid; ++y)
                        column[y * blocks_] = line[fft_y_.place_of(y)];
                    });
  }

  void filter_z(const PaddedAxis& padding, FieldOf<const Complex> kernel, Direction direction,
                Index kept) {
    const float scale = 1 / static_cast<float>(grid().size.count());
    const float sign = direction == Direction::adjoint ? -1 : 1;
    const Index stride = grid().size.y * blocks_;
    for_each_column(
        grid().size.y, fft_z_.room(), [&](Index y, Index block, Element* line, Element* product) {
          Element* column = work(0, y) + block;
          gather(padding, line, [&](Index z) { return column[z * stride]; });
          fft_z_.run<Width>(line);
          for (Index z = 0; z < padding.grid; ++z) {
            const Element gain = Shuffle::load(kernel.row(z, y) + block * Width);
            product[z] =
                (line[fft_z_.place_of(z)] * Element{gain.re * scale, gain.im * (sign * scale)})
                    .swapped();
          }
          fft_z_.run<Width>(product);
          for (Index z = 0; z < kept; ++z)
            column[z * stride] = product[fft_z_.place_of(z)].swapped();
        });
  }

  void inverse_y(Extent kept) {
    const Index length = grid().size.y;
    for_each_column(kept.z, fft_y_.room(), [&](Index z, Index block, Element* line, Element*) {
      Element* column = work(z, 0) + block;
      for (Index y = 0; y < length; ++y) line[y] = column[y * blocks_].swapped();
      fft_y_.run<Width>(line);
      for (Index y = 0; y < kept.y; ++y) column[y * blocks_] = line[fft_y_.place_of(y)].swapped();
    });
  }

  // The first Width rows of a group are the real parts, and the rest the imaginary ones.
  static constexpr std::pair<Index, Vector Element::*> halves[]{{0, &Element::re},
                                                                {Width, &Element::im}};

  Device& device_;
  LaneFft fft_z_;
  LaneFft fft_y_;
  LaneFft fft_x_;
  Index blocks_;
  Spectrum buffer_;
  Extent extent_;  // of what is loaded, or of the result
  std::vector<LinkSums> group_sums_;
  LinkSums sums_;
};

}  // namespace

std::unique_ptr<Convolver> make_convolver(Device& device, const ConvolutionGrid& grid, int width) {
  if (width == 16) return std::make_unique<CpuConvolver<16>>(device, grid);
  if (width == 8) return std::make_unique<CpuConvolver<8>>(device, grid);
  return std::make_unique<CpuConvolver<4>>(device, grid);
}

}  // namespace voxmill::internal::backend::cpu
