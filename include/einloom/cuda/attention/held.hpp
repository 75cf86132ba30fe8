// The values that a thread holds for its rows, and how a step's code reaches them.
#pragma once

#include <einloom/cuda/attention/arguments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::attention {

template <class Layout, breadth Kept>
inline constexpr int items_of = Kept == breadth::keys      ? Layout::keys
                                : Kept == breadth::columns ? Layout::columns
                                                           : 1;

template <class Nest, class Layout, class = std::make_index_sequence<Nest::home_count>>
struct held_values;

template <class Nest, class Layout, std::size_t... H>
struct held_values<Nest, Layout, std::index_sequence<H...>>
    : cell<H, lanes<typename Nest::template home_at<H>::type,
                    Layout::rows * items_of<Layout, Nest::template home_at<H>::kept>>>... {
  lanes<typename Nest::sum, Layout::rows * Layout::keys> relayed;
};

/// The `Local` of a step. It skips the reads that are not among `Reads`.
template <class Nest, class Layout, class Step, std::uint64_t Reads = ~std::uint64_t{0}>
struct in_registers {
  template <std::size_t Slot>
  static constexpr id home_of = Step::template slot<Slot>::home;
  template <std::size_t Slot>
  using home_at = typename Nest::template home_at<std::size_t{home_of<Slot>}>;
  template <std::size_t Slot>
  static constexpr bool is_skipped = Slot < 64 && (Reads >> Slot % 64 & 1) == 0;
  template <std::size_t Slot, class Access = typename Step::flat::template access<Slot>>
  static constexpr bool walks_keys = Step::swept == breadth::keys&& Reads == ~std::uint64_t{0} &&
                                     Access::stored&& Access::stepped&& Access::looked_up == 0 &&
                                     (Access::axes >> Step::along & 1) != 0;
  /// A mask on indices costs less to compute than to look up in the interior.
  template <class Flat, std::size_t Slot, class Access = typename Flat::template access<Slot>>
  static constexpr bool holds = home_of<Slot> != none || is_skipped<Slot> || walks_keys<Slot> ||
                                (!Access::stored && !Access::stepped);

  held_values<Nest, Layout>& held;
  int row, item;
  bool counts;    ///< the key is not a repeat, or what is computed may be published
  bool adjacent;  ///< it is known that no key is a repeat, and that reads along the keys are contiguous

  EINLOOM_DEVICE auto& relayed() const { return held.relayed.at[row * Layout::keys + item]; }

  template <std::size_t Slot>
  EINLOOM_DEVICE auto& at(int lane) const {
    constexpr int items = items_of<Layout, home_at<Slot>::kept>;
    return register_at<std::size_t{home_of<Slot>}>(held).at[row * items + (items == 1 ? 0 : item + lane)];
  }

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto read([[maybe_unused]] const Machine& self) const {
    using access_type = typename Machine::template access_at<Slot>;
    typename Machine::template value_at<Slot> value{};
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < Machine::lane_count; ++l) {
      if constexpr (home_of<Slot> != none && !is_skipped<Slot>) {
        value.at[l] = at<Slot>(l);
      } else if constexpr (walks_keys<Slot>) {
        // The distance then goes into the instruction.
        const narrow distance = adjacent ? Layout::key_at(item) - Layout::key_at(0) : 0;
        Machine first = self;
        first.at.point[Step::along] -= distance;
        value.at[l] = load(self.template data<Slot>() + first.template position<Slot>() + distance);
      } else if constexpr (!is_skipped<Slot>) {
        narrow point[std::size_t{Step::flat::width}];
        const narrow stride = 1;
        self.at.find(l, point);
        value.at[l] = convert<typename access_type::type>(
            self.spelled_position(point, &stride, typename access_type::coordinates{}));
      }
    }
    return value;
  }

  template <std::size_t Slot, class Machine, class Value>
  EINLOOM_DEVICE void write([[maybe_unused]] const Machine& self, const Value& value) const {
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < Machine::lane_count; ++l) at<Slot>(l) = value.at[l];
    if constexpr (Step::after && home_at<Slot>::published) {
      if (counts) self.template write_memory<Slot>(value);
    }
  }

  template <class Reduction, class Machine, class State, class Value>
  EINLOOM_DEVICE void fold(const Machine&, State& state, const Value& x) const {
    if (Reduction::idempotent || counts) state = Reduction::step(state, x, {});
  }
};

template <class Base>
struct relay_machine : Base {
  template <class Code>
  EINLOOM_DEVICE lanes<typename Code::type, Base::lane_count> read() {
    if constexpr (Code::slot == needless_slot) {
      return {};
    } else if constexpr (Code::slot == relayed_slot) {
      return {{this->local.relayed()}};
    } else {
      return Base::template read<Code>();
    }
  }
};

}  // namespace einloom::detail::gpu::attention

#endif
