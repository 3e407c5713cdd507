#pragma once

#include "kernels/fft/tile.hpp"
#include "kernels/links.hpp"

// The x passes. Each line is a pair of real rows, as the real and imaginary parts of one transform.

namespace voxmill::internal::kernels::fft {

struct RowPass {
  Field data;  // a link pass uses only its extent
  FieldOf<Complex> work;
  const TwiddlePair* twiddles;
  const int* sources;  // as for a ColumnPass
  LinkSumsOf<double>* totals;
  int* not_finite;  // set where a row holds NaN or infinity, unless it is null

  // Frequency 0 is the sum of its row.
  VOXMILL_SHARED void watch(const RowPair<float>& sums) const {
    if (!is_finite(sums.first.re + sums.second.re) && not_finite != nullptr) *not_finite = 1;
  }
};

// Spectrum rows are a multiple of this many elements apart.
inline constexpr int row_alignment = 8;

template <TileShape shape>
class Rows {
 public:
  using Part = Line<shape>;

  VOXMILL_SHARED Rows(const RowPass& pass, const Part& line, unsigned block)
      : pass_(pass), line_(line) {
    const auto height = static_cast<unsigned>(pass.data.extent.y);
    unrolled<2>([&](auto half) {
      const unsigned row = 2 * (block * shape.lines + line.index()) + half;
      starts_[half] = {row / height, row % height, 0};
      widths_[half] = row < static_cast<unsigned>(pass.data.extent.rows())
                          ? static_cast<int>(pass.data.extent.x)
                          : 0;
    });
  }

  VOXMILL_SHARED bool exists() const { return widths_[0] > 0; }

  template <bool mapped>
  VOXMILL_SHARED void load_positions() const {
    line_.template share<Part::position_step>([&](int j) {
      const float* from[2] = {&pass_.data[starts_[0]] + (mapped ? 0 : j),
                              &pass_.data[starts_[1]] + (mapped ? 0 : j)};
      Complex v[Part::first];
      unrolled<Part::first>([&](auto r) {
        constexpr int offset = decltype(r)::value * Part::position_step;
        const int x = mapped ? load_constant(pass_.sources + j + offset) : offset;
        unrolled<2>([&](auto half) {
          const bool inside = mapped ? x >= 0 && widths_[half] > 0 : offset < widths_[half] - j;
          part(v[r], half) = inside ? load_constant(from[half] + x) : 0;
        });
      });
      line_.forward_first(j, v);
    });
  }

  VOXMILL_SHARED void store_positions() const {
    line_.template share<Part::position_step>([&](int j) {
      Complex v[Part::first];
      line_.inverse_first(j, v);
      // The other row of the pair, or the padding, can raise a false alarm. That only costs time.
      float zero = 0;
      unrolled<Part::first>([&](auto r) { zero = zero + v[r].re * 0 + v[r].im * 0; });
      if (zero != 0 && pass_.not_finite != nullptr) *pass_.not_finite = 1;
      unrolled<2>([&](auto half) {
        float* to = &pass_.data[starts_[half]] + j;
        unrolled<Part::first>([&](auto r) {
          constexpr int offset = decltype(r)::value * Part::position_step;
          if (offset < widths_[half] - j) to[offset] = part(v[r], half);
        });
      });
    });
  }

  // The end of the inverse transform, the link, and the start of the next forward one. A mapped
  // pass stops before that, since its padding comes from other threads.
  template <bool mapped, int Whole, class AnyLink>
  VOXMILL_SHARED void relink(const AnyLink& link, LinkSumsOf<float>& sums) const {
    line_.template share<Part::position_step>([&](int j) {
      Complex v[Part::first];
      line_.inverse_first(j, v);
      apply<Whole>(link, j, v, sums);
      if constexpr (mapped) {
        unrolled<Part::first>(
            [&](auto r) { line_.at_position(j + r * Part::position_step) = v[r]; });
      } else {
        line_.forward_first(j, v);
      }
    });
  }

