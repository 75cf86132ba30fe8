// Refuses, when a user's kernel is built, what only the host can do. nvcc would drop such a call in silence,
// and a static_assert would stop host code too.
#pragma once

#include <einloom/core/config.hpp>

namespace einloom::detail {

#ifdef __CUDA_ARCH__
/// It is defined nowhere, so the error that names it also names `Reason`.
template <class Reason>
__device__ void error_in_a_kernel();
#endif

template <class Reason>
EINLOOM_HD EINLOOM_INLINE constexpr void refuse_in_kernels() {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) error_in_a_kernel<Reason>();
#endif
}

struct operands_must_be_scalars_or_fixed_values_or_structs_of_them;
struct this_function_needs_loops_over_memory;
struct a_lambda_given_to_elementwise_is_a_host_function;

}  // namespace einloom::detail
