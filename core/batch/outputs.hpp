#pragma once

#include "batch/recipe.hpp"
#include "exec/executor.hpp"
#include "io/commit/commit.hpp"

namespace voxmill::internal::batch {

// An output of a step, and the file that is to hold it. Without a path it is only computed.
struct Destination {
  StepId step = 0;
  std::size_t output = 0;
  std::filesystem::path path;
};

// A name without the extension of any format of volumes.
std::string without_extension(const std::string& name);
// All that a recipe writes, with the result last. What its steps save goes beside that, and so does
// any table or mesh that they would otherwise make for nothing.
std::vector<Destination> destinations_of(const Recipe& recipe, const std::filesystem::path& result);

// For a caller that takes only the result.
void warn_of_unwritten_saves(const Recipe& recipe, Monitor& monitor);

// The files that one run of a program writes, in one commit.
class Outputs {
 public:
  // The last is the result, which alone takes `dtype` and the options' storage. The monitor must
  // outlive it.
  Outputs(const Program& program, std::vector<Destination> destinations, std::optional<DType> dtype,
          WriteOptions options, Monitor& monitor);

  const std::vector<Destination>& destinations() const { return destinations_; }
  // Keeps other runs from their names.
  void claim() const;
  // Throws if a name is taken, or does not suit what it is to hold.
  void check_names() const;
  // The type in which the result is written.
  DType dtype_for(const Node& result) const { return dtype_for(destinations_.size() - 1, result); }
  // Creates the result's file ahead of `compute`.
  void create(const Node& result, const StoreRoom& room, Drain& drain);
  void compute(Executor& executor, const StoreRoom& room, Drain& drain);
  // Both once the drain has caught up. The first throws if a write has failed, and the second hands
  // the files to the commit.
  void check_written() const;
  void finish();
  // Lets go of the names, and of whatever was not published.
  void discard();

  // Null unless the result is a volume, and has been created.
  const std::shared_ptr<FileSink>& sink() const { return sinks_.back(); }
  // What its step gave, once it is computed.
  Results results;
  Geometry geometry;
  WriteOptions writing;
  bool keeps_checksum = false;
  // For a member of a team who only helps to compute them.
  bool are_written_elsewhere = false;

 private:
  WriteOptions options_for(const Destination& one) const;
  DType dtype_for(std::size_t index, const Node& node) const;
  void create(std::size_t index, const Node& node, const StoreRoom& room, Drain& drain);
  ValueKind kind_of(const Destination& one) const {
    return program_[one.step].type->kind_of(one.output);
  }

  const Program& program_;
  std::vector<Destination> destinations_;
  std::optional<DType> dtype_;
  Monitor& monitor_;
  std::vector<std::shared_ptr<FileSink>> sinks_;
  std::vector<Value> values_;
};

}  // namespace voxmill::internal::batch
