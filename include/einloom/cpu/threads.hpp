// The only file that knows OpenMP.
#pragma once

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#if __has_include(<sched.h>)
#include <sched.h>
#endif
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

/// The threads of one parallel region, which wait for the first of them to hand out tasks. That costs a few
/// cache misses, where a new region costs microseconds.
struct crew {
  alignas(64) unsigned posted = 0;  ///< counts the tasks
  team_task task = nullptr;         ///< null sends the others home
  void* context = nullptr;
  int wanted = 0, size = 1;
  alignas(64) unsigned finished = 0;  ///< counts the others' answers to them
  std::exception_ptr failure;
};

/// Spins, but gives way if the thread that it waits for may have no core.
template <class Target>
void await_count(const unsigned& counter, unsigned value) {
  for (int spins = 0; __atomic_load_n(&counter, __ATOMIC_ACQUIRE) != value; spins += spins < 1024 ? 1 : 0) {
#if defined(__x86_64__) && !defined(__CUDACC__)
    __builtin_ia32_pause();
#endif
#if defined(_OPENMP) && __has_include(<sched.h>)
    if (spins == 1024) sched_yield();
#endif
  }
}

template <class Target>
void take_share(crew& own, int thread) {
  try {
    if (thread < own.wanted) own.task(own.context, thread, own.wanted);
  } catch (...) {
#ifdef _OPENMP
#pragma omp critical(einloom_failure)
#endif
    own.failure = std::current_exception();
  }
}

/// As `run_team`, from the first thread of a crew.
template <class Target>
void run_crew(crew& own, int threads, team_task task, void* context) {
  own.task = task;
  own.context = context;
  own.wanted = threads < own.size ? threads : own.size;
  const unsigned posted = __atomic_add_fetch(&own.posted, 1, __ATOMIC_RELEASE);
  take_share<Target>(own, 0);
  await_count<Target>(own.finished, posted * static_cast<unsigned>(own.size - 1));
  if (own.failure) std::rethrow_exception(own.failure);
}

/// Calls `lead` on this thread, while `resident` is a crew of up to `threads`.
template <class Target>
void keep_crew(int threads, crew*& resident, void (*lead)(void*), void* context) {
  struct call {
    crew own;
    crew*& resident;
    void (*lead)(void*);
    void* context;
  } all{{}, resident, lead, context};
  const team_task task = [](void* erased, int thread, int count) {
    call& c = *static_cast<call*>(erased);
    for (unsigned next = 1; thread != 0; ++next) {
      await_count<Target>(c.own.posted, next);
      if (c.own.task == nullptr) return;
      take_share<Target>(c.own, thread);
      __atomic_add_fetch(&c.own.finished, 1, __ATOMIC_RELEASE);
    }
    struct dismissal {
      call& c;
      ~dismissal() {
        c.resident = nullptr;
        c.own.task = nullptr;
        __atomic_add_fetch(&c.own.posted, 1, __ATOMIC_RELEASE);
      }
    } const at_end{c};
    c.own.size = count;
    c.resident = &c.own;
    c.lead(c.context);
  };
  run_team<Target>(threads, task, &all);
}

}  // namespace einloom::detail
