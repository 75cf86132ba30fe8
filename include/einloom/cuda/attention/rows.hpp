// A thread's share of some rows: their values in registers, and the stages that compute them.
//
// Rows and keys past the end repeat the last one, so reads need no guards, and only sums and products must
// leave them out. A team combines a maximum after each chunk, as it may be a shift, and any other total at
// the end.
#pragma once

#include <einloom/cuda/attention/held.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::attention {

template <class Nest, class Layout>
class thread_rows {
  using sum = typename Nest::sum;
  template <std::size_t S>
  using step_at = typename Nest::template step_at<S>;
  template <std::size_t S>
  static constexpr std::size_t last_home =
      step_at<S>::template slot<std::size_t{step_at<S>::flat::accesses - 1}>::home;
  using weighing = typename Nest::template factor_at<weights>;
  static constexpr std::size_t scoring = Nest::template factor_at<queries>::step, summing = weighing::step;
  template <breadth Kept>
  static constexpr int lanes_for = Kept == breadth::columns ? Layout::run : 1;
  using steps = std::make_index_sequence<Nest::step_count>;

 public:
  /// `first_row` is that of the thread's warp.
  EINLOOM_DEVICE thread_rows(const block_place<Nest>& place, narrow first_row, narrow first_column)
      : place_(place), first_row_(first_row), first_column_(first_column) {
    open_all(steps{});
  }

  EINLOOM_DEVICE auto& scores() { return register_at<last_home<scoring>>(held_); }
  EINLOOM_DEVICE auto& totals() { return register_at<last_home<summing>>(held_); }

