// How to evaluate on the CPU, for one call or for a scope.
#pragma once

#include <cstddef>
#include <span>

#include <einloom/core/config.hpp>
#include <einloom/core/scope.hpp>

namespace einloom {

/// Also names the CPU as a target, as in `kernel_count<E, cpu>`.
struct cpu {
  /// The most threads to use. 0 leaves it to the enclosing `scope`, and then to OpenMP.
  int threads = 0;
  /// If it is not empty, scratch memory comes from here. `workspace_bytes` gives its size.
  std::span<std::byte> workspace{};
};

namespace detail {

/// `given`, with what it leaves open taken from this thread's scope.
inline cpu with_scope(const cpu& given) {
  const cpu& scoped = scoped_options<cpu>;
  return {given.threads != 0 ? given.threads : scoped.threads,
          given.workspace.empty() ? scoped.workspace : given.workspace};
}

template <>
class applied_options<cpu> {
 public:
  explicit applied_options(const cpu& options) : outer_(scoped_options<cpu>) {
    scoped_options<cpu> = with_scope(options);
  }
  applied_options(const applied_options&) = delete;
  applied_options& operator=(const applied_options&) = delete;
  ~applied_options() { scoped_options<cpu> = outer_; }

 private:
  cpu outer_;
};

}  // namespace detail
}  // namespace einloom
