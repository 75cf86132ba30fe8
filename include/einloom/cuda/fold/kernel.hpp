// The row kernel, which runs the steps of a chain in turn.
//
// A row of one batch stays in registers throughout. Over a longer one the passes go to and fro, so each
// starts with the batch that is held, and then reads what the cache saw last. A row that several blocks share
// ends in a state for each, which a second launch merges.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/fold/worker.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A fold's tallies, one for each lane.
template <class Holding, class Index, int N>
struct fold_lanes {
  using rule = tally<Holding::how, typename Holding::term, Index>;
  using state = typename rule::state;
  state totals[std::size_t{N}], batch[std::size_t{N}];

  EINLOOM_DEVICE void start() {
    for_lanes([&](int l) { totals[l] = rule::empty(); });
  }
  EINLOOM_DEVICE void open() {
    for_lanes([&](int l) { batch[l] = rule::open(totals[l]); });
  }
  EINLOOM_DEVICE void close() {
    for_lanes([&](int l) { totals[l] = rule::close(totals[l], batch[l]); });
  }

  template <class Machine>
  EINLOOM_DEVICE void add(const Machine& self, const lanes<typename Holding::term, N>& terms) {
    for_lanes([&](int l) {
      Index point[std::size_t{Machine::stage::width}];
      self.at.find(l, point);
      if (self.local.has(l))
        batch[l] = rule::add(batch[l], terms.at[l], point[first_axis<Machine::stage::reduced>]);
    });
  }

  /// Merges what the lanes and the team have counted. `partials` moves past this fold's.
  template <bool Splits, bool ForAll, class Worker>
  EINLOOM_DEVICE void settle(Worker& worker, std::byte*& partials) {
    const auto& work = worker.given.work;
    const state_planes<state, index_t> planes{partials, index_t{work.rows.total} * work.parts};
    const auto entry_of = [&](Index part) {
      return work.across ? index_t{part} * work.rows.total + worker.row
                         : index_t{worker.row} * work.parts + part;
    };
    const auto each_lane = [&](auto visit) { team_seat::each_lane<N>(work.across, visit); };
    if (Splits && work.merges) {
      EINLOOM_DEVICE_LOOP
      for (Index part = worker.seat.member; part < work.parts && worker.row_count != 0;
           part += worker.seat.size)
        each_lane([&](int l) { totals[l] = rule::merge(totals[l], planes.get(l, entry_of(part))); });
    } else if (!work.across) {
      merge_lanes<N / 2>();
    }
    worker.seat.template combine<rule, ForAll>(totals, work.across);
    if (Splits && work.parts > 1) {
      if (!work.merges && worker.seat.member == 0 && worker.row_count != 0)
        each_lane([&](int l) { planes.put(l, entry_of(worker.part), totals[l]); });
      partials += planes.entries * work.rows.lanes * index_t{sizeof(words_of<state>)};
    }
    auto results = splat<N, typename Holding::type>(rule::finish(totals[0]));
    each_lane([&](int l) { results.at[l] = rule::finish(totals[l]); });
    register_at<Holding::number>(worker).set(0, results);
  }

 private:
  template <axis_set Axes>
  static constexpr int first_axis = Axes == 0 ? 0 : __builtin_ctz(Axes);

  template <class Visit>
  static EINLOOM_DEVICE void for_lanes(Visit visit) {
    team_seat::each_lane<N>(true, visit);
  }

  template <int Half>
  EINLOOM_DEVICE void merge_lanes() {
    if constexpr (Half != 0) {
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < Half; ++l) totals[l] = rule::merge(totals[l], totals[l + Half]);
      merge_lanes<Half / 2>();
    }
  }
};

/// The folds of a step.
template <class Index, int N, class... Fold>
struct step_folds : cell<Fold::number, fold_lanes<Fold, Index, N>>... {
  template <class Holding, bool Belongs>
  using with = std::conditional_t<Belongs, step_folds<Index, N, Fold..., Holding>, step_folds>;