  /// Runs the stages between the products on a chunk's scores, rescales the totals, and returns the weights.
  /// A chunk that is known to be `whole` has no key past the last, and reads along its keys are contiguous.
  EINLOOM_DEVICE lanes<sum, Layout::rows * Layout::keys> weigh(narrow first_key, narrow last_key,
                                                               bool whole) {
    whole_ = whole;
    before_ = held_;
    first_key_ = first_key;
    last_key_ = last_key;
    run_all<false>(steps{});
    auto self = machine_for<summing, 1, weighing::reads>();
    typename decltype(self)::file file{};
    file.start(self);
    lanes<sum, Layout::rows * Layout::keys> found;
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < Layout::rows; ++r) {
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < Layout::keys; ++k) {
        aim_at_key<summing>(self, r, k);
        file.run(self);
        const bool counts = sizeof(typename Layout::element) == 2 || self.local.counts;
        found.at[r * Layout::keys + k] = counts ? register_at<weighing::value>(file).at[0] : 0;
      }
      const sum scale = rescaling<summing, std::size_t{step_at<summing>::flat::accesses - 1}>(r);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < Layout::columns; ++c) totals().at[r * Layout::columns + c] *= scale;
    }
    return found;
  }

  EINLOOM_DEVICE void finish() {
    close_all(steps{});
    run_all<true>(steps{});
  }

 private:
  template <std::size_t S, int N, std::uint64_t Reads = ~std::uint64_t{0}>
  EINLOOM_DEVICE auto machine_for() {
    using local = in_registers<Nest, Layout, step_at<S>, Reads>;
    return relay_machine<machine<typename step_at<S>::flat, narrow, N, local>>{
        {place_.given.template step_at<S>().operands,
         {{}, 1, step_at<S>::along, N},
         {held_, 0, 0, true, whole_}}};
  }

  EINLOOM_DEVICE narrow row_at(int r) const {
    return smaller(first_row_ + Layout::row_at(r), place_.given.rows - 1);
  }

  template <std::size_t S, class Machine>
  EINLOOM_DEVICE void aim_at_key(Machine& self, int r, int k) const {
    const narrow key = first_key_ + Layout::key_at(k);
    place_.template aim<S>(self.at.point, row_at(r), whole_ ? key : smaller(key, last_key_), 0);
    self.local.row = r;
    self.local.item = k;
    self.local.counts = whole_ || key <= last_key_;
  }

  /// Calls `visit()` with the machine at each strand of a row's values, or of its columns.
  template <std::size_t S, breadth Kept, class Machine, class Visit>
  EINLOOM_DEVICE void for_each_result(Machine& self, Visit visit) const {
    constexpr int items = items_of<Layout, Kept>;
    const bool writes = place_.template is_first_with<S>() &&
                        (items != 1 || (first_column_ == 0 && lane_number() % Layout::team == 0));
    EINLOOM_DEVICE_UNROLL
    for (int at = 0; at < Layout::rows * items; at += Machine::lane_count) {
      const narrow column = first_column_ + Layout::column_at(at % items);
      const bool exists = first_row_ + Layout::row_at(at / items) < place_.given.rows;
      place_.template aim<S>(self.at.point, row_at(at / items), 0, column);
      // A repeat would read what another thread may be overwriting.
      if (items != 1)
        self.at.count = exists ? lanes_left(place_.given.columns - column, Machine::lane_count) : 0;
      self.local.row = at / items;
      self.local.item = at % items;
      self.local.counts = writes && exists;
      visit();
    }
  }

  template <std::size_t S, std::size_t Slot>
  EINLOOM_DEVICE sum rescaling([[maybe_unused]] int r) {
    constexpr id shift = step_at<S>::template slot<Slot>::shift;
    if constexpr (shift == none) {
      return 1;
    } else {
      const sum old = register_at<std::size_t{shift}>(before_).at[r],
                now = register_at<std::size_t{shift}>(held_).at[r];
      const typename Layout::form::template value<sum> fall = lanes<sum, 1>{{old < now ? old - now : sum{0}}};
      return apply<op::exp>(fall).at[0];
    }
  }

  template <class Reduction, class State>
  static EINLOOM_DEVICE State across_team(State state) {
    EINLOOM_DEVICE_UNROLL
    for (int distance = 1; distance < Layout::team; distance *= 2)
      state =
          Reduction::join(state, {lane_form<1>::splat(__shfl_xor_sync(~0U, state.total.at[0], distance))});
    return state;
  }

  /// Calls `visit(code, reduction, state, total)` for each fold of a step, on row `r`.
  template <std::size_t S, class File, class Visit>
  EINLOOM_DEVICE void for_each_total(File& file, [[maybe_unused]] int r, [[maybe_unused]] Visit visit) {
    if constexpr (S != scoring && S != summing) {
      file.each_fold([&](auto code, auto reduction, auto& state) {
        visit(code, reduction, state,
              register_at<std::size_t{step_at<S>::template slot<decltype(code)::slot>::home}>(held_).at[r]);
      });
    }
  }

  template <std::size_t S>
  EINLOOM_DEVICE void open() {
    registers<typename step_at<S>::flat::code, lane_form<1>> file;
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < Layout::rows; ++r)
      for_each_total<S>(file, r, [](auto, auto reduction, auto&, auto& total) {
        total = reduction.open({}, {}).total.at[0];
      });
  }

  template <std::size_t S, bool After>
  EINLOOM_DEVICE void run() {
    if constexpr (S != scoring && S != summing && step_at<S>::after == After) {
      constexpr int lane_count = lanes_for<step_at<S>::swept>;
      auto self = machine_for<S, lane_count>();
      registers<typename step_at<S>::code,
                std::conditional_t<After, lane_form<lane_count>, typename Layout::form>>
          file;
      file.start(self);
      if constexpr (step_at<S>::swept != breadth::keys) {
        for_each_result<S, step_at<S>::swept>(self, [&] { file.run(self); });
      } else {
        EINLOOM_DEVICE_UNROLL
        for (int r = 0; r < Layout::rows; ++r) {
          for_each_total<S>(file, r, [&](auto code, auto, auto& state, auto total) {
            state.total.at[0] = total * static_cast<decltype(total)>(rescaling<S, decltype(code)::slot>(r));
          });
          EINLOOM_DEVICE_UNROLL
          for (int k = 0; k < Layout::keys; ++k) {
            aim_at_key<S>(self, r, k);
            file.run(self);
            if constexpr (step_at<S>::relayed != none)
              self.local.relayed() = register_at<std::size_t{step_at<S>::relayed}>(file).at[0];
          }
          for_each_total<S>(file, r, [](auto, auto reduction, auto& state, auto& total) {
            if constexpr (decltype(reduction)::idempotent) state = across_team<decltype(reduction)>(state);
            total = state.total.at[0];
          });
        }
      }
    }
  }

  template <std::size_t S, std::size_t Slot>
  EINLOOM_DEVICE void publish() {
    if constexpr (int{Slot} >= step_at<S>::flat::reads && !step_at<S>::after) {
      using own = typename in_registers<Nest, Layout, step_at<S>>::template home_at<Slot>;
      if constexpr (own::published) {
        auto self = machine_for<S, lanes_for<own::kept>>();
        for_each_result<S, own::kept>(self, [&] {
          if (self.local.counts) self.template write_memory<Slot>(self.local.template read<Slot>(self));
        });
      }
    }
  }

  template <std::size_t S, std::size_t... Slot>
  EINLOOM_DEVICE void close(std::index_sequence<Slot...>) {
    registers<typename step_at<S>::flat::code, lane_form<1>> file;
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < Layout::rows; ++r) {
      for_each_total<S>(file, r, [](auto, auto reduction, auto& state, auto& total) {
        state.total.at[0] = total;
        if constexpr (!decltype(reduction)::idempotent)
          total = across_team<decltype(reduction)>(state).total.at[0];
      });
    }
    (publish<S, Slot>(), ...);
  }

  template <std::size_t... S>
  EINLOOM_DEVICE void open_all(std::index_sequence<S...>) {
    (open<S>(), ...);
  }
  template <bool After, std::size_t... S>
  EINLOOM_DEVICE void run_all(std::index_sequence<S...>) {
    (run<S, After>(), ...);
  }
  template <std::size_t... S>
  EINLOOM_DEVICE void close_all(std::index_sequence<S...>) {
    (close<S>(std::make_index_sequence<std::size_t{step_at<S>::flat::accesses}>{}), ...);
  }

  const block_place<Nest>& place_;
  narrow first_row_, first_column_, first_key_ = 0, last_key_ = 0;
  bool whole_ = false;
  held_values<Nest, Layout> held_{}, before_{};  ///< the second is as the last chunk left it
};

}  // namespace einloom::detail::gpu::attention

#endif
