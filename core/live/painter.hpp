#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "live/scene.hpp"
#include "render/paint.hpp"
#include "render/presets.hpp"

namespace voxmill::internal::live {

// Two places in the frame: the ends of a line, or opposite corners of a box.
struct Ends {
  Vec3 from;
  Vec3 to;

  friend bool operator==(const Ends&, const Ends&) = default;
};

// Everything that the window wants drawn and measured.
struct Order {
  struct Picture {
    Composition composition;
    View view;
    int sight = 0;
    bool finds_object = false;

    friend bool operator==(const Picture&, const Picture&) = default;
  };

  Geometry frame;
  std::map<int, Picture> pictures;  // under any numbers that the window likes
  std::optional<Vec3> cursor;
  std::optional<Ends> line;
  std::map<int, Ends> boxes;
  // The first minus the second.
  std::optional<std::pair<SourceId, SourceId>> difference;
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

// A value for each channel, or none if that was not ordered.
template <class T>
struct Measured : std::vector<T> {
  bool is_coarse = false;  // it is not of the volume's own voxels
};

struct Readings {
  Geometry geometry;
  bool is_interim = false;  // as Scene has it
  Measured<Summary> summaries;
  std::vector<Histogram> histograms;
  Measured<float> at_cursor;
  Measured<std::vector<float>> profiles;
  std::map<int, Measured<BoxStatistics>> in_boxes;
};

struct Gallery {
  std::map<int, std::shared_ptr<const Painting>> paintings;
  std::map<SourceId, Readings> readings;
  std::map<int, Index> scenes;  // their serials, by layer
  Index order = 0;
  bool complete = false;  // no draft is left
  std::string error;

  // Null if there are none.
  const Readings* readings_of(SourceId source) const;
  Index scene_of(int layer) const { return scenes.contains(layer) ? scenes.at(layer) : 0; }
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

  void show(int layer, Scene scene);
  void forget(int layer);
  Scenes scenes() const;
  // Whether it has taken up the last scenes, and let go of those before.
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
  Scenes scenes_;
  bool has_new_scenes_ = false;
  Order order_;
  Index order_serial_ = 0;
  std::shared_ptr<const Gallery> gallery_ = std::make_shared<Gallery>();
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace voxmill::internal::live
