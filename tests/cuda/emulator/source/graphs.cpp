// The fake runtime's capture of streams into graphs, what it forbids meanwhile, and replay.
#include <algorithm>

#include "runtime.hpp"

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

struct CUuserObject_st {
  void* pointer;
  cudaHostFn_t destroy;
};

namespace einloom::emulator {
namespace {

thread_local cudaStreamCaptureMode own_mode = cudaStreamCaptureModeGlobal;
unsigned long long captures = 0;

}  // namespace

cudaError_t refuse_beside_capture(const CUstream_st& stream, bool invalidates) {
  cudaError_t status = cudaSuccess;
  for (const auto& other : all_streams()) {
    if (!stream.legacy || other->captured == nullptr || !other->blocking || other->device != stream.device)
      continue;
    other->captured->invalidated |= invalidates;
    status = cudaErrorStreamCaptureImplicit;
  }
  return status;
}

cudaError_t refuse_unsafe_call() {
  cudaError_t status = cudaSuccess;
  for (const auto& stream : all_streams()) {
    capture* const going = stream->captured.get();
    if (going == nullptr || going->mode == cudaStreamCaptureModeRelaxed ||
        own_mode == cudaStreamCaptureModeRelaxed)
      continue;
    const bool global = going->mode == cudaStreamCaptureModeGlobal && own_mode == cudaStreamCaptureModeGlobal;
    if (!global && going->thread != std::this_thread::get_id()) continue;
    going->invalidated = true;
    status = cudaErrorStreamCaptureUnsupported;
  }
  return status;
}

}  // namespace einloom::emulator

using namespace einloom::emulator;

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return runtime_call(__func__, [&] { return std::swap(*mode, own_mode), cudaSuccess; });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] {
    CUstream_st* const found = find_stream(stream);
    if (found == nullptr) return cudaErrorInvalidResourceHandle;
    if (found->legacy) return cudaErrorStreamCaptureUnsupported;
    if (found->captured != nullptr) return cudaErrorIllegalState;
    found->captured = std::make_shared<capture>(capture{new CUgraph_st, found, mode, ++captures});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call(__func__, [&] {
    const CUstream_st* const found = find_stream(stream);
    if (found == nullptr) return cudaErrorInvalidResourceHandle;
    const std::shared_ptr<capture> ended = found->captured;
    if (ended == nullptr) return cudaErrorIllegalState;
    if (ended->origin != found) return cudaErrorStreamCaptureUnmatched;
    for (const auto& other : all_streams()) {
      if (other->captured == ended) other->captured = nullptr;
    }
    *graph = std::exchange(ended->graph, nullptr);
    if (!ended->invalidated) return cudaSuccess;
    delete std::exchange(*graph, nullptr);
    return cudaErrorStreamCaptureInvalidated;
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* number, cudaGraph_t* graph) {
  return runtime_call(__func__, [&] {
    const CUstream_st* const found = find_stream(stream);
    if (found == nullptr) return cudaErrorInvalidResourceHandle;
    if (const cudaError_t refused = refuse_beside_capture(*found, false)) return refused;
    const capture* const going = found->captured.get();
    *status = going == nullptr     ? cudaStreamCaptureStatusNone
              : going->invalidated ? cudaStreamCaptureStatusInvalidated
                                   : cudaStreamCaptureStatusActive;
    if (number != nullptr) *number = going == nullptr ? 0 : going->number;
    if (graph != nullptr) *graph = going == nullptr ? nullptr : going->graph;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call(__func__, [&] { return cudaStreamGetCaptureInfo(stream, status); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return runtime_call(__func__, [&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    *count = nodes == nullptr ? graph->nodes.size() : std::min(*count, graph->nodes.size());
    for (std::size_t k = 0; nodes != nullptr && k != *count; ++k) nodes[k] = &graph->nodes[k];
    return cudaSuccess;
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return runtime_call(__func__, [&] { return *type = node->type, cudaSuccess; });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return runtime_call(__func__, [&] {
    if (graph == nullptr) return cudaErrorInvalidValue;
    *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
    return cudaSuccess;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    if (executable == nullptr) return cudaErrorInvalidValue;
    return enqueue(stream, cudaGraphNodeTypeGraph, [graph = executable->graph] {
      for (const CUgraphNode_st& node : graph->nodes) node.run();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&] { return delete graph, cudaSuccess; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call(__func__, [&] { return delete executable, cudaSuccess; });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy,
                                 unsigned owners, unsigned) {
  return runtime_call(__func__, [&] {
    if (owners != 1) return cudaErrorNotSupported;
    return *object = new CUuserObject_st{pointer, destroy}, cudaSuccess;
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count,
                                      unsigned flags) {
  return runtime_call(__func__, [&] {
    if (count != 1 || flags != cudaGraphUserObjectMove) return cudaErrorNotSupported;
    graph->retained.emplace_back(object->pointer, object->destroy);
    delete object;
    return cudaSuccess;
  });
}
