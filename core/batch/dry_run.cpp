#include <fmt/ranges.h>

#include <climits>

#include "batch/file_job.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "io/formats/zarr/parts.hpp"

namespace voxmill::internal::batch {

namespace fs = std::filesystem;

std::string dry_run(const Batch& batch, Index file, Executor& executor, Monitor& monitor) {
  FileJob job(batch, file, monitor);
  job.open();
  const fs::path& output = job.paths.output();
  const StepId last = batch.program->last();
  executor.set_input(job.source);
  const Node& result = executor.settle(last, job);
  const Shape& shape = result.geometry().shape;
  const DType dtype = result.gives_volume ? job.outputs.dtype_for(result) : DType::float32;
  std::string text =
      job.source
          ? fmt::format("{} -> {}\n  input    {}, {}", job.paths.input.native(), output.native(),
                        to_string(job.source->geometry().shape), name_of(job.source->dtype()))
          : output.native();
  text += "\n  output   ";
  text += result.gives_volume ? fmt::format("{}, {}, {}", to_string(shape), name_of(dtype),
                                            to_string(size_of(dtype) * shape.count()))
                              : fmt::format("a {}", name_of((*batch.program)[last].type->gives));
  for (const Destination& saved :
       std::span(job.paths.destinations).first(job.paths.destinations.size() - 1))
    text += fmt::format("\n  saves    {}", saved.path.native());
  if (job.is_finished([&] { return job.input_checksum(); })) return text + "\n  finished already";
  if (output.filename().native().size() > NAME_MAX)
    throw Error("cannot write '{}': file name too long", output.native());
  if (fs::is_directory(job.folder())) {
    job.outputs.check_names();
    if (result.gives_volume) check_output(output, job.outputs.writing, result.geometry(), dtype);
  }
  if (!result.operation) return text;
  Traversal walk;
  if (names_zarr(output)) walk.chunk = chunk_for(shape, dtype, batch.settings.writing.memory);
  const Unwritten sink(dtype, walk);
  for (const Pass& pass : executor.plan(last, &sink, job, true)) {
    std::vector<std::string_view> names;
    names.reserve(pass.stages.size());
    for (const Stage& stage : pass.stages) names.emplace_back(executor.nodes()[stage.node].name);
    text += fmt::format("\n  tiles    {}: {}", fmt::join(names, ", "), pass.describe());
  }
  return text + fmt::format("\n  memory   {} at the peak, on {}",
                            to_string(executor.device().ledger().peak()),
                            executor.device().info().id());
}

}  // namespace voxmill::internal::batch