  template <std::size_t Number, class Machine, class Value>
  EINLOOM_DEVICE void add(const Machine& self, const Value& value) {
    register_at<Number>(*this).add(self, value);
  }
  template <class Visit>
  EINLOOM_DEVICE void each([[maybe_unused]] Visit visit) {
    (visit(register_at<Fold::number>(*this)), ...);
  }
};

template <std::size_t K, class Found, class Holdings>
struct find_folds {
  using type = Found;
};
template <std::size_t K, class Found, class First, class... Rest>
struct find_folds<K, Found, flat_list<First, Rest...>>
    : find_folds<K, typename Found::template with<First, First::step == K && First::how != reducer::nothing>,
                 flat_list<Rest...>> {};

template <class Chain, class Index, int N, int Strands>
struct row_runner : row_worker<Chain, Index, N, Strands> {
  using row_worker<Chain, Index, N, Strands>::row_worker;

  template <std::size_t... K>
  EINLOOM_DEVICE void run_steps(std::index_sequence<K...>) {
    static_cast<void>((run_step<K>() && ...));
  }

 private:
  /// Returns whether the steps after it are this launch's.
  template <std::size_t K>
  EINLOOM_DEVICE bool run_step() {
    using own = typename Chain::template step<K>;
    if constexpr (own::each == grain::row) {
      if (!Chain::template is_finishing<K> || this->seat.member == 0) this->template compute_row<K>();
      // A result may take the place of an operand that the other members read.
      if constexpr (leaves<K>(typename Chain::holdings{})) this->seat.wait();
    } else if constexpr (!own::passes) {
      this->template fetch_for_row<K>();
      this->template fetch_batch<K>();
      uncounted nothing;
      this->template compute_batch<K>(nothing);
    } else {
      typename find_folds<K, step_folds<Index, N>, typename Chain::holdings>::type folds;
      folds.each([](auto& fold) { fold.start(); });
      const auto& work = this->given.work;
      if (!Chain::splits || !work.merges) pass<K>(folds);
      std::byte* partials = work.partials;
      folds.each([&](auto& fold) {
        fold.template settle<Chain::splits, !Chain::template is_finishing<K>>(*this, partials);
      });
      if (Chain::splits && work.parts > 1 && !work.merges) return false;
    }
    this->template deliver<K, true>();
    return true;
  }

  template <std::size_t K, class... Holding>
  static EINLOOM_HD constexpr bool leaves(flat_list<Holding...>) {
    return ((Holding::step == K && Holding::leaves) || ...);
  }

  template <std::size_t K, class Folds>
  EINLOOM_DEVICE void pass(Folds& folds) {
    this->template fetch_for_row<K>();
    EINLOOM_DEVICE_LOOP
    for (Index left = this->batch_count();;) {
      this->template fetch_batch<K>();
      folds.each([](auto& fold) { fold.open(); });
      this->template compute_batch<K>(folds);
      this->template deliver<K, false>();
      folds.each([](auto& fold) { fold.close(); });
      if (!Chain::streams || --left == 0) break;
      this->go_to(this->batch + (Chain::template passes_before<K> % 2 == 0 ? 1 : -1));
      renew<typename Chain::template step<K>>(std::make_index_sequence<K>{});
    }
  }

  template <class Step, std::size_t... Earlier>
  EINLOOM_DEVICE void renew(std::index_sequence<Earlier...>) {
    (renew_one<Step, Earlier>(), ...);
  }

  template <class Step, std::size_t Earlier>
  EINLOOM_DEVICE void renew_one() {
    this->template fetch_again<Earlier, Step::renewed>();
    if constexpr ((Step::repeated >> Earlier & 1) != 0) {
      uncounted nothing;
      this->template compute_batch<Earlier>(nothing);
    }
  }
};

template <class Chain, class Index, int N, int Strands>
__global__ void __launch_bounds__(Chain::residents, 1)
    row_kernel(const __grid_constant__ chain_arguments<Chain, Index> given) {
  row_runner<Chain, Index, N, Strands>(given, blockIdx.x).run_steps(std::make_index_sequence<Chain::size>{});
}

}  // namespace einloom::detail::gpu

#endif
