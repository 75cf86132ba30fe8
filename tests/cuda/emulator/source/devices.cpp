// The fake runtime's devices, errors and launches.
#include <algorithm>
#include <climits>
#include <cstring>
#include <map>
#include <optional>

#include "../../cases/kernel_name.hpp"
#include "kernel.hpp"
#include "runtime.hpp"

namespace einloom::emulator {
namespace {

struct device_state {
  /// Those of an H100.
  std::map<cudaDeviceAttr, int> attributes{{cudaDevAttrMaxThreadsPerBlock, 1024},
                                           {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
                                           {cudaDevAttrMaxSharedMemoryPerBlockOptin, 227 << 10},
                                           {cudaDevAttrMaxSharedMemoryPerMultiprocessor, 228 << 10},
                                           {cudaDevAttrMaxThreadsPerMultiProcessor, 2048},
                                           {cudaDevAttrMultiProcessorCount, 132},
                                           {cudaDevAttrComputeCapabilityMajor, 9},
                                           {cudaDevAttrL2CacheSize, 50 << 20},
                                           {cudaDevAttrWarpSize, 32},
                                           {cudaDevAttrMemoryPoolsSupported, 1},
                                           {cudaDevAttrCooperativeLaunch, 1}};
  std::map<std::pair<int, void (*)()>, int> opted_in;
  std::map<std::string, std::int64_t, std::less<>> calls;
  std::string failing_call;
  cudaError_t failure = cudaSuccess;
  int failures_left = 0, successes_left = 0;
  std::optional<std::vector<launch_record>> log;
};

device_state& state() { return lasting<device_state>(); }

thread_local int own_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

bool exists(int device) { return device >= 0 && device < settings().devices; }

std::size_t most_shared_bytes_of(void (*function)()) {
  const auto opted = state().opted_in.find({own_device, function});
  return static_cast<std::size_t>(
      opted != state().opted_in.end() ? opted->second : attribute_of(cudaDevAttrMaxSharedMemoryPerBlock));
}

/// On one multiprocessor.
int resident_blocks(void (*function)(), int threads, std::size_t shared_bytes) {
  constexpr int most_blocks = 32, registers = 64 << 10, reserved_bytes = 1 << 10;
  if (shared_bytes > most_shared_bytes_of(function)) return 0;
  const int padded = (threads + 31) / 32 * 32;
  return std::min({most_blocks, attribute_of(cudaDevAttrMaxThreadsPerMultiProcessor) / padded,
                   registers / (padded * ((settings().registers + 7) / 8 * 8)),
                   attribute_of(cudaDevAttrMaxSharedMemoryPerMultiprocessor) /
                       (static_cast<int>(shared_bytes) + reserved_bytes)});
}

cudaError_t check_shape(const kernel_launch& made) {
  const dim3 &grid = made.grid, &block = made.block;
  const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
  if (threads == 0 || threads > static_cast<unsigned>(attribute_of(cudaDevAttrMaxThreadsPerBlock)) ||
      grid.x == 0 || grid.y == 0 || grid.z == 0 || grid.x > INT_MAX || grid.y > 65535 || grid.z > 65535)
    return cudaErrorInvalidConfiguration;
  if (made.shared_bytes > most_shared_bytes_of(made.kernel.function)) return cudaErrorInvalidValue;
  if (!made.cooperative) return cudaSuccess;
  if (attribute_of(cudaDevAttrCooperativeLaunch) == 0) return cudaErrorNotSupported;
  const int resident = resident_blocks(made.kernel.function, static_cast<int>(threads), made.shared_bytes) *
                       attribute_of(cudaDevAttrMultiProcessorCount);
  return std::int64_t{grid.x} * grid.y * grid.z > resident ? cudaErrorCooperativeLaunchTooLarge : cudaSuccess;
}

void run_and_log(const kernel_launch& made) {
  if (!state().log) return run_kernel(made, nullptr);
  const std::string symbol = symbol_of(made.kernel.function);
  launch_record record{cases::kernel_name(symbol),
                       symbol,
                       std::int64_t{made.grid.x} * made.grid.y * made.grid.z,
                       made.block.x * made.block.y * made.block.z,
                       static_cast<std::int64_t>(made.shared_bytes),
                       {}};
  if (!settings().skips_kernels) run_kernel(made, settings().counts ? &record.counted : nullptr);
  state().log->push_back(std::move(record));
}

}  // namespace

options& settings() {
  static options chosen;
  return chosen;
}

std::recursive_mutex& runtime_lock() { return lasting<std::recursive_mutex>(); }
int current_device() { return own_device; }
int attribute_of(cudaDeviceAttr attribute) { return state().attributes[attribute]; }

void set_attribute(cudaDeviceAttr attribute, int value) {
  const std::lock_guard locked(runtime_lock());
  state().attributes[attribute] = value;
}

void fail_calls(const char* call, cudaError_t status, int times, int skipped) {
  const std::lock_guard locked(runtime_lock());
  state().failing_call = call;
  state().failure = status;
  state().failures_left = times;
  state().successes_left = skipped;
}

cudaError_t injected_failure(const char* call) {
  device_state& own = state();
  const auto counted = own.calls.find(std::string_view(call));
  ++(counted != own.calls.end() ? counted->second : own.calls[call]);
  if (settings().devices == 0) return cudaErrorNoDevice;
  if (own.failures_left == 0 || (!own.failing_call.empty() && own.failing_call != call)) return cudaSuccess;
  if (own.successes_left > 0) return --own.successes_left, cudaSuccess;
  --own.failures_left;
  return own.failure;
}

cudaError_t remember(cudaError_t status) {
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

std::int64_t calls_of(const char* call) {
  const std::lock_guard locked(runtime_lock());
  return state().calls[call];
}

void start_log() {
  const std::lock_guard locked(runtime_lock());
  finish_all();
  state().log.emplace();
}

std::vector<launch_record> finish_log() {
  const std::lock_guard locked(runtime_lock());
  finish_all();
  return std::exchange(state().log, std::nullopt).value();
}

cudaError_t launch(const erased_kernel& kernel, dim3 grid, dim3 block, void** arguments,
                   std::size_t shared_bytes, cudaStream_t stream, bool cooperative) {
  return runtime_call(cooperative ? "cudaLaunchCooperativeKernel" : "cudaLaunchKernel", [&] {
    constexpr std::size_t most_argument_bytes = 32764;
    const auto made = std::make_shared<kernel_launch>(
        kernel_launch{kernel, grid, block, shared_bytes, own_device, cooperative, {}});
    if (const cudaError_t refused = check_shape(*made)) return refused;
    const CUstream_st* const queue = find_stream(stream);
    if (queue == nullptr || queue->device != own_device) return cudaErrorInvalidResourceHandle;
    std::size_t total = 0;
    for (std::size_t k = 0; kernel.sizes[k] != 0; total += kernel.sizes[k++]) {
      auto& copy = made->arguments.emplace_back(kernel.sizes[k] / sizeof(std::max_align_t) + 1);
      std::memcpy(copy.data(), arguments[k], kernel.sizes[k]);
    }
    if (total > most_argument_bytes) return cudaErrorInvalidValue;
    return enqueue(stream, cudaGraphNodeTypeKernel, [made] { run_and_log(*made); });
  });
}

cudaError_t find_occupancy(int* blocks, void (*function)(), int threads, std::size_t shared_bytes) {
  return runtime_call("cudaOccupancyMaxActiveBlocksPerMultiprocessor", [&] {
    if (threads <= 0) return cudaErrorInvalidValue;
    *blocks = resident_blocks(function, threads, shared_bytes);
    return cudaSuccess;
  });
}

cudaError_t set_kernel_attribute(void (*function)(), cudaFuncAttribute attribute, int value) {
  return runtime_call("cudaFuncSetAttribute", [&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (value < 0 || value > attribute_of(cudaDevAttrMaxSharedMemoryPerBlockOptin))
      return cudaErrorInvalidValue;
    state().opted_in[{own_device, function}] = value;
    return cudaSuccess;
  });
}

}  // namespace einloom::emulator

using namespace einloom::emulator;

const char* cudaGetErrorName(cudaError_t status) {
#define EINLOOM_CUDA_NAME(name, number, text) \
  if (status == name) return #name;
  EINLOOM_CUDA_ERRORS(EINLOOM_CUDA_NAME)
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t status) {
#define EINLOOM_CUDA_TEXT(name, number, text) \
  if (status == name) return text;
  EINLOOM_CUDA_ERRORS(EINLOOM_CUDA_TEXT)
  return "unrecognized error code";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call(__func__, [&] { return *count = settings().devices, cudaSuccess; });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, [&] { return *device = own_device, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
  return runtime_call(
      __func__, [&] { return exists(device) ? (own_device = device, cudaSuccess) : cudaErrorInvalidDevice; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime_call(__func__, [&] {
    if (!exists(device)) return cudaErrorInvalidDevice;
    *value = attribute == cudaDevAttrPageableMemoryAccess && settings().allows_host_memory
                 ? 1
                 : attribute_of(attribute);
    return cudaSuccess;
  });
}