  // Meanwhile brings what the link will read into the cache, by fetching every 16th voxel.
  template <class AnyLink>
  VOXMILL_SHARED void load_frequencies_for([[maybe_unused]] const AnyLink& link) const {
#ifdef __CUDA_ARCH__
    using Inputs = decltype(link.fetch(Point{}));
    if constexpr (sizeof(Inputs) > sizeof(float) || shape.middle > 1) {
      constexpr int rounds = static_cast<int>(divide_up(length, 16 * shape.threads_per_line));
      Inputs inputs[2][rounds];
      unrolled<2>([&](auto half) {
        const bool second = half > 0 && widths_[1] > 0;
        unrolled<rounds>([&](auto round) {
          const int x =
              smaller(widths_[0] - 1, 16 * (round * shape.threads_per_line + line_.rank()));
          inputs[half][round] = link.fetch(
              {second ? starts_[1].z : starts_[0].z, second ? starts_[1].y : starts_[0].y, x});
        });
      });
      load_frequencies();
      // A harmless use, so that the compiler keeps the fetches.
      float sum = 0;
      unrolled<sizeof(inputs) / sizeof(float)>(
          [&](auto i) { sum += reinterpret_cast<const float*>(inputs)[i]; });
      if (sum == -1e-33F) asm volatile("nanosleep.u32 0;");
      return;
    }
#endif
    load_frequencies();
  }

  VOXMILL_SHARED void pad_positions() const {
    for (int x = widths_[0] + line_.rank(); x < length; x += shape.threads_per_line) {
      const int source = load_constant(pass_.sources + x);
      line_.at_position(x) = source >= 0 ? line_.at_position(source) : Complex{};
    }
  }

  VOXMILL_SHARED void first_stage() const {
    line_.template share<Part::position_step>([&](int j) {
      Complex v[Part::first];
      unrolled<Part::first>([&](auto r) { v[r] = line_.at_position(j + r * Part::position_step); });
      line_.forward_first(j, v);
    });
  }

  VOXMILL_SHARED void last_stage() const {
    line_.template share<Part::frequency_step>([&](int k) {
      Complex v[Part::last];
      line_.read_last(k, v);
      dft<Part::last>(v);
      line_.write_last(k, v);
    });
  }

  // Writes the padding of each row too: a partly written sector would have to be read first.
  VOXMILL_SHARED void store_frequencies() const {
    Complex* to[2] = {&pass_.work[starts_[0]] + line_.rank(),
                      &pass_.work[starts_[1]] + line_.rank()};
    for_frequencies<static_cast<int>(round_up(frequencies, row_alignment))>([&](auto round, int k) {
      RowPair<float> pair{};
      if (k < frequencies)
        pair = RowPair<float>::separate(at_k<decltype(round)::value>(),
                                        at_minus_k<decltype(round)::value>());
      if (round == 0 && k == 0) pass_.watch(pair);
      to[0][round * shape.threads_per_line] = pair.first;
      if (widths_[1] > 0) to[1][round * shape.threads_per_line] = pair.second;
    });
  }

  VOXMILL_SHARED void load_frequencies() const {
    const Complex* from[2] = {&pass_.work[starts_[0]] + line_.rank(),
                              &pass_.work[starts_[1]] + line_.rank()};
    RowPair<float> pairs[divide_up(frequencies, shape.threads_per_line)]{};
    for_frequencies<frequencies>([&](auto round, int) {
      pairs[round].first = from[0][round * shape.threads_per_line];
      if (widths_[1] > 0) pairs[round].second = from[1][round * shape.threads_per_line];
    });
    for_frequencies<frequencies>([&](auto round, int k) {
      if (round > 0 || k > 0)
        at_minus_k<decltype(round)::value>() = pairs[round].joined_at_minus_k().swapped();
      at_k<decltype(round)::value>() = pairs[round].joined_at_k().swapped();
    });
  }

 private:
  static constexpr int length = shape.length();
  static constexpr int frequencies = length / 2 + 1;

  static VOXMILL_SHARED float& part(Complex& value, int half) {
    return half == 0 ? value.re : value.im;
  }

  // The cells of this thread's frequency in a round of `for_frequencies`, and of its negative.
  template <int Round>
  VOXMILL_SHARED Complex& at_k() const {
    return line_.template at_frequency<Round * shape.threads_per_line>(line_.rank());
  }
  template <int Round>
  VOXMILL_SHARED Complex& at_minus_k() const {
    constexpr int lowest = length + 1 - (Round + 1) * shape.threads_per_line;
    if constexpr (Round == 0 || lowest < 0) {
      const int k = Round * shape.threads_per_line + line_.rank();
      return line_.at_frequency(k == 0 ? 0 : length - k);
    } else {
      return line_.template at_frequency<lowest>(shape.threads_per_line - 1 - line_.rank());
    }
  }

