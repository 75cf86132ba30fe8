// How to evaluate on the CPU, for one call or for a scope.
#pragma once

#include <cstddef>
#include <span>

#include <einloom/core/config.hpp>

namespace einloom {

/// Also names the CPU as a target, as in `kernel_count<E, cpu>`.
struct cpu {
  /// The most threads to use. 0 leaves it to the enclosing `scope`, and then to OpenMP.
  int threads = 0;
  /// If it is not empty, scratch memory comes from here. `workspace_bytes` gives its size.
  std::span<std::byte> workspace{};
};

namespace detail {

template <class Options>
inline thread_local Options scoped_options{};

/// `given`, with what it leaves open taken from this thread's scope.
inline cpu with_scope(const cpu& given) {
  const cpu& scoped = scoped_options<cpu>;
  return {given.threads != 0 ? given.threads : scoped.threads,
          given.workspace.empty() ? scoped.workspace : given.workspace};
}

}  // namespace detail

/// Sets the options of every evaluation on this thread, until it is destroyed.
template <class Options = cpu>
class scope {
 public:
  explicit scope(const Options& options) : outer_(detail::scoped_options<Options>) {
    detail::scoped_options<Options> = detail::with_scope(options);
  }
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() { detail::scoped_options<Options> = outer_; }

 private:
  Options outer_;
};

}  // namespace einloom
