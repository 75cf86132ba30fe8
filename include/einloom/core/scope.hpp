// `scope`: the options of a back end, for every evaluation on a thread.
#pragma once

namespace einloom {

struct cpu;

namespace detail {

template <class Options>
inline thread_local Options scoped_options{};

/// Each back end specialises it. While one lives, its options are this thread's `scoped_options`.
template <class Options>
class applied_options;

}  // namespace detail

/// Sets the options of every evaluation on this thread, until it is destroyed.
template <class Options = cpu>
class scope {
 public:
  explicit scope(const Options& options) : applied_(options) {}
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;

 private:
  detail::applied_options<Options> applied_;
};

}  // namespace einloom
