// Takes the place of the library's header of this name. CUB cannot run on the host, so this follows its
// manual.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace einloom::detail::gpu {

cudaError_t sort_pairs(void* scratch, std::size_t& bytes, std::uint64_t* (&keys)[2],
                       std::int64_t* (&values)[2], std::int64_t count, int bits, cudaStream_t stream);

}  // namespace einloom::detail::gpu
