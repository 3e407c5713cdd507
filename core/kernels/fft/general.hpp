#pragma once

#include "kernels/fft/columns.hpp"
#include "kernels/fft/rows.hpp"

// The passes of rows.hpp and columns.hpp for lengths that are known only at run time. Every stage
// goes through shared memory, so they are slower, but they need no compiler.
namespace voxmill::internal::kernels::fft {

inline constexpr int largest_general_radix = 16;

struct GeneralShape {
  struct Stage {
    int radix;
    int span;        // between the positions of a butterfly
    int reciprocal;  // 2^26 / span, rounded up
    int root_step;
  };

  int length;
  int lines_log2;
  int threads;
  // Between cells of the tile.
  int position_pitch;
  int line_pitch;
  int elements;
  int stage_count;
  Stage stages[6];
  const Complex* roots;  // exp(-2 pi i k / length)
  const int* places;     // the position at which the stages leave each frequency

  VOXMILL_SHARED int lines() const { return 1 << lines_log2; }
  VOXMILL_SHARED int threads_per_line() const { return threads >> lines_log2; }
};

// One thread's share of one line.
class GeneralLine {
 public:
  // Neighbouring threads take neighbouring lines, or else neighbouring positions.
  VOXMILL_SHARED GeneralLine(const GeneralShape& shape, Complex* tile, int thread,
                             bool across = true)
      : index(across ? thread & (shape.lines() - 1) : thread / shape.threads_per_line()),
        rank_(across ? thread >> shape.lines_log2 : thread % shape.threads_per_line()),
        shape_(shape),
        cells_(tile + static_cast<Index>(index * shape.line_pitch)) {}

  VOXMILL_SHARED Complex& at_position(int position) const {
    const int offset = position * shape_.position_pitch;
    return cells_[offset];
  }
  VOXMILL_SHARED int place_of(int frequency) const {
    return load_constant(shape_.places + frequency);
  }

  // Calls use(i, fetch(i)) for this thread's share of [0, count), with several fetches in flight.
  template <int Batch = 8, class Fetch, class Use>
  VOXMILL_SHARED void share(int count, const Fetch& fetch, const Use& use) const {
    const int step = shape_.threads_per_line();
    for (int first = rank_; first < count; first += Batch * step) {
      decltype(fetch(0)) fetched[Batch]{};
      unrolled<Batch>([&](auto i) {
        if (first + i * step < count) fetched[i] = fetch(first + i * step);
      });
      unrolled<Batch>([&](auto i) {
        if (first + i * step < count) use(first + i * step, fetched[i]);
      });
    }
  }

  template <int Radix = largest_general_radix>
  VOXMILL_SHARED void run(const GeneralShape::Stage& stage, bool forward) const {
    if constexpr (Radix == 11 || Radix == 13) {
      run<Radix - 1>(stage, forward);
    } else if constexpr (Radix > 1) {
      stage.radix == Radix ? butterflies<Radix>(stage, forward) : run<Radix - 1>(stage, forward);
    }
  }

  int index;

 private:
  template <int Radix>
  VOXMILL_SHARED void butterflies(const GeneralShape::Stage& stage, bool forward) const {
    const int count = shape_.length / Radix;
    const int pitch = stage.span * shape_.position_pitch;
    for (int number = rank_; number < count; number += shape_.threads_per_line()) {
      const auto group = static_cast<int>(Index{number} * stage.reciprocal >> 26);
      const int j = number - group * stage.span;
      Complex* cells = &at_position(group * stage.span * Radix + j);
      Complex v[Radix];
      const auto twiddle = [&] {
        unrolled<Radix, 1>([&](auto r) {
          const int turn = r * j * stage.root_step;
          v[r] = v[r] * load_constant(shape_.roots + turn);
        });
      };
      unrolled<Radix>([&](auto r) { v[r] = cells[static_cast<Index>(r * pitch)]; });
      if (!forward && stage.span > 1) twiddle();
      dft<Radix>(v);
      if (forward && stage.span > 1) twiddle();
      unrolled<Radix>([&](auto r) { cells[static_cast<Index>(r * pitch)] = v[r]; });
    }
  }

