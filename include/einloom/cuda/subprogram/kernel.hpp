// The cooperative kernel. Its resident blocks go through the pieces together, and each runs its share of a
// piece's virtual blocks.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/stage.hpp>
#include <einloom/cuda/subprogram/itinerary.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// Inlined into one function, the bodies would take nvcc several times as long.
template <class Body>
EINLOOM_DEVICE_CALL void run_out_of_line(const typename Body::arguments* __restrict__ given,
                                         virtual_block own) {
  Body::run(*given, own);
}

template <class... Body, int... K>
EINLOOM_DEVICE void run_body(flat_list<Body...>, std::integer_sequence<int, K...>, int chosen,
                             const std::byte* arguments, const virtual_block& own) {
  static_cast<void>(
      ((chosen == K &&
        (run_out_of_line<Body>(reinterpret_cast<const typename Body::arguments*>(arguments), own), true)) ||
       ...));
}

template <class... Body>
EINLOOM_DEVICE void run_piece(flat_list<Body...> bodies, const itinerary_head& head, const piece& own,
                              const std::byte* arguments, index_t step) {
  const bool wraps = blockIdx.x < own.first_block;
  virtual_block turn{blockIdx.x + (wraps ? gridDim.x : 0) - own.first_block, none, step != 0};
  EINLOOM_DEVICE_LOOP
  for (int slot = own.kept_slot + (wraps ? 1 : 0); own.blocks > turn.index; turn.index += gridDim.x, ++slot) {
    if (own.kept_slot != none) turn.kept = head.shared_kept + slot * head.kept_slot_bytes;
    run_body(bodies, std::make_integer_sequence<int, sizeof...(Body)>{}, own.body, arguments + own.offset,
             turn);
    __syncthreads();
  }
}

EINLOOM_DEVICE void look_ahead(const itinerary_head& head, int level, index_t step) {
  EINLOOM_DEVICE_LOOP
  for (int k = 0; k < head.lookahead_count; ++k) {
    const lookahead& own = head.lookaheads[k];
    const index_t wanted = step + (own.is_for_next_step ? 1 : 0);
    if (own.level != level || wanted == head.steps || (wanted != 0 && !own.from.moves())) continue;
    EINLOOM_DEVICE_LOOP
    for (unsigned line = blockIdx.x * subprogram_threads + threadIdx.x; line < own.lines;
         line += gridDim.x * subprogram_threads)
      prefetch(own.from.at(wanted) + line * prefetched_line_bytes);
  }
}

/// Brings the block's copy of the arguments to `step`. No thread is using it.
EINLOOM_DEVICE void relocate(const itinerary_head& head, const std::byte* arguments, index_t step) {
  std::byte* const copy = shared_memory() + head.shared_arguments;
  const auto thread = static_cast<int>(threadIdx.x);
  if (step == 0) {
    EINLOOM_DEVICE_LOOP
    for (int k = thread * 16; k < head.argument_bytes; k += subprogram_threads * 16)
      store(reinterpret_cast<uint4*>(copy + k), *reinterpret_cast<const uint4*>(arguments + k));
  } else {
    const auto* const all = reinterpret_cast<const relocation*>(copy + head.relocation_offset);
    EINLOOM_DEVICE_LOOP
    for (int k = thread; k < head.relocation_count; k += subprogram_threads)
      store(reinterpret_cast<std::byte**>(copy + all[k].offset), all[k].address.at(step));
  }
  __syncthreads();
}

/// With two blocks on a multiprocessor, a thread may have all the registers that there can be.
template <class Bodies, int Bytes, bool Repeats>
__global__ void __launch_bounds__(subprogram_threads, 2)
    subprogram_kernel(__grid_constant__ large_parameter<itinerary<Bytes>> given) {
  const itinerary_head& head = given.head;
  const std::byte* const arguments = Repeats ? shared_memory() + head.shared_arguments : given.arguments;
  EINLOOM_DEVICE_LOOP
  for (index_t step = 0; step < (Repeats ? head.steps : 1); ++step) {
    EINLOOM_DEVICE_LOOP
    for (int k = 0; k < head.piece_count; ++k) {
      const piece& own = head.pieces[k];
      if (k == 0 || own.level != head.pieces[k - 1].level) {
        if (k != 0 || step != 0) sync_grid();
        if (Repeats && k == 0) relocate(head, given.arguments, step);
        look_ahead(head, own.level, step);
      }
      run_piece(Bodies{}, head, own, arguments, step);
    }
  }
}

template <class Bodies, int Bytes, bool Repeats>
struct subprogram_launcher {
  static constexpr auto kernel() {
    return &subprogram_kernel<typename unaliased<Bodies>::type, Bytes, Repeats>;
  }

  static int resident_blocks(index_t shared_bytes) {
    allow_shared_bytes(kernel(), shared_bytes);
    int count = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel(), subprogram_threads,
                                                        static_cast<std::size_t>(shared_bytes)),
          "cudaOccupancyMaxActiveBlocksPerMultiprocessor");
    return count;
  }

  static cudaError_t launch(const launch_shape& shape, cudaStream_t stream, const void* given) {
    void* pointers[] = {const_cast<void*>(given)};
    return cudaLaunchCooperativeKernel(kernel(), dim3(static_cast<unsigned>(shape.blocks)),
                                       dim3(subprogram_threads), pointers,
                                       static_cast<std::size_t>(shape.shared_bytes), stream);
  }
};

}  // namespace einloom::detail::gpu

#endif
