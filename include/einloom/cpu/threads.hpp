// The only file that knows OpenMP.
#pragma once

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <einloom/core/target.hpp>

namespace einloom::detail {

/// The share of thread `thread`, out of the `threads` that really run.
using team_task = void (*)(void* context, int thread, int threads);

/// The threads that an evaluation may start from here, if it asks for `wanted`, or for 0.
template <class Target>
int available_threads([[maybe_unused]] int wanted) {
#ifdef _OPENMP
  if (omp_in_parallel() == 0) return wanted > 0 ? wanted : omp_get_max_threads();
#endif
  return 1;
}

/// Runs `task` on up to `threads` threads, and throws what one of them threw.
template <class Target>
void run_team([[maybe_unused]] int threads, team_task task, void* context) {
#ifdef _OPENMP
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads) if (omp_in_parallel() == 0) default(none) \
    shared(failure, task, context)
  {
    try {
      task(context, omp_get_thread_num(), omp_get_num_threads());
    } catch (...) {
#pragma omp critical(einloom_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
#else
  task(context, 0, 1);
#endif
}

}  // namespace einloom::detail
