// Runs a kernel with a planted fault, and its twin without, each in a process of its own.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include <einloom/cuda/seam.hpp>

#include "cuda/cases/checks.hpp"

#if defined(__SANITIZE_THREAD__)
#define EINLOOM_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define EINLOOM_THREAD_SANITIZER
#endif
#endif

namespace einloom::cases {

using namespace detail::gpu;

/// Each kernel is to copy `count` elements from `in` to `out`, by a way that has a fault if `faulty`.
struct copying {
  bool faulty;
  int count;
  const float* in;
  float *out, *spare;  ///< `spare` has `count` elements too
  int* counter;        ///< it starts at 0
};

struct trial {
  void (*kernel)(copying);
  unsigned blocks = 2, threads = 64;
  int count = 128;
  std::size_t shared_bytes = 256;
  /// Takes the place of a plain launch.
  void (*start)(const trial&, copying) = nullptr;
  bool cooperative = false;

  void launch(copying given, cudaStream_t stream = nullptr) const {
    void* arguments[] = {&given};
    if (const cudaError_t status =
            cooperative
                ? cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments, shared_bytes, stream)
                : cudaLaunchKernel(kernel, blocks, threads, arguments, shared_bytes, stream)) {
      std::fprintf(stderr, "%s\n", cudaGetErrorName(status));
      _exit(1);
    }
  }

  bool copies(bool faulty) const {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(float);
    float *in = nullptr, *out = nullptr, *spare = nullptr;
    int* counter = nullptr;
    for (float** each : {&in, &out, &spare}) cudaMallocManaged(each, bytes);
    cudaMallocManaged(&counter, sizeof(int));
    *counter = 0;
    for (int k = 0; k < count; ++k) in[k] = static_cast<float>(k + 1);
    const copying given{faulty, count, in, out, spare, counter};
    start != nullptr ? start(*this, given) : launch(given);
    cudaDeviceSynchronize();
    for (int k = 0; k < count; ++k) {
      if (out[k] != static_cast<float>(k + 1)) return false;
    }
    return true;
  }

  /// What the process printed. It is empty only if all went well.
  std::string complaint(bool faulty) const {
    int ends[2];
    if (pipe(ends) != 0) return "no pipe";
    const pid_t child = fork();
    if (child == 0) {
      dup2(ends[1], STDERR_FILENO);
      if (!copies(faulty)) std::fputs("a wrong result\n", stderr);
      _exit(0);
    }
    ::close(ends[1]);
    std::string text;
    for (char letter = 0; read(ends[0], &letter, 1) == 1;) text += letter;
    ::close(ends[0]);
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0 ? text : text + "(it failed)";
  }
};

/// Whether the twin passes, and what is said of the fault has `words` near its start.
inline outcome caught(const trial& each, const char* words) {
  if (const std::string twin = each.complaint(false); !twin.empty()) return {false, "the twin: " + twin};
  const std::string said = each.complaint(true);
  return {said.find(words) < 200, "the fault: " + said};
}

inline int own_thread() { return static_cast<int>(threadIdx.x); }
inline int own_element() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
inline float* tile() { return reinterpret_cast<float*>(shared_memory()); }

}  // namespace einloom::cases
