// Scratch memory: the caller's workspace, or else an arena that each thread keeps and reuses.
#pragma once

#include <cstddef>
#include <span>

#include <einloom/core/storage.hpp>
#include <einloom/plan/workspace.hpp>

namespace einloom::detail {

/// Memory that only grows, and whose contents do not survive growing.
class arena {
 public:
  constexpr arena() = default;
  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;
  ~arena() {
    release();
    busy = true;  // A static destructor that evaluates later must not grow this thread's arena again.
  }

  std::byte* reserve(std::size_t bytes) {
    if (bytes > size_) {
      release();
      data_ = allocate_host_bytes(bytes, contents::zeros);
      size_ = bytes;
    }
    return data_;
  }

  bool busy = false;

 private:
  void release() {
    free_host_bytes(data_);
    data_ = nullptr;
    size_ = 0;
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

inline thread_local arena thread_arena;

/// The scratch of one evaluation. One that starts inside another, from a user's function, has its own.
class scratch_lease {
 public:
  scratch_lease(std::span<std::byte> workspace, std::size_t bytes) : outermost_(!thread_arena.busy) {
    data_ = !outermost_         ? own_.reserve(bytes)
            : workspace.empty() ? thread_arena.reserve(bytes)
                                : place_in_workspace(workspace, bytes);
    thread_arena.busy = true;
  }
  scratch_lease(const scratch_lease&) = delete;
  scratch_lease& operator=(const scratch_lease&) = delete;
  ~scratch_lease() { thread_arena.busy = !outermost_; }

  std::byte* data() const { return data_; }

 private:
  bool outermost_;
  arena own_;
  std::byte* data_ = nullptr;
};

}  // namespace einloom::detail
