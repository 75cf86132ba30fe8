// The grid-stride element-wise kernel, and its launch. Only nvcc sees anything here.
#pragma once

#ifdef __CUDACC__

#include <string>

#include <cuda_runtime.h>

#include <einloom/cuda/bind_map.hpp>

namespace einloom::detail {

inline constexpr unsigned map_block_size = 256;

template <class Thread>
__global__ void __launch_bounds__(map_block_size)
    map_kernel(const __grid_constant__ typename Thread::arguments_type arguments) {
  Thread::run(arguments, index_t{blockIdx.x} * blockDim.x + threadIdx.x, index_t{gridDim.x} * blockDim.x);
}

inline void check_cuda(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw error(std::string(doing) + ": " + cudaGetErrorString(status));
}

/// nvcc writes out any alias that is a kernel's template argument, and cannot write the lambda of a fused
/// function. So the thread's type is taken apart and spelled afresh.
template <class Code, class Accesses, int Rank, class Arguments>
void queue_map(cudaStream_t stream, map_thread<Code, Accesses, Rank, Arguments>, Arguments arguments) {
  static_assert(sizeof(arguments) <= 4096,
                "einloom: too many operands for one kernel; evaluate a part of it first");
  if (arguments.count == 0) return;
  constexpr index_t most_blocks = 4096;
  const auto blocks = static_cast<unsigned>(smaller(divide_up(arguments.count, map_block_size), most_blocks));
  void* parameters[] = {&arguments};
  check_cuda(cudaLaunchKernel(map_kernel<map_thread<Code, Accesses, Rank, Arguments>>, blocks, map_block_size,
                              parameters, 0, stream),
             "launching a kernel");
}

/// Queues `destinations = e` on `stream`. Each destination has exactly the shape of its result.
template <class Expression, class... Destinations>
void launch_map(cudaStream_t stream, const Expression& e, const Destinations&... to) {
  auto check_space = []<class Operand>(const Operand&) {
    if constexpr (!element<Operand>) {
      static_assert(std::is_same_v<typename Operand::space_type, device>,
                    "einloom: every tensor that a kernel touches must be in device memory");
    }
  };
  for_each_operand(e, check_space);
  (check_space(to), ...);

  using bound_type = bound_map<Expression, Destinations...>;
  queue_map(stream, typename bound_type::thread{}, bound_type(e, to...).arguments);
}

}  // namespace einloom::detail

#endif
