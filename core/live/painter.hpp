#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "render/paint.hpp"
#include "render/presets.hpp"

namespace voxmill::internal::live {

enum class Shown { input, result, difference, pinned, colouring };

template <class T>
struct PerShown : std::array<T, 5> {
  T& operator[](Shown source) { return this->at(static_cast<std::size_t>(source)); }
  const T& operator[](Shown source) const { return this->at(static_cast<std::size_t>(source)); }
};

inline constexpr std::array all_sources{Shown::input, Shown::result, Shown::difference,
                                        Shown::pinned, Shown::colouring};

// What there is to look at. A layer is null where there is none.
struct Scene {
  PerShown<std::shared_ptr<const Layer>> layers;
  Index serial = 0;
};

// Two places in the frame: the ends of a line, or opposite corners of a box.
struct Ends {
  Vec3 from;
  Vec3 to;

  friend bool operator==(const Ends&, const Ends&) = default;
};

// Everything that the window wants drawn and measured.
struct Order {
  struct Picture {
    Shown source;
    View view;
    Looks looks;
    // Those of the colouring layer, if it is to be used. Its channels follow the source's.
    Looks colouring{};
    bool finds_object = false;

    friend bool operator==(const Picture&, const Picture&) = default;
  };

  Geometry frame;
  std::map<int, Picture> pictures;  // under any numbers that the window likes
  std::optional<Vec3> cursor;
  std::optional<Ends> line;
  std::optional<Ends> box;
  bool to_host = true;  // a GPU's pictures are downloaded

  friend bool operator==(const Order&, const Order&) = default;
};

// A finished picture, which may be a draft of the one ordered.
struct Painting {
  View view;
  Canvas canvas;
  bool is_coarse = false;
  std::optional<Ball> object{};
  std::vector<Rgba> colours{};
  std::vector<float> depths{};  // of a view in 3D

  // Only if the device is the CPU or the order was `to_host`.
  FieldOf<const Rgba> colours_on_host() const { return on_host(colours, canvas.colours); }
  ConstField depths_on_host() const { return on_host(depths, canvas.depths); }

 private:
  template <class T>
  FieldOf<const T> on_host(const std::vector<T>& copy, const PitchedBuffer<T>& own) const {
    if (copy.empty()) return own;
    return {copy.data(), own.extent(), view.width, view.width * view.height};
  }
};

// The vectors have an entry for each channel, or none if that was not ordered.
struct Readings {
  Geometry geometry;
  std::vector<Summary> summaries;
  std::vector<Histogram> histograms;
  std::vector<float> at_cursor;
  std::vector<std::vector<float>> profiles;
  std::vector<BoxStatistics> in_box;
};

struct Gallery {
  std::map<int, std::shared_ptr<const Painting>> paintings;
  PerShown<std::optional<Readings>> readings;
  Index scene = 0;
  Index order = 0;
  bool complete = false;  // no draft is left
  std::string error;
};

// Draws and measures scenes on a thread and a queue of its own, so that neither the window nor the
// computation waits for it. The newest order and the newest scene win. A picture that would take
// long comes as a draft first. Paintings must not outlive the device.
class Painter {
 public:
  // `changed` is called from the painter's thread when there is a new gallery.
  Painter(Device& device, std::function<void()> changed);
  Painter(const Painter&) = delete;
  Painter& operator=(const Painter&) = delete;
  ~Painter();

  void show(Scene scene);
  // Whether it has taken up the last scene, and let go of the one before.
  bool ready_for_scene() const;
  // Gives the number that the gallery will bear. Repeating an order costs nothing.
  Index order(const Order& order);
  std::shared_ptr<const Gallery> gallery() const;

 private:
  class State;

  void run();
  void publish(const Gallery& gallery);

  Device& device_;
  std::function<void()> changed_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Scene> next_scene_;
  Order order_;
  Index order_serial_ = 0;
  std::shared_ptr<const Gallery> gallery_ = std::make_shared<Gallery>();
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace voxmill::internal::live