  // Unrolled, so that all of a thread's loads are in flight together.
  template <int Count, class Body>
  VOXMILL_SHARED void for_frequencies(const Body& body) const {
    unrolled<static_cast<int>(divide_up(Count, shape.threads_per_line))>([&](auto round) {
      constexpr int start = decltype(round)::value * shape.threads_per_line;
      if (start + shape.threads_per_line <= Count || start + line_.rank() < Count)
        body(round, start + line_.rank());
    });
  }

  // In batches of as many fetches as there are registers for.
  template <int Whole, class AnyLink>
  VOXMILL_SHARED void apply(const AnyLink& link, int j, Complex (&v)[Part::first],
                            LinkSumsOf<float>& sums) const {
    using Inputs = decltype(link.fetch(Point{}));
    constexpr int batches = static_cast<int>(divide_up(Part::first * sizeof(Inputs), 160));
    constexpr int batch = static_cast<int>(divide_up(Part::first, batches));
    unrolled<2>([&](auto half) {
      if (half > 0 && widths_[half] == 0) {
        unrolled<Part::first>([&](auto r) { v[r].im = 0; });
        return;
      }
      const auto voxel = [&](int r) {
        return Point{starts_[half].z, starts_[half].y, Index{j} + r * Part::position_step};
      };
      const auto is_inside = [&](int r) {
        return r < Whole || (r == Whole && Whole * Part::position_step < widths_[0] - j);
      };
      unrolled<batches>([&](auto number) {
        constexpr int begin = decltype(number)::value * batch;
        constexpr int end = begin + batch < Part::first ? begin + batch : Part::first;
        Inputs inputs[batch]{};
        unrolled<end, begin>([&](auto r) {
          if (is_inside(r)) inputs[r - begin] = link.fetch(voxel(r));
        });
        unrolled<end, begin>([&](auto r) {
          float& value = part(v[r], half);
          value = is_inside(r) ? link.apply(voxel(r), inputs[r - begin], value, sums) : 0;
        });
      });
    });
  }

  const RowPass& pass_;
  const Part& line_;
  Point starts_[2];
  int widths_[2];  // 0 for a row past the last
};

// Last block first: the y passes run the other way, so each pass starts on what is still in L2.
template <TileShape shape, class Block, class Body>
VOXMILL_SHARED void on_rows(Block& block, const RowPass& pass, const Body& body) {
  on_lines<shape>(block, pass.twiddles, [&](const Line<shape>& line) {
    const Rows<shape> rows(pass, line, block.count() - 1 - block.index());
    if (rows.exists()) body(rows);
  });
}

template <TileShape shape, class Block>
VOXMILL_SHARED void finish_forward_rows(Block& block, const RowPass& pass) {
  middle_phase<shape, true>(block, pass.twiddles);
  on_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.last_stage(); });
  on_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.store_frequencies(); });
}

template <TileShape shape, class Block, class Load>
VOXMILL_SHARED void start_inverse_rows(Block& block, const RowPass& pass, const Load& load) {
  on_rows<shape>(block, pass, load);
  on_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.last_stage(); });
  middle_phase<shape, false>(block, pass.twiddles);
}

template <TileShape shape, bool mapped, class Block>
VOXMILL_SHARED void forward_rows(Block& block, const RowPass& pass) {
  on_rows<shape>(block, pass,
                 [](const Rows<shape>& rows) { rows.template load_positions<mapped>(); });
  finish_forward_rows<shape>(block, pass);
}

template <TileShape shape, bool mapped, class Block>
VOXMILL_SHARED void inverse_rows(Block& block, const RowPass& pass) {
  start_inverse_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.load_frequencies(); });
  on_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.store_positions(); });
}

// Whole is the rows' width over the position step, rounded down. Knowing it saves a branch a voxel.
template <TileShape shape, bool mapped, int Whole, class Block, class AnyLink>
VOXMILL_SHARED void link_rows(Block& block, const RowPass& pass, const AnyLink& link) {
  start_inverse_rows<shape>(block, pass,
                            [&](const Rows<shape>& rows) { rows.load_frequencies_for(link); });
  LinkSumsOf<float> sums;
  on_rows<shape>(block, pass,
                 [&](const Rows<shape>& rows) { rows.template relink<mapped, Whole>(link, sums); });
  if constexpr (AnyLink::sums) block.add_sums(sums, pass.totals);
  if constexpr (mapped) {
    on_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.pad_positions(); });
    on_rows<shape>(block, pass, [](const Rows<shape>& rows) { rows.first_stage(); });
  }
  finish_forward_rows<shape>(block, pass);
}

}  // namespace voxmill::internal::kernels::fft
