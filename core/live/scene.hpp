#pragma once

#include <array>
#include <map>

#include "render/contents.hpp"

// What the workers hand to the painter, and how a picture is put together from it.

namespace voxmill::internal::live {

enum class Shown { input, result, pinned, difference };
inline constexpr std::array all_sources{Shown::input, Shown::result, Shown::pinned,
                                        Shown::difference};

template <class T>
struct PerShown : std::array<T, all_sources.size()> {
  T& operator[](Shown source) { return this->at(static_cast<std::size_t>(source)); }
  const T& operator[](Shown source) const { return this->at(static_cast<std::size_t>(source)); }
};

// One of the volumes of one of the user's layers.
struct SourceId {
  int layer = 0;
  Shown shown = Shown::input;

  friend auto operator<=>(const SourceId&, const SourceId&) = default;
};

// A part of the frame that is looked at, and the length between two samples that it needs.
struct Sight {
  Bounds bounds;
  double pixel = 0;

  friend bool operator==(const Sight&, const Sight&) = default;
};

// Sights are numbered by their panes, but for these.
inline constexpr int sight_of_mark = 100;
inline constexpr int sight_of_preview = 101;

// A volume on the device.
struct Pieces {
  std::shared_ptr<const Layer> main;  // null if there is none
  // Finer ones, or ones from elsewhere in it, by their sights.
  std::map<int, std::shared_ptr<const Layer>> details{};

  std::shared_ptr<const Layer> detail(int sight) const;
  // The finest that holds all these places in the frame, or else the main one.
  const Layer& finest_at(const Geometry& frame, std::span<const Vec3> places) const;

  friend bool operator==(const Pieces&, const Pieces&) = default;
};

// What there is to look at of one layer.
struct Scene {
  PerShown<Pieces> volumes;
  std::shared_ptr<const PointList> points;
  // The result is of an earlier step than the last.
  bool is_interim = false;
  Index serial = 0;
};

struct Scenes : std::map<int, Scene> {
  // Empty if there is no such layer.
  const Pieces& of(SourceId source) const;
  // Makes it the difference of the first one's layer.
  void subtract(SourceId after, SourceId before, LayerMaker& maker);
};

struct Composition {
  struct Part {
    SourceId source;
    Looks looks;
    Blend blend{};
    std::optional<std::size_t> colouring{};

    friend bool operator==(const Part&, const Part&) = default;
  };

  std::vector<Part> parts;  // the lowest first
  // Without their lists, by layer.
  std::map<int, Points> points{};

  // Without the parts that the scenes lack.
  Composition within(const Scenes& scenes) const;
  std::vector<Points> points_from(const Scenes& scenes) const;

  friend bool operator==(const Composition&, const Composition&) = default;
};

}  // namespace voxmill::internal::live
