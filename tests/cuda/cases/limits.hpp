// Lets a case plan for a smaller device.
#pragma once

#include <einloom/cuda/limits.hpp>

namespace einloom::cases {

/// While it lives, einloom plans for this many multiprocessors, so that small shapes fill the device.
class fewer_multiprocessors {
 public:
  explicit fewer_multiprocessors(int count) { planned_ = count; }
  fewer_multiprocessors(const fewer_multiprocessors&) = delete;
  ~fewer_multiprocessors() { planned_ = real_; }

 private:
  int& planned_ =
      detail::gpu::state_of<detail::gpu::known_limits>(detail::gpu::current_device()).limits.multiprocessors;
  int real_ = planned_;
};

/// While it lives, einloom plans for a device that has no cooperative launches.
class without_subprograms {
 public:
  without_subprograms() { planned_ = false; }
  without_subprograms(const without_subprograms&) = delete;
  ~without_subprograms() { planned_ = real_; }

 private:
  bool& planned_ =
      detail::gpu::state_of<detail::gpu::known_limits>(detail::gpu::current_device()).limits.cooperates;
  bool real_ = planned_;
};

}  // namespace einloom::cases
