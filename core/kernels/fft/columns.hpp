#pragma once

#include "kernels/fft/tile.hpp"

// The y and z passes. A block takes neighbouring columns, so that each access is a run of memory.

namespace voxmill::internal::kernels::fft {

struct ColumnPass {
  Complex* data;
  Complex* spectrum;  // laid out like the data; written by a forward pass, read by a filter
  const TwiddlePair* twiddles;
  const int* sources;  // for a mapped pass: the position whose value stands at each, or -1
  int step_bytes;      // from one position of a column to the next
  unsigned columns;
  // Columns come in runs that are contiguous in memory: a row for y, a plane for z.
  unsigned run_length;
  Index run_stride;
  int loaded;     // the positions from here on are padding
  int kept;       // the positions from here on are not stored
  Complex scale;  // for the real and imaginary parts of the spectrum
  // For a spectrum that is not transformed along this axis: how many planes it has, and which of
  // them stands at position 0.
  int planes;
  int centre_plane;

  VOXMILL_SHARED Index start_of(unsigned column) const {
    return column / run_length * run_stride + column % run_length;
  }
  // The plane that stands at a position, which has none if that is `planes` or more.
  VOXMILL_SHARED int plane_at(int position, int length) const {
    return position + centre_plane - (position + centre_plane < length ? 0 : length);
  }
};

template <TileShape shape>
class Column {
 public:
  using Part = Line<shape>;

  VOXMILL_SHARED Column(const ColumnPass& pass, const Part& line, unsigned block)
      : pass_(pass), line_(line) {
    const unsigned column = block * shape.lines + line.index();
    exists_ = column < pass.columns;
    start_ = pass.start_of(column);
  }

  VOXMILL_SHARED bool exists() const { return exists_; }

  template <bool mapped>
  VOXMILL_SHARED void load_positions() const {
    line_.template share<Part::position_step>([&](int j) {
      Complex v[Part::first];
      const Complex* from = step(pass_.data + start_, mapped ? 0 : j);
      unrolled<Part::first>([&](auto r) {
        constexpr int offset = decltype(r)::value * Part::position_step;
        if constexpr (mapped) {
          const int source = load_constant(pass_.sources + j + offset);
          v[r] = source >= 0 ? *step(from, source) : Complex{};
        } else {
          v[r] = offset < pass_.loaded - j ? *step(from, offset) : Complex{};
        }
      });
      line_.forward_first(j, v);
    });
  }

  // The kernel goes through the same stages as the data, in a second tile.
  VOXMILL_SHARED void load_planes() const {
    line_.template share<Part::position_step>([&](int j) {
      Complex v[Part::first];
      unrolled<Part::first>([&](auto r) {
        const int plane = pass_.plane_at(j + r * Part::position_step, shape.length());
        v[r] =
            plane < pass_.planes ? load_constant(step(pass_.spectrum + start_, plane)) : Complex{};
      });
      line_.in_next_tile().forward_first(j, v);
    });
  }

  VOXMILL_SHARED void store_frequencies() const {
    line_.template share<Part::frequency_step>([&](int k) {
      Complex v[Part::last];
      line_.read_last(k, v);
      dft<Part::last>(v);
      Complex* to = step(pass_.spectrum + start_, k);
      unrolled<Part::last>([&](auto r) { *step(to, r * Part::frequency_step) = v[r]; });
    });
  }

