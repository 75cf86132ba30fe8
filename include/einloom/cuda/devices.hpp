// Which device is current, and where the runtime keeps what it knows of each.
#pragma once

#include <map>
#include <mutex>

#include <einloom/cuda/error.hpp>

namespace einloom::detail::gpu {

inline int current_device() {
  int number = 0;
  check(cudaGetDevice(&number), "cudaGetDevice");
  return number;
}

inline int device_attribute(cudaDeviceAttr attribute, int number) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, number), "cudaDeviceGetAttribute");
  return value;
}

/// Makes a device current while it lives. A negative number leaves the current one.
class on_device {
 public:
  explicit on_device(int number) {
    if (number < 0) return;
    const int outer = current_device();
    if (outer == number) return;
    const cudaError_t status = cudaSetDevice(number);
    if (!succeeded(status))
      fail_call(status, (message() << "cudaSetDevice(" << index_t{number} << ')').text());
    outer_ = outer;
  }
  on_device(const on_device&) = delete;
  on_device& operator=(const on_device&) = delete;
  ~on_device() {
    if (outer_ >= 0) succeeded(cudaSetDevice(outer_));
  }

  /// The device that was current, or -1 if it still is.
  int left() const { return outer_; }

 private:
  int outer_ = -1;
};

/// The process's one `State`. It is never destroyed, as a static tensor may die at any time.
template <class State>
State& lasting() {
  static State* const state = new State;
  return *state;
}

/// The one `State(number)` of a device, made when it is first needed.
template <class State>
State& state_of(int number) {
  struct table {
    std::mutex lock;
    std::map<int, State> states;
  };
  table& all = lasting<table>();
  const std::lock_guard<std::mutex> locked(all.lock);
  return all.states.try_emplace(number, number).first->second;
}

}  // namespace einloom::detail::gpu