  int rank_;
  const GeneralShape& shape_;
  Complex* cells_;
};

// As in tile.hpp, the inverse runs the stages backwards on swapped real and imaginary parts.
template <class Block>
VOXMILL_SHARED void transform_tiles(Block& block, const GeneralShape& shape, bool forward,
                                    int tiles = 1) {
  for (int i = 0; i < shape.stage_count; ++i) {
    block.phase([&](int thread) {
      for (int tile = 0; tile < tiles; ++tile) {
        GeneralLine(shape, block.tile() + Index{tile} * shape.elements, thread)
            .run(shape.stages[forward ? i : shape.stage_count - 1 - i], forward);
      }
    });
  }
}

// Which transforms a pass takes. With both, a filter or a link lies between them.
struct Ways {
  bool forward;
  bool inverse;
};

// The pass is mapped if it has `sources`. A kernel's planes go into a second tile.
template <class At>
VOXMILL_SHARED void load_column(const GeneralShape& shape, const ColumnPass& pass,
                                const GeneralLine& line, const At& at) {
  line.share(
      shape.length,
      [&](int i) {
        const int source = pass.sources != nullptr ? load_constant(pass.sources + i) : i;
        return source >= 0 && source < pass.loaded ? pass.data[at(source)] : Complex{};
      },
      [&](int i, Complex value) { line.at_position(i) = value; });
  line.share(
      pass.planes > 0 ? shape.length : 0,
      [&](int i) {
        const int plane = pass.plane_at(i, shape.length);
        return plane < pass.planes ? pass.spectrum[at(plane)] : Complex{};
      },
      [&](int i, Complex value) { (&line.at_position(i))[shape.elements] = value; });
}

template <class Block>
VOXMILL_SHARED void general_columns(Block& block, const GeneralShape& shape, const ColumnPass& pass,
                                    Ways ways) {
  const int step = pass.step_bytes / static_cast<int>(sizeof(Complex));
  const auto on_columns = [&](const auto& body) {
    block.phase([&](int thread) {
      const GeneralLine line(shape, block.tile(), thread);
      const unsigned column = block.index() * shape.lines() + line.index;
      const Index start = pass.start_of(column);
      if (column < pass.columns) body(line, [=](int i) { return start + Index{i} * step; });
    });
  };
  struct Placed {
    Complex value;
    int place;
  };
  const bool from_planes = pass.planes > 0;
  if (ways.forward) {
    on_columns(
        [&](const GeneralLine& line, const auto& at) { load_column(shape, pass, line, at); });
    transform_tiles(block, shape, true, from_planes ? 2 : 1);
  }
  on_columns([&](const GeneralLine& line, const auto& at) {
    const Complex* from = ways.forward ? pass.spectrum : pass.data;
    const bool reads = ways.inverse && !from_planes;
    line.share(
        shape.length,
        [&](int k) { return Placed{reads ? from[at(k)] : Complex{}, line.place_of(k)}; },
        [&](int k, const Placed& read) {
          Complex& cell = line.at_position(read.place);
          const Complex gain = from_planes ? (&cell)[shape.elements] : read.value;
          if (!ways.inverse) {
            pass.spectrum[at(k)] = cell;
          } else if (ways.forward) {
            cell = (cell * Complex{gain.re * pass.scale.re, gain.im * pass.scale.im}).swapped();
          } else {
            cell = read.value.swapped();
          }
        });
  });
  if (!ways.inverse) return;
  transform_tiles(block, shape, false);
  on_columns([&](const GeneralLine& line, const auto& at) {
    line.share(
        pass.kept, [&](int i) { return line.at_position(i).swapped(); },
        [&](int i, Complex value) { pass.data[at(i)] = value; });
  });
}

// The two rows that one line holds.
class GeneralRows {
 public:
  VOXMILL_SHARED GeneralRows(const GeneralShape& shape, const RowPass& pass,
                             const GeneralLine& line, unsigned block)
      : shape_(shape), pass_(pass), line_(line) {
    const auto height = static_cast<unsigned>(pass.data.extent.y);
    const auto rows = static_cast<unsigned>(pass.data.extent.rows());
    const unsigned row = 2 * (block * shape.lines() + line.index);
    exists = row < rows;
    has_second_ = row + 1 < rows;
    first_ = {row / height, row % height, 0};
    second_ = has_second_ ? Point{(row + 1) / height, (row + 1) % height, 0} : first_;
  }

  VOXMILL_SHARED void load_positions() const {
    const float* from[2] = {&pass_.data[first_], &pass_.data[second_]};
    line_.share(
        shape_.length,
        [&](int i) {
          const int x = source_of(i);
          return x < 0 ? Complex{} : Complex{from[0][x], has_second_ ? from[1][x] : 0};
        },
        [&](int i, Complex value) { line_.at_position(i) = value; });
  }

  VOXMILL_SHARED void store_positions() const {
    float* to[2] = {&pass_.data[first_], &pass_.data[second_]};
    float zero = 0;
    line_.share(
        width(), [&](int x) { return line_.at_position(x).swapped(); },
        [&](int x, Complex value) {
          zero = zero + value.re * 0 + value.im * 0;
          to[0][x] = value.re;
          if (has_second_) to[1][x] = value.im;
        });
    if (zero != 0 && pass_.not_finite != nullptr) *pass_.not_finite = 1;
  }

