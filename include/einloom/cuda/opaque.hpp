// Runs an opaque stage: a host function, which gets device spans and queues its work on the current stream.
#pragma once

#include <utility>

#include <einloom/cuda/copy.hpp>
#include <einloom/cuda/options.hpp>
#include <einloom/graph/opaque_forms.hpp>
#include <einloom/plan/opaque_spans.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// An evaluation inside the function must not take the workspace that this one is using.
struct without_workspace {
  std::span<std::byte> outer = std::exchange(scoped_options<cuda::gpu>.workspace, {});
  ~without_workspace() { scoped_options<cuda::gpu>.workspace = outer; }
};

template <class Forms>
void launch_opaque(const execution& run, const stage_task& task) {
  run_opaque_stage(
      run.bound, task.stage, run.uniforms, run.workspace(), [&](id buffer) { return run.address_of(buffer); },
      [&](const destination& to, const tensor_data& from, int size) {
        if constexpr (Forms::row.contiguous) launch_copy(run, to, from, to.rank, size);
      },
      [&](const opaque_frame& frame) {
        const without_workspace nested;
        // A launch with <<< >>> reports its failure only so. One from before the call is left for its owner.
        const cudaError_t before = cudaPeekAtLastError();
        Forms::template call<device>(frame, run.stream);
        if (const cudaError_t after = cudaPeekAtLastError(); after != before)
          check(after, (message() << "a CUDA call in the function " << Forms::row.name).text());
      });
}

template <class Forms>
constexpr stage_launcher opaque_launcher() {
  return {
      [](const execution& run, const stage_task& task) { return staging_bytes_of(run.bound, task.stage); },
      &launch_opaque<Forms>};
}

}  // namespace einloom::detail::gpu

#endif
