// The `Local`s through which a stage's code reaches its areas: at one point, with every boundary rule, or in
// a patch of the interior, from pieces that it holds in registers.
#pragma once

#include <einloom/cuda/machine.hpp>
#include <einloom/cuda/tile/flat.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::tiled {

/// What every stage of a block shares.
template <int Loops, int Width>
struct tile_view {
  const area_arguments<Loops, Width>* areas;
  const divisor<narrow>* knowns;
  narrow tile[std::size_t{Loops}];

  template <class Area, class... Coordinates>
  EINLOOM_DEVICE auto* element(id area_number, [[maybe_unused]] const narrow* point,
                               flat_list<Coordinates...>) const {
    const narrow coordinates[] = {Coordinates::at(point, knowns)..., 0};
    return Area::at(areas[area_number], tile, coordinates);
  }
};

template <class Stage, class View>
struct point_access {
  template <std::size_t Slot>
  using use = typename Stage::template use<Slot>;
  template <class, std::size_t Slot>
  static constexpr bool holds = use<Slot>::how == service::shared;

  const View& view;
  narrow term;  ///< of a fold

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto* element(const Machine& self) const {
    return view.template element<typename use<Slot>::area>(use<Slot>::area_number, self.at.point,
                                                           typename use<Slot>::coordinates{});
  }

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto read(const Machine& self) const {
    using value = typename Machine::template value_at<Slot>;
    if (use<Slot>::guard::at(self.at.point, view.knowns) == 0) return value{};
    return splat<Machine::lane_count, typename value::value_type>(load(element<Slot>(self)));
  }

  template <std::size_t Slot, class Machine, class Value>
  EINLOOM_DEVICE void write(const Machine& self, const Value& value) const {
    if constexpr (use<Slot>::area::kind == area_kind::staged) {
      if (view.areas[use<Slot>::area_number].rows == 0) return self.template write_memory<Slot>(value);
    }
    store_lanes(element<Slot>(self), value);
  }

  template <class Reduction, class Machine, class State, class Value>
  EINLOOM_DEVICE void fold(const Machine&, State& state, const Value& x) const {
    using position = typename Reduction::position::value_type;
    const auto at = splat<Machine::lane_count, position>(static_cast<position>(term));
    if (Reduction::opens_on_element && term == 0) state = Reduction::open(x, at);
    state = Reduction::step(state, x, at);
  }
};

template <class Families, class Positions>
struct held_pieces;

template <class... Families, std::size_t... F>
struct held_pieces<flat_list<Families...>, std::index_sequence<F...>>
    : cell<F, lanes<typename Families::area::type, Families::unit * Families::pieces>>... {
  /// Loads the pieces that no earlier strand of the patch at `origin` has needed.
  template <class View>
  EINLOOM_DEVICE void load_for([[maybe_unused]] int strand, [[maybe_unused]] const View& view,
                               [[maybe_unused]] const narrow* origin) {
    (load_family<Families>(strand, view, origin, register_at<F>(*this), typename Families::table{}), ...);
  }

  template <class Family, class View, class Held, int... Table>
  static EINLOOM_DEVICE void load_family(int strand, const View& view, const narrow* origin, Held& held,
                                         numbers<Table...>) {
    using home = typename Family::area;
    constexpr int table[] = {Table...}, columns = int{sizeof...(Table)} / Family::pieces;
    const auto* const first =
        view.template element<home>(Family::area_number, origin, typename Family::cores{});
    EINLOOM_DEVICE_UNROLL
    for (int piece = 0; piece < Family::pieces; ++piece) {
      if (table[piece * columns] != strand) continue;
      narrow distance = 0;
      EINLOOM_DEVICE_UNROLL
      for (int d = 0; d < columns - 1; ++d)
        distance += table[piece * columns + 1 + d] * home::pitch(view.areas[Family::area_number], d);
      const auto loaded = load_lanes<typename home::type, Family::unit>(first + distance);
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < Family::unit; ++l) held.at[piece * Family::unit + l] = loaded.at[l];
    }
  }
};

template <class... Families>
held_pieces<flat_list<Families...>, std::index_sequence_for<Families...>> pieces_for(flat_list<Families...>);

/// The loop over strands is unrolled, so that every pick is a register.
template <class Stage, class View>
struct patch_access : point_access<Stage, View> {
  template <std::size_t Slot>
  using use = typename Stage::template use<Slot>;
  template <class, std::size_t Slot>
  static constexpr bool holds = use<Slot>::how != service::memory;

  int strand;
  decltype(pieces_for(typename Stage::families{})) pieces;

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto read(const Machine& self) {
    using T = typename Machine::template value_at<Slot>::value_type;
    if constexpr (use<Slot>::how == service::truth) {
      return splat<Machine::lane_count, T>(true);
    } else if constexpr (use<Slot>::how == service::across) {
      return splat<Machine::lane_count, T>(load(self.template data<Slot>() + self.template position<Slot>()));
    } else if constexpr (use<Slot>::family == none) {
      return splat<Machine::lane_count, T>(load(this->template element<Slot>(self)));
    } else {
      return pick<lanes<T, Machine::lane_count>>(register_at<std::size_t{use<Slot>::family}>(pieces),
                                                 typename use<Slot>::picks{});
    }
  }

  /// With a long table of picks, nvcc would find the indices too late to keep the pieces in registers.
  template <class Value, class Held, int... Picks>
  EINLOOM_DEVICE Value pick(const Held& held, numbers<Picks...>) const {
    const register_type<typename Value::value_type> all[] = {held.at[Picks]...};
    Value value;
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < Stage::columns::run; ++l) value.at[l] = all[strand * Stage::columns::run + l];
    return value;
  }
};

}  // namespace einloom::detail::gpu::tiled

#endif
