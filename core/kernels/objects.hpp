#pragma once

#include "kernels/atomics.hpp"
#include "kernels/lines.hpp"

// Sums over the voxels of each label, in a hash table. All zero bits are an empty entry.

namespace voxmill::internal::kernels {

// Labels as float32, or in words of 16 bits.
struct LabelField {
  static constexpr WideBits flawed = ~0ULL;

  ConstField words[4];
  int count;
  // Any beyond it is negative, or may have been rounded.
  WideBits largest;

  VOXMILL_SHARED WideBits operator[](Point p) const {
    const float first = words[0][p];
    if (count == 1) {
      const auto whole = static_cast<int>(first >= 0 && first <= 0x1p24F ? first : 0);
      return static_cast<float>(whole) == first ? whole : flawed;
    }
    WideBits label = static_cast<Bits>(first);
    VOXMILL_UNROLLED
    for (int i = 1; i < 4; ++i) {
      if (i < count) label |= WideBits{static_cast<Bits>(words[i][p])} << static_cast<Bits>(16 * i);
    }
    return label <= largest ? label : flawed;
  }
};

// A least value is kept as the greatest of its inverted bits.
struct ShapeSums {
  WideBits label;
  WideBits voxels;
  WideBits positions[3];
  Bits inverted_low[3];
  Bits high[3];
};

struct ValueSums {
  double sum;
  // Sort keys.
  Bits inverted_least;
  Bits greatest;
};

struct TallyState {
  Bits used;
  Bits has_flawed_label;
  Bits has_flawed_value;
};

struct ObjectTable {
  // A power of two, of which half may be used.
  Bits slots;
  ShapeSums* shapes;
  // All the slots of one channel, and then those of the next.
  ValueSums* values;
  // The slots that are in use.
  Bits* taken;
  TallyState* state;

  VOXMILL_SHARED bool is_overfull() const { return atomic_load(state->used) > slots / 2; }
  // Negative once the table is overfull.
  VOXMILL_SHARED Index slot_of(WideBits label) const {
    for (auto slot = static_cast<Bits>(label * 0x9E3779B97F4A7C15ULL >> 40U);; ++slot) {
      WideBits& owner = shapes[slot &= slots - 1].label;
      WideBits seen = atomic_load(owner);
      if (seen == label) return slot;
      if (is_overfull()) return -1;
      if (seen == 0) seen = atomic_replace(owner, 0ULL, label);
      if (seen == 0) {
        if (const Bits number = atomic_add(state->used, 1U); number < slots / 2)
          taken[number] = slot;
      }
      if (seen == 0 || seen == label) return slot;
    }
  }
};

// A thread adds up its line, and goes to the table only when it meets another object. The shapes
// are counted with the first channel.
struct TallyObjects {
  Lines lines;
  // Of the lines in the fields, and of those in the volume.
  Point corner;
  Point origin;
  LabelField labels;
  // May be empty.
  ConstField values;
  Index channel;
  ObjectTable table;

  struct Stretch {
    WideBits label = 0;
    Bits voxels = 0;
    // Along the line.
    Bits steps = 0;
    Bits first = 0;
    Bits last = 0;
    double sum = 0;
    float least = INFINITY;
    float greatest = -INFINITY;
  };

  Index voxels() const { return lines.stretch; }

  VOXMILL_SHARED void hand_in(const Stretch& own, Point start) const {
    if (own.label == LabelField::flawed) atomic_store(table.state->has_flawed_label, 1U);
    if (!(fabs(own.sum) < 1e300)) atomic_store(table.state->has_flawed_value, 1U);
    const Index slot = own.label == 0 ? -1 : table.slot_of(own.label);
    if (slot < 0) return;
    if (values.data != nullptr) {
      ValueSums& sums = table.values[channel * table.slots + slot];
      atomic_add(sums.sum, own.sum);
      atomic_raise(sums.inverted_least, ~sort_key(own.least));
      atomic_raise(sums.greatest, sort_key(own.greatest));
    }
    if (channel > 0) return;
    ShapeSums& shape = table.shapes[slot];
    atomic_add(shape.voxels, WideBits{own.voxels});
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis) {
      const auto at = static_cast<Bits>(start[axis] + origin[axis]);
      const Bits along = axis == lines.along ? 1 : 0;
      atomic_add(shape.positions[axis], WideBits{at} * own.voxels + WideBits{along} * own.steps);
      atomic_raise(shape.inverted_low[axis], ~(at + along * own.first));
      atomic_raise(shape.high[axis], at + along * own.last);
    }
  }

  VOXMILL_SHARED void operator()(Index line) const {
    // So many loads are under way at once.
    constexpr int ahead = VOXMILL_ON_GPU_ELSE(4, 1);
    if (table.is_overfull()) return;
    const int length = lines.length(lines.start(line));
    const Point start = lines.start(line) + corner;
    Stretch own;
    Point p = start;
    for (int done = 0; done < length; done += ahead) {
      WideBits label[ahead];
      float value[ahead];
      VOXMILL_UNROLLED
      for (int i = 0; i < ahead; ++i, p = p + lines.step()) {
        label[i] = done + i < length ? labels[p] : 0;
        value[i] = done + i < length && values.data != nullptr ? values[p] : 0;
      }
      VOXMILL_UNROLLED
      for (int i = 0; i < ahead; ++i) {
        if (label[i] == 0) continue;
        if (label[i] != own.label) {
          hand_in(own, start);
          own = {.label = label[i], .first = static_cast<Bits>(done + i)};
        }
        ++own.voxels;
        own.last = done + i;
        own.steps += own.last;
        own.sum += value[i];
        own.least = smaller(own.least, value[i]);
        own.greatest = larger(own.greatest, value[i]);
      }
    }
    hand_in(own, start);
  }
};

// Moves the entries that are in use into lists, which leaves the table empty.
struct TakeObjects {
  ObjectTable table;
  Index channels;
  ShapeSums* shapes;
  // All the channels of one object, and then those of the next.
  ValueSums* values;

  VOXMILL_SHARED void operator()(Index number) const {
    const Bits slot = table.taken[number];
    shapes[number] = table.shapes[slot];
    table.shapes[slot] = {};
    for (Index c = 0; c < channels; ++c) {
      values[number * channels + c] = table.values[c * table.slots + slot];
      table.values[c * table.slots + slot] = {};
    }
  }
};

}  // namespace voxmill::internal::kernels
