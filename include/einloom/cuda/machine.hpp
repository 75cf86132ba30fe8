// A stage at one *strand* of its domain: the few points that a thread computes at once. Every kernel reads
// and writes its operands through this.
#pragma once

#include <cstddef>

#include <einloom/cuda/operands.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// `count` points, from `point` onwards, that are `gap` apart along `axis`. With a count of 0 nothing is
/// touched.
template <class Index, int Width>
struct strand {
  Index point[static_cast<std::size_t>(Width)];
  Index gap;
  int axis, count;

  /// Sets `to` to the point of one lane.
  EINLOOM_DEVICE void find(int lane, Index* to) const {
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Width; ++k) to[k] = point[k] + ((1 << axis) >> k & 1) * lane * gap;
  }
};

/// A kernel's `Local` serves the accesses that it `holds`, from registers or shared memory, with
///   `read<Slot>(machine)` and `write<Slot>(machine, lanes)`,
/// and counts the terms of a stage that folds, with `fold<Reduction>(machine, state, lanes)`.
struct nothing_local {
  template <class Stage, std::size_t Slot>
  static constexpr bool holds = false;
};

/// The `Machine` of `registers<Stage::code, lane_form<N>>`. Lanes past the strand's count hold anything.
template <class Stage, class Index, int N, class Local = nothing_local>
struct machine {
  using stage = Stage;
  using index = Index;
  using file = registers<typename Stage::code, lane_form<N>>;
  template <std::size_t Slot>
  using access_at = typename Stage::template access<Slot>;
  template <std::size_t Slot>
  using value_at = lanes<typename access_at<Slot>::type, N>;
  static constexpr int lane_count = N;

  const stage_arguments<Stage, Index>& given;
  strand<Index, Stage::width> at;
  Local local;

  template <class Code>
  EINLOOM_DEVICE lanes<typename Code::type, N> read() {
    using T = typename Code::type;
    if constexpr (Code::kind == code_kind::uniform) {
      register_type<T> value;
      memcpy(static_cast<void*>(&value), given.uniforms[Code::slot].bytes, sizeof(value));
      return splat<N, T>(value);
    } else {
      return read_slot<Code::slot, Code::repeats>();
    }
  }

  template <class Code, class T>
  EINLOOM_DEVICE void write(const lanes<T, N>& value) {
    if constexpr (Local::template holds<Stage, Code::slot>) {
      local.template write<Code::slot>(*this, value);
    } else {
      write_memory<Code::slot>(value);
    }
  }

  template <class Reduction, class State, class T>
  EINLOOM_DEVICE void fold(State& state, const lanes<T, N>& x) {
    local.template fold<Reduction>(*this, state, x);
  }

  template <std::size_t Slot, bool Repeats = true>
  EINLOOM_DEVICE value_at<Slot> read_slot() {
    if constexpr (Local::template holds<Stage, Slot>) {
      return local.template read<Slot>(*this);
    } else {
      return read_memory<Slot, Repeats>();
    }
  }

