#include "gui/display/interop.hpp"
#include "build_options.hpp"

#if VOXMILL_CUDA
#include <glad/glad.h>
// glad must come first.
#include <cuda_gl_interop.h>

#include <map>

#include "backend/cuda/handles.hpp"
#endif

namespace voxmill::internal::gui {

#if VOXMILL_CUDA

namespace {

using cuda::check;

class CudaInterop final : public Interop {
 public:
  explicit CudaInterop(int ordinal) {
    check(cudaSetDevice(ordinal), "starting");
    int most_urgent = 0;
    check(cudaDeviceGetStreamPriorityRange(nullptr, &most_urgent), "creating a stream");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, most_urgent),
          "creating a stream");
    stream_.reset(stream);
  }
  CudaInterop(const CudaInterop&) = delete;
  CudaInterop& operator=(const CudaInterop&) = delete;
  ~CudaInterop() override { cudaStreamSynchronize(stream_.get()); }

  void copy(std::vector<Copy> copies) override {
    // The last copies were drawn a frame ago, so this does not wait, and their sources can go.
    check(cudaStreamSynchronize(stream_.get()), "copying a picture");
    in_flight_ = std::move(copies);
    std::vector<cudaGraphicsResource_t> resources;
    resources.reserve(in_flight_.size());
    for (const Copy& copy : in_flight_) resources.push_back(resource_of(copy.texture));
    const int count = static_cast<int>(resources.size());
    check(cudaGraphicsMapResources(count, resources.data(), stream_.get()), "mapping a texture");
    cudaError_t status = cudaSuccess;
    for (int i = 0; i < count && status == cudaSuccess; ++i)
      status = copy_into(resources[i], in_flight_[i]);
    check(cudaGraphicsUnmapResources(count, resources.data(), stream_.get()),
          "unmapping a texture");
    check(status, "copying a picture");
  }

  void forget(unsigned texture) override {
    cudaStreamSynchronize(stream_.get());
    resources_.erase(texture);
  }

 private:
  cudaGraphicsResource_t resource_of(unsigned texture) {
    auto& resource = resources_[texture];
    if (!resource) {
      cudaGraphicsResource_t raw = nullptr;
      check(cudaGraphicsGLRegisterImage(&raw, texture, GL_TEXTURE_2D,
                                        cudaGraphicsRegisterFlagsWriteDiscard),
            "sharing a texture with OpenGL");
      resource.reset(raw);
    }
    return resource.get();
  }

  cudaError_t copy_into(cudaGraphicsResource_t resource, const Copy& copy) const {
    cudaArray_t array = nullptr;
    const cudaError_t status = cudaGraphicsSubResourceGetMappedArray(&array, resource, 0, 0);
    if (status != cudaSuccess) return status;
    return cudaMemcpy2DToArrayAsync(array, 0, 0, copy.rows, copy.pitch.as_size_t(),
                                    (bytes_of<live::Rgba> * copy.painting->view.width).as_size_t(),
                                    static_cast<std::size_t>(copy.painting->view.height),
                                    cudaMemcpyDeviceToDevice, stream_.get());
  }

  cuda::Stream stream_;
  std::map<unsigned, cuda::Handle<cudaGraphicsResource_t, cudaGraphicsUnregisterResource>>
      resources_;
  std::vector<Copy> in_flight_;
};

}  // namespace

std::optional<int> gpu_of_display() {
  unsigned count = 0;
  int ordinal = 0;
  const cudaError_t status = cudaGLGetDevices(&count, &ordinal, 1, cudaGLDeviceListAll);
  cudaGetLastError();
  return status == cudaSuccess && count > 0 ? std::optional(ordinal) : std::nullopt;
}

std::unique_ptr<Interop> Interop::connect(const DeviceInfo& device) {
  if (gpu_of_display() != device.ordinal) throw Error("OpenGL does not run on {}", device.id());
  return std::make_unique<CudaInterop>(device.ordinal);
}

#else

std::optional<int> gpu_of_display() { return std::nullopt; }

std::unique_ptr<Interop> Interop::connect(const DeviceInfo&) {
  throw Error("this program was built without CUDA");
}

#endif

}  // namespace voxmill::internal::gui