  // Starts the spectrum on its way, since a thread has no registers to hold it until it is used.
  // Wide tiles keep the bus busy without.
  VOXMILL_SHARED void prefetch_spectrum() const {
#ifdef __CUDA_ARCH__
    for (int k = line_.rank() * shape.lines + line_.index(); k < shape.length();
         k += shape.threads_per_line * shape.lines) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(step(pass_.spectrum + start_, k)));
    }
#endif
  }

  template <bool from_planes>
  VOXMILL_SHARED void multiply() const {
    line_.template share<Part::frequency_step>([&](int k) {
      Complex gains[Part::last];
      if constexpr (from_planes) {
        line_.in_next_tile().read_last(k, gains);
        dft<Part::last>(gains);
      } else {
        const Complex* from = step(pass_.spectrum + start_, k);
        unrolled<Part::last>(
            [&](auto r) { gains[r] = load_constant(step(from, r * Part::frequency_step)); });
      }
      Complex v[Part::last];
      line_.read_last(k, v);
      dft<Part::last>(v);
      unrolled<Part::last>([&](auto r) {
        v[r] =
            (v[r] * Complex{gains[r].re * pass_.scale.re, gains[r].im * pass_.scale.im}).swapped();
      });
      dft<Part::last>(v);
      line_.write_last(k, v);
    });
  }

  VOXMILL_SHARED void load_frequencies() const {
    line_.template share<Part::frequency_step>([&](int k) {
      Complex v[Part::last];
      const Complex* from = step(pass_.data + start_, k);
      unrolled<Part::last>(
          [&](auto r) { v[r] = Complex(*step(from, r * Part::frequency_step)).swapped(); });
      dft<Part::last>(v);
      line_.write_last(k, v);
    });
  }

  VOXMILL_SHARED void store_positions() const {
    line_.template share<Part::position_step>([&](int j) {
      Complex v[Part::first];
      line_.inverse_first(j, v);
      Complex* to = step(pass_.data + start_, j);
      unrolled<Part::first>([&](auto r) {
        constexpr int offset = decltype(r)::value * Part::position_step;
        if (offset < pass_.kept - j) *step(to, offset) = v[r];
      });
    });
  }

 private:
  VOXMILL_SHARED Complex* step(const Complex* from, int positions) const {
#ifdef __CUDA_ARCH__
    // One instruction, where the compiler would take four.
    Complex* to;
    asm("mad.wide.s32 %0, %1, %2, %3;"
        : "=l"(to)
        : "r"(pass_.step_bytes), "r"(positions), "l"(from));
    __builtin_assume(__isGlobal(to));
    return to;
#else
    return const_cast<Complex*>(from) +
           Index{positions} * (pass_.step_bytes / Index{sizeof(Complex)});
#endif
  }

  const ColumnPass& pass_;
  const Part& line_;
  Index start_;
  bool exists_;
};

template <TileShape shape, class Block, class Body>
VOXMILL_SHARED void on_columns(Block& block, const ColumnPass& pass, const Body& body) {
  on_lines<shape>(block, pass.twiddles, [&](const Line<shape>& line) {
    const Column<shape> column(pass, line, block.index());
    if (column.exists()) body(column);
  });
}

template <TileShape shape, bool mapped, class Block>
VOXMILL_SHARED void forward_columns(Block& block, const ColumnPass& pass) {
  on_columns<shape>(block, pass,
                    [](const Column<shape>& column) { column.template load_positions<mapped>(); });
  middle_phase<shape, true>(block, pass.twiddles);
  on_columns<shape>(block, pass, [](const Column<shape>& column) { column.store_frequencies(); });
}

template <TileShape shape, bool mapped, class Block>
VOXMILL_SHARED void inverse_columns(Block& block, const ColumnPass& pass) {
  on_columns<shape>(block, pass, [](const Column<shape>& column) { column.load_frequencies(); });
  middle_phase<shape, false>(block, pass.twiddles);
  on_columns<shape>(block, pass, [](const Column<shape>& column) { column.store_positions(); });
}

// Forward, times the spectrum, and back.
template <TileShape shape, bool mapped, bool from_planes = false, class Block>
VOXMILL_SHARED void filter_columns(Block& block, const ColumnPass& pass) {
  on_columns<shape>(block, pass, [](const Column<shape>& column) {
    column.template load_positions<mapped>();
    if constexpr (from_planes) column.load_planes();
    if constexpr (!from_planes && shape.lines < 16) column.prefetch_spectrum();
  });
  if constexpr (shape.middle > 1) {
    on_lines<shape>(block, pass.twiddles, [](const Line<shape>& line) {
      line.template middle_stage<true>();
      if constexpr (from_planes) line.in_next_tile().template middle_stage<true>();
    });
  }
  on_columns<shape>(block, pass,
                    [](const Column<shape>& column) { column.template multiply<from_planes>(); });
  middle_phase<shape, false>(block, pass.twiddles);
  on_columns<shape>(block, pass, [](const Column<shape>& column) { column.store_positions(); });
}

}  // namespace voxmill::internal::kernels::fft
