// A plan that is bound for a device, and the functions through which its kernels are launched.
#pragma once

#include <cstddef>

#include <einloom/cuda/faults.hpp>
#include <einloom/cuda/limits.hpp>
#include <einloom/plan/window.hpp>

namespace einloom::detail::gpu {

struct execution;
struct subprogram_table;

/// One sweep of a stage over a whole domain. In a ragged nest each write has a task of its own.
struct stage_task {
  id stage = 0;
  index_t extents[max_rank]{};
  const bool* live = nullptr;  ///< for each access of the stage, or null if all are

  bool needs(id slot) const { return live == nullptr || live[slot]; }
};

/// Launching allocates nothing, waits for nothing and cannot be refused: all that is done in binding.
struct stage_launcher {
  /// Returns the bytes of `execution::workspace` that it needs. It may be null.
  index_t (*bind)(const execution&, const stage_task&) = nullptr;
  void (*launch)(const execution&, const stage_task&) = nullptr;
};

/// One kernel for all the stages of a nest. Both are null if there is none.
struct nest_launcher {
  /// Returns the bytes of workspace that it needs, or `none` if it does not suit the extents or the device.
  /// The nest is not ragged, and its scratch has no layout yet.
  index_t (*bind)(execution&, id nest) = nullptr;
  void (*launch)(const execution&, id nest) = nullptr;
  /// If it is not null, only the stages that it puts `during` the kernel are in it. The others run by
  /// themselves, and the scratch that they touch is spilled before `bind`.
  const phase* places = nullptr;
};

struct launcher_table {
  const stage_launcher* stages;
  const nest_launcher* nests;
  const ix* const* knowns;  ///< for each stage, its `knowns_of`
  const bool* on_host;      ///< for each input, whether it is a `fixed`, which has to be sent
  const subprogram_table* subprograms = nullptr;  ///< null unless some nests may share a launch
};

inline constexpr index_t arena_alignment = 256;

/// The arena holds the binding's temporaries, then the inputs from the host, and then the workspace.
struct execution {
  binding bound;
  const launcher_table* table;
  const destination* destinations;
  const any_scalar* uniforms;
  device_limits limits;
  index_fault* faults;  ///< null unless something is looked up
  bool* marks;
  index_t workspace_offset, bytes;
  std::byte* memory;
  cudaStream_t stream;
  bool use_cublas = scoped_options<cuda::gpu>.use_cublas;

  const plan& program() const { return *bound.program; }
  std::byte* workspace() const { return memory + workspace_offset; }

  bool is_in_arena(id buffer) const {
    const plan_buffer& own = program().buffers[buffer];
    return own.kind == buffer_kind::input ? table->on_host[own.slot]
                                          : own.kind != buffer_kind::result || bound.buffers[buffer].diverted;
  }
  /// Until there is `memory`, a buffer in the arena has the right alignment and nothing more.
  std::byte* address_of(id buffer) const {
    if (const id whole = program().buffers[buffer].whole; whole != none) {
      std::byte* const start = address_of(whole);
      return start == nullptr ? nullptr : start + bound.buffers[buffer].offset;
    }
    if (bound.kept != nullptr && program().is_kept(buffer)) return bound.address_of(buffer, memory);
    if (!is_in_arena(buffer)) return bound.buffers[buffer].place.data;
    return memory == nullptr ? nullptr : memory + bound.buffers[buffer].offset;
  }

  /// Whether a buffer's address is the same, modulo the widest access, in every step of a scan.
  bool keeps_alignment(id buffer) const {
    const id whole = program().buffers[buffer].whole;
    return whole == none || (bound.buffers[buffer].advance % 16 == 0 && keeps_alignment(whole));
  }

  stage_task whole_stage(id s) const {
    stage_task task{s};
    for (int k = 0; k < program().rank_of(program().stages[s]); ++k)
      task.extents[k] = bound.stages[s].extents[k];
    return task;
  }
};

}  // namespace einloom::detail::gpu
