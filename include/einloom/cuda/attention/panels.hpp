// Fills a panel with a factor: by asynchronous copies where it is only loaded, and otherwise by running its
// code.
#pragma once

#include <einloom/cuda/attention/arguments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::attention {

/// Runs a contraction's code for one of its factors. What the rest computes is not used.
template <class Factor>
struct factor_alone {
  template <class, std::size_t Slot>
  static constexpr bool holds = (Factor::reads >> Slot & 1) == 0;

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto read(const Machine&) const {
    return typename Machine::template value_at<Slot>{};
  }
  template <class Reduction, class Machine, class State, class Value>
  EINLOOM_DEVICE void fold(const Machine&, State&, const Value&) const {}
};

template <class Nest, class Layout, int F>
class panel_filler {
  using own = typename Nest::template factor_at<F>;
  using flat = typename Nest::template step_at<own::step>::flat;
  using type = typename Layout::element;
  using element = register_type<type>;
  template <int N>
  using machine_of = machine<flat, narrow, N, factor_alone<own>>;

 public:
  EINLOOM_DEVICE explicit panel_filler(const block_place<Nest>& place) : place_(place) {
    if constexpr (own::direct != none) {
      machine_of<1> self{operands(), {{}, 1, 0, 1}, {}};
      place.template aim<own::step>(self.at.point, 0, 0, 0);
      self.template locate<std::size_t{own::direct}>(&start_);
    }
  }

  /// What the panel's elements are still to be multiplied by.
  EINLOOM_DEVICE typename Nest::sum scale() const {
    if constexpr (own::scale == none) {
      return 1;
    } else {
      machine_of<1> self{operands(), {{}, 1, 0, 1}, {}};
      typename machine_of<1>::file file;
      file.start(self);
      return register_at<std::size_t{own::scale}>(file).at[0];
    }
  }

  /// Takes `count` lines from `first` on. Those after `last` repeat it or, for the values, are 0. Each has
  /// `width` elements from `from` on, and then zeros up to the layout's grain.
  EINLOOM_DEVICE void fill(element* panel, narrow first, int count, narrow last, narrow from,
                           int width) const {
    const panel_source& source = place_.given.sources[F];
    const int padded = (width + Layout::grain - 1) / Layout::grain * Layout::grain;
    if constexpr (own::direct != none) {
      constexpr int unit = 16 / int{sizeof(element)}, vectors = Layout::side / unit;
      const auto* const data =
          reinterpret_cast<const element*>(in_global(operands().operands[own::direct].data)) + start_;
      if (source.direct && is_aligned<type, unit>(data)) {
        const int at = static_cast<int>(threadIdx.x % vectors) * unit;
        const int bytes = lanes_left(width - at, unit) * int{sizeof(element)};
        const element* const top = data + from + (bytes == 0 ? 0 : at);
        const auto apart = static_cast<int>(blockDim.x / vectors);
        const int whole = bytes == 16 ? smaller(count, last - first + 1) : 0;
        auto line = static_cast<int>(threadIdx.x / vectors);
        element* to = panel + line * Layout::pitch + at;
        EINLOOM_DEVICE_LOOP
        for (; line < whole; line += apart, to += apart * Layout::pitch)
          copy_async(to, top + (first + line) * source.line_step, 16);
        EINLOOM_DEVICE_LOOP
        for (; line < count && at < padded; line += apart, to += apart * Layout::pitch) {
          copy_part(to, top + smaller(first + line, last) * source.line_step,
                    F == values && first + line > last ? 0 : bytes);
        }
        return;
      }
    }
    constexpr int lane_count = sizeof(element) == 8 ? 2 : 4;
    machine_of<lane_count> self{operands(), {{}, 1, own::across, 0}, {}};
    typename machine_of<lane_count>::file file{};
    file.start(self);
    const auto strands = static_cast<unsigned>(padded / lane_count), lines = static_cast<unsigned>(count);
    const unsigned fastest = source.transposed ? lines : strands;
    EINLOOM_DEVICE_LOOP
    for (unsigned number = threadIdx.x; number < strands * lines; number += blockDim.x) {
      const auto slow = static_cast<int>(number / fastest), fast = static_cast<int>(number % fastest);
      const int line = source.transposed ? fast : slow, at = (source.transposed ? slow : fast) * lane_count;
      const narrow along = smaller(first + line, last);
      place_.template aim<own::step>(self.at.point, F == queries ? along : 0, F == queries ? 0 : along,
                                     from + at);
      self.at.count = F == values && first + line > last ? 0 : lanes_left(width - at, lane_count);
      file.run(self);
      lanes<type, lane_count> value = register_at<own::value>(file);
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < lane_count; ++l) value.at[l] = l < self.at.count ? value.at[l] : element{};
      store_lanes(panel + line * Layout::pitch + at, value);
    }
  }

 private:
  EINLOOM_DEVICE const auto& operands() const { return place_.given.template step_at<own::step>().operands; }

  const block_place<Nest>& place_;
  narrow start_ = 0;
};

}  // namespace einloom::detail::gpu::attention

#endif