  template <std::size_t Slot, bool Repeats = true>
  EINLOOM_DEVICE value_at<Slot> read_memory() {
    using own = access_at<Slot>;
    using T = typename own::type;
    if constexpr (own::stored && own::looked_up == 0) {
      if (own::stepped || is_plain<Slot>()) return read_plain<Slot, Repeats>();
    }
    Index positions[std::size_t{N}];
    const unsigned found = locate<Slot>(positions);
    if constexpr (own::looked_up != 0 && N > 1) {
      bool adjacent = found == (1U << N) - 1;
      EINLOOM_DEVICE_UNROLL
      for (int l = 1; l < N; ++l) adjacent = adjacent && positions[l] - l == positions[0];
      if (adjacent && is_aligned<T, N>(data<Slot>() + positions[0]))
        return load_lanes<T, N>(data<Slot>() + positions[0]);
    }
    value_at<Slot> value{};
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < N; ++l) {
      if ((found >> l & 1) == 0) continue;
      if constexpr (own::stored) {
        value.at[l] = load(data<Slot>() + positions[l]);
      } else {
        value.at[l] = convert<T>(positions[l]);
      }
    }
    return value;
  }

  /// For a read of a buffer whose steps hold.
  template <std::size_t Slot, bool Repeats = false>
  EINLOOM_DEVICE value_at<Slot> read_plain() const {
    if (count<Slot>() == 0) return {};
    return load_strided<typename access_at<Slot>::type, N, Repeats>(data<Slot>() + position<Slot>(),
                                                                    lane_step<Slot>(), at.count);
  }

  /// For a write that is not looked up. That of a fold ignores the point's reduced coordinates.
  template <std::size_t Slot>
  EINLOOM_DEVICE void write_memory(const value_at<Slot>& value) const {
    if (count<Slot>() != 0)
      store_strided(data<Slot>() + position<Slot>(), lane_step<Slot>(), at.count, value);
  }

  /// Finds the position of each lane, and returns a bit for each that has one: it is in the strand, its guard
  /// holds, and what it looks up is in range.
  template <std::size_t Slot>
  EINLOOM_DEVICE unsigned locate(Index* positions) {
    using own = access_at<Slot>;
    unsigned found = (1U << count<Slot>()) - 1;
    if (own::stepped || is_plain<Slot>()) {
      const Index first = position<Slot>(), step = lane_step<Slot>();
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) positions[l] = add_product<Index>(first, l, step);
    } else {
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) {
        positions[l] = 0;
        if ((found >> l & 1) == 0) continue;
        Index point[std::size_t{Stage::width}];
        at.find(l, point);
        if (own::guard::at(point, given.knowns) == 0) found &= ~(1U << l);
        positions[l] = spelled_position(point, given.operands[Slot].strides, typename own::coordinates{});
      }
    }
    return look_up<Slot, own::looked_up, 0>(positions, found, typename own::lookups{});
  }

  template <std::size_t Slot>
  EINLOOM_DEVICE auto* data() const {
    return reinterpret_cast<register_type<typename access_at<Slot>::type>*>(
        in_global(given.operands[Slot].data));
  }

  /// Of the first lane, by the steps.
  template <std::size_t Slot>
  EINLOOM_DEVICE Index position() const {
    Index total = given.operands[Slot].offset;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Stage::rank; ++k) {
      if ((access_at<Slot>::axes >> k & 1) != 0)
        total = add_product(total, at.point[k], given.operands[Slot].steps[k]);
    }
    return total;
  }

  template <std::size_t Slot>
  EINLOOM_DEVICE Index lane_step() const {
    return N == 1 ? 0 : add_product<Index>(0, given.operands[Slot].steps[at.axis], at.gap);
  }

  template <std::size_t Slot>
  EINLOOM_DEVICE bool is_plain() const {
    return given.operands[Slot].way == way::plain ||
           (given.operands[Slot].way == way::interior && is_inside());
  }

  /// Whether all the strand is in the interior.
  EINLOOM_DEVICE bool is_inside() const {
    Index last[std::size_t{Stage::width}];
    at.find(at.count - 1, last);
    bool inside = true;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Stage::rank; ++k)
      inside &= (at.point[k] >= given.lows[k]) & (last[k] <= given.highs[k]);
    return inside;
  }

  template <class... Coordinates>
  EINLOOM_DEVICE Index spelled_position([[maybe_unused]] const Index* point,
                                        [[maybe_unused]] const Index* strides,
                                        flat_list<Coordinates...>) const {
    Index total = 0;
    ((total = add_product(total, Coordinates::at(point, given.knowns), *strides++)), ...);
    return total;
  }

 private:
  /// Only a stage with several writes can have one computed alone.
  template <std::size_t Slot>
  EINLOOM_DEVICE int count() const {
    return Stage::accesses - Stage::reads > 1 && given.operands[Slot].way == way::unused ? 0 : at.count;
  }

  template <std::size_t Slot, axis_set Axes, int Done>
  EINLOOM_DEVICE unsigned look_up(Index*, unsigned found, flat_list<>) {
    return found;
  }

  template <std::size_t Slot, axis_set Axes, int Done, index_t Lookup, class... Rest>
  EINLOOM_DEVICE unsigned look_up(Index* positions, unsigned found, flat_list<number<Lookup>, Rest...>) {
    constexpr int axis = first_axis<Axes>;
    const auto indices = read_slot<std::size_t{Lookup}>();
    const index_t limit = given.operands[Slot].limits[Done];
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < N; ++l) {
      auto asked = static_cast<index_t>(indices.at[l]);
      if (std::is_unsigned_v<typename access_at<std::size_t{Lookup}>::type> && asked < 0) asked = index_max;
      const index_t wrapped = asked < 0 ? asked + limit : asked;
      if ((found >> l & 1) != 0 && (wrapped < 0 || wrapped >= limit)) {
        report(given.faults, asked, axis, limit);
        found &= ~(1U << l);
      }
      positions[l] =
          add_product(positions[l], static_cast<Index>(wrapped), given.operands[Slot].strides[axis]);
    }
    return look_up<Slot, Axes&(Axes - 1), Done + 1>(positions, found, flat_list<Rest...>{});
  }

  template <axis_set Axes>
  static constexpr int first_axis = __builtin_ctz(Axes);
};

}  // namespace einloom::detail::gpu

#endif
