// The fake runtime: when work runs, what a capture forbids, and failures on request.
#include <cuda_runtime.h>

#include "cuda/cases/checks.hpp"

namespace emulator = einloom::emulator;

namespace {

struct own_stream {
  explicit own_stream(unsigned flags = cudaStreamDefault) { cudaStreamCreateWithFlags(&handle, flags); }
  ~own_stream() { cudaStreamDestroy(handle); }
  operator cudaStream_t() const { return handle; }
  cudaStream_t handle = nullptr;
};

cudaError_t count_on(cudaStream_t stream, int& count) {
  return cudaLaunchHostFunc(
      stream, [](void* own) { ++*static_cast<int*>(own); }, &count);
}

}  // namespace

CASE("work runs only when something waits for it") {
  const own_stream blocking, apart(cudaStreamNonBlocking);
  int joined = 0, alone = 0;
  count_on(blocking, joined);
  count_on(apart, alone);
  CHECK(joined == 0 && cudaStreamQuery(blocking) == cudaErrorNotReady);
  cudaStreamSynchronize(nullptr);
  CHECK(joined == 1 && alone == 0);
  while (cudaStreamQuery(apart) == cudaErrorNotReady) {
  }
  CHECK(alone == 1);
}

CASE("a graph replays its work, and holds its objects while an executable lives") {
  const own_stream stream;
  int count = 0, destroyed = 0;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaUserObject_t object = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  count_on(stream, count);
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  cudaUserObjectCreate(
      &object, &destroyed, [](void* own) { ++*static_cast<int*>(own); }, 1, cudaUserObjectNoDestructorSync);
  cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, stream);
  cudaGraphLaunch(executable, stream);
  cudaGraphExecDestroy(executable);
  CHECK(count == 0 && destroyed == 0);
  cudaStreamSynchronize(stream);
  CHECK(count == 2 && destroyed == 1);
}

CASE("a call that a capture forbids fails, and invalidates it") {
  const own_stream stream;
  const auto during = [&](cudaStreamCaptureMode mode, cudaError_t wanted, auto call) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, mode);
    const cudaError_t found = call(), ended = cudaStreamEndCapture(stream, &graph);
    cudaGraphDestroy(graph);
    cudaGetLastError();
    return found == wanted &&
           ended == (wanted == cudaSuccess ? cudaSuccess : cudaErrorStreamCaptureInvalidated);
  };
  void* data = nullptr;
  int count = 0;
  CHECK(during(cudaStreamCaptureModeGlobal, cudaErrorStreamCaptureUnsupported,
               [&] { return cudaMalloc(&data, 8); }));
  CHECK(during(cudaStreamCaptureModeRelaxed, cudaSuccess, [&] { return cudaMalloc(&data, 8); }));
  CHECK(during(cudaStreamCaptureModeRelaxed, cudaErrorStreamCaptureUnsupported,
               [&] { return cudaStreamSynchronize(stream); }));
  CHECK(during(cudaStreamCaptureModeRelaxed, cudaErrorStreamCaptureImplicit,
               [&] { return count_on(nullptr, count); }));
  CHECK(cudaFree(data) == cudaSuccess);
}

CASE("calls fail on request, and memory runs out") {
  int device = 0;
  emulator::fail_calls("cudaGetDevice", cudaErrorInsufficientDriver, 1, 1);
  CHECK(cudaGetDevice(&device) == cudaSuccess && cudaSetDevice(0) == cudaSuccess);
  CHECK(cudaGetDevice(&device) == cudaErrorInsufficientDriver && cudaGetDevice(&device) == cudaSuccess);
  CHECK(cudaGetLastError() == cudaErrorInsufficientDriver && cudaGetLastError() == cudaSuccess);
  void* data = nullptr;
  CHECK(cudaMalloc(&data, emulator::settings().device_bytes + 1) == cudaErrorMemoryAllocation);
  CHECK(cudaSetDevice(emulator::settings().devices) == cudaErrorInvalidDevice);
  cudaGetLastError();
}
