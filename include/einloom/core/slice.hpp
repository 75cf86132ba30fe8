// The arguments of `slice`, and the part of a layout that they select, by NumPy's rules.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/error.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/shape.hpp>

namespace einloom {
namespace detail {

struct omitted {};
struct new_axis {};

}  // namespace detail

/// A whole axis, or a part of a `range` that is left out.
inline constexpr detail::omitted _{};
/// Inserts an axis of extent 1.
inline constexpr detail::new_axis newaxis{};

/// Python's `start:stop:step`. Each part is an integer or `_`; inside a fused function it may be symbolic.
template <class Start, class Stop, class Step>
struct range {
  Start start{};
  Stop stop;
  Step step{};

  EINLOOM_HD constexpr explicit range(Stop to) : stop(to) {}
  EINLOOM_HD constexpr range(Start from, Stop to) : start(from), stop(to) {}
  EINLOOM_HD constexpr range(Start from, Stop to, Step by) : start(from), stop(to), step(by) {}
};

template <class Stop>
range(Stop) -> range<detail::omitted, Stop, detail::omitted>;
template <class Start, class Stop>
range(Start, Stop) -> range<Start, Stop, detail::omitted>;
template <class Start, class Stop, class Step>
range(range<Start, Stop, Step>) -> range<Start, Stop, Step>;

namespace detail {

template <class Spec>
inline constexpr bool is_range = false;
template <class Start, class Stop, class Step>
inline constexpr bool is_range<range<Start, Stop, Step>> = true;

template <class Part>
concept plain_bound = index_like<Part> || std::is_same_v<Part, omitted>;

template <class Spec>
concept plain_spec = plain_bound<Spec> || std::is_same_v<Spec, new_axis> ||
    (is_range<Spec>&& plain_bound<decltype(Spec::start)>&& plain_bound<decltype(Spec::stop)>&&
         plain_bound<decltype(Spec::step)>);

/// The positions `first`, `first + step`, ..., `count` of them. `step` is 1 if there are fewer than two.
struct progression {
  index_t first, count, step;
};

/// Wraps a bound once, then clamps it to where a walk in the direction of `step` can start or stop.
EINLOOM_HD constexpr index_t clamp_bound(index_t bound, index_t extent, index_t step) {
  const index_t low = step > 0 ? 0 : -1, high = low + extent;
  if (bound < 0) bound += extent;
  return bound < low ? low : bound > high ? high : bound;
}

EINLOOM_HD constexpr progression resolve_range(index_t start, index_t stop, index_t step, index_t extent) {
  if (step == 0) fail_with<index_error>("slice: the step of a range cannot be zero");
  const index_t first = clamp_bound(start, extent, step);
  const index_t distance = clamp_bound(stop, extent, step) - first;
  if (step > 0 ? distance <= 0 : distance >= 0) return {0, 0, 1};
  const index_t count = (step > 0 ? distance - 1 : distance + 1) / step + 1;
  return {first, count, count > 1 ? step : 1};
}

template <plain_bound Part>
EINLOOM_HD constexpr index_t bound_or([[maybe_unused]] Part part, [[maybe_unused]] index_t otherwise) {
  if constexpr (index_like<Part>) {
    return to_index(part);
  } else {
    return otherwise;
  }
}

template <class Start, class Stop, class Step>
EINLOOM_HD constexpr progression resolve_range(const range<Start, Stop, Step>& spec, index_t extent) {
  const index_t step = bound_or(spec.step, 1);
  return resolve_range(bound_or(spec.start, step > 0 ? 0 : INT64_MAX),
                       bound_or(spec.stop, step > 0 ? INT64_MAX : INT64_MIN), step, extent);
}

/// Builds a window one spec at a time.
template <std::size_t Rank, std::size_t NewRank>
struct slicer {
  const layout<Rank>& from;
  window<NewRank> result{};
  std::size_t axis = 0, new_rank = 0;

  EINLOOM_HD constexpr void add_axis(index_t extent, index_t stride) {
    result.layout.extents[new_rank] = extent;
    result.layout.strides[new_rank++] = stride;
  }

  template <class Spec>
  EINLOOM_HD constexpr void apply([[maybe_unused]] const Spec& spec) {
    if constexpr (std::is_same_v<Spec, new_axis>) {
      add_axis(1, 0);
    } else {
      const index_t extent = from.extents[axis], stride = from.strides[axis];
      if constexpr (index_like<Spec>) {
        result.offset += wrap_index(to_index(spec), static_cast<int>(axis), extent) * stride;
      } else if constexpr (is_range<Spec>) {
        const progression taken = resolve_range(spec, extent);
        result.offset += taken.first * stride;
        add_axis(taken.count, taken.step * stride);
      } else {
        add_axis(extent, stride);
      }
      ++axis;
    }
  }
};

/// Axes that the specs do not reach are taken whole.
template <std::size_t Rank, class... Specs>
EINLOOM_HD constexpr auto sliced(const layout<Rank>& from, [[maybe_unused]] const Specs&... specs) {
  constexpr std::size_t added = (std::size_t{std::is_same_v<Specs, new_axis>} + ... + 0);
  constexpr std::size_t dropped = (std::size_t{index_like<Specs>} + ... + 0);
  constexpr bool known = (plain_spec<Specs> && ...), fit = sizeof...(Specs) <= Rank + added;
  static_assert(known,
                "einloom: slice takes integers, el::range of integers, el::_ and el::newaxis; use "
                "el::take for a tensor of indices");
  static_assert(fit,
                "einloom: too many arguments to slice; give at most one for each axis, and el::newaxis "
                "to add an axis");
  if constexpr (known && fit) {
    slicer<Rank, Rank + added - dropped> state{from};
    (state.apply(specs), ...);
    while (state.axis != Rank) state.apply(omitted{});
    // An empty result has no first element to point at.
    if (state.result.layout.extents.product() == 0) state.result.offset = 0;
    return state.result;
  } else {
    return window<Rank>{from, 0};
  }
}

}  // namespace detail
}  // namespace einloom
