// A stack to run on, and a switch between stacks that the sanitizers are told of. The emulator itself is
// built without them, so one build serves all: their functions are weak, and ThreadSanitizer sees only the
// kernels.
#pragma once

#include <cstddef>
#include <vector>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace einloom::emulator {

class fiber {
#ifdef __x86_64__
  using context = void*;  ///< the stack pointer
#else
  using context = ucontext_t;
#endif

 public:
  /// Where a fiber had come to. Thousands of threads can so wait, on the stacks of one block.
  struct image {
    context registers{};
    std::vector<char> stack;
  };

  /// The calling thread's own stack.
  fiber();
  /// `body` never returns. Fibers with different `number`s do not compete for the same sets of the cache.
  fiber(void (*body)(), std::size_t number);
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  /// This is the running fiber. It orders no accesses for ThreadSanitizer.
  void switch_to(fiber& next);

  /// Neither is for the running fiber. An image goes back to the fiber that it came from.
  void save(image& to) const;
  void restore(const image& from);

  bool holds(const void* address) const { return depth_of(address) < size_; }
  std::size_t depth_of(const void* address) const {
    return reinterpret_cast<std::size_t>(bottom_) + size_ - 1 - reinterpret_cast<std::size_t>(address);
  }

 private:
  static void enter();
  void arrive();

  void (*body_)() = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void *race_state_ = nullptr, *fake_stack_ = nullptr;
  std::size_t used_ = 0;  ///< no less than the depth at which it waits
  context context_{};
};

bool has_thread_sanitizer();
/// For ThreadSanitizer, what came before a release of `edge` comes before what follows an acquire of it.
void release_edge(void* edge);
void acquire_edge(void* edge);
/// Hides the emulator's own allocations and copies from ThreadSanitizer while it lives.
struct unwatched {
  unwatched();
  ~unwatched();
};
void print_stack();

}  // namespace einloom::emulator