  template <class AnyLink>
  VOXMILL_SHARED void relink(const AnyLink& link, LinkSumsOf<float>& sums) const {
    struct Fetched {
      decltype(link.fetch(Point{})) first, second;
    };
    line_.template share<4>(
        width(),
        [&](int x) {
          return Fetched{link.fetch({first_.z, first_.y, x}),
                         link.fetch({second_.z, second_.y, x})};
        },
        [&](int x, const Fetched& in) {
          const Complex value = line_.at_position(x).swapped();
          line_.at_position(x) = {
              link.apply({first_.z, first_.y, x}, in.first, value.re, sums),
              has_second_ ? link.apply({second_.z, second_.y, x}, in.second, value.im, sums) : 0};
        });
  }

  VOXMILL_SHARED void pad_positions() const {
    line_.template share<1>(
        shape_.length - width(), [&](int i) { return source_of(width() + i); },
        [&](int i, int x) {
          line_.at_position(width() + i) = x < 0 ? Complex{} : line_.at_position(x);
        });
  }

  VOXMILL_SHARED void store_frequencies() const {
    Complex* to[2] = {&pass_.work[first_], &pass_.work[second_]};
    line_.template share<4>(
        static_cast<int>(round_up(frequencies(), row_alignment)),
        [&](int k) {
          return k < frequencies() ? RowPair<float>::separate(at_k(k), at_minus_k(k))
                                   : RowPair<float>{};
        },
        [&](int k, const RowPair<float>& pair) {
          if (k == 0) pass_.watch(pair);
          to[0][k] = pair.first;
          if (has_second_) to[1][k] = pair.second;
        });
  }

  VOXMILL_SHARED void load_frequencies() const {
    const Complex* from[2] = {&pass_.work[first_], &pass_.work[second_]};
    line_.share(
        frequencies(),
        [&](int k) { return RowPair<float>{from[0][k], has_second_ ? from[1][k] : Complex{}}; },
        [&](int k, const RowPair<float>& pair) {
          at_minus_k(k) = pair.joined_at_minus_k().swapped();
          at_k(k) = pair.joined_at_k().swapped();
        });
  }

  bool exists;

 private:
  VOXMILL_SHARED int width() const { return static_cast<int>(pass_.data.extent.x); }
  VOXMILL_SHARED int frequencies() const { return shape_.length / 2 + 1; }
  VOXMILL_SHARED int source_of(int position) const {
    if (position < width()) return position;
    return pass_.sources != nullptr ? load_constant(pass_.sources + position) : -1;
  }
  VOXMILL_SHARED Complex& at_k(int k) const { return line_.at_position(line_.place_of(k)); }
  VOXMILL_SHARED Complex& at_minus_k(int k) const { return at_k(k == 0 ? 0 : shape_.length - k); }

  const GeneralShape& shape_;
  const RowPass& pass_;
  const GeneralLine& line_;
  Point first_;
  Point second_;
  bool has_second_;
};

// The link serves only a pass that goes both ways.
template <class Block, class AnyLink>
VOXMILL_SHARED void general_rows(Block& block, const GeneralShape& shape, const RowPass& pass,
                                 Ways ways, const AnyLink& link) {
  // Frequencies lie scattered over a line, so threads that take them spread over the lines.
  const auto on_rows = [&](bool takes_frequencies, const auto& body) {
    block.phase([&](int thread) {
      const GeneralLine line(shape, block.tile(), thread, takes_frequencies);
      const GeneralRows rows(shape, pass, line, block.count() - 1 - block.index());
      if (rows.exists) body(rows);
    });
  };
  if (ways.inverse) on_rows(true, [](const GeneralRows& rows) { rows.load_frequencies(); });
  // A loop, so that the stages are compiled once.
  VOXMILL_ROLLED
  for (int way = ways.inverse ? 0 : 1; way < (ways.forward ? 2 : 1); ++way) {
    if (way == 1 && ways.inverse) {
      LinkSumsOf<float> sums;
      on_rows(false, [&](const GeneralRows& rows) { rows.relink(link, sums); });
      if constexpr (AnyLink::sums) block.add_sums(sums, pass.totals);
      on_rows(false, [](const GeneralRows& rows) { rows.pad_positions(); });
    } else if (way == 1) {
      on_rows(false, [](const GeneralRows& rows) { rows.load_positions(); });
    }
    transform_tiles(block, shape, way == 1);
  }
  on_rows(ways.forward, [&](const GeneralRows& rows) {
    ways.forward ? rows.store_frequencies() : rows.store_positions();
  });
}

}  // namespace voxmill::internal::kernels::fft
