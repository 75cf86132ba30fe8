// The kernel of a running stage, and the maps around it. A team takes its row a batch at a time, and carries
// the total. If blocks share a row, a first launch finds the total of each part, so that no block waits for
// another and the order is fixed.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/fold/worker.hpp>

namespace einloom::detail::gpu {

inline constexpr int most_scan_threads = 256;

/// The lanes are always adjacent terms. Neighbouring threads take neighbouring rows if those are nearer.
EINLOOM_NOINLINE inline row_layout lay_out_scan(const frame& f, int lanes, int strands) {
  const frame_survey survey(f);
  const index_t processors = f.run().limits.multiprocessors;
  const int most = block_limit(f.run().limits, most_scan_threads);
  row_layout made{{survey.arrange(f.links().rows)}, {survey.arrange(f.links().terms), lanes}};
  const arrangement &rows = made.rows.axes, &terms = made.terms.axes;
  team_shape& team = made.team;
  made.terms.strands = strands;
  made.resize_team(1);
  if (rows.count != 0 &&
      (terms.count == 0 || survey.distance(rows.axes[0]) < survey.distance(terms.axes[0]))) {
    team.pitch = power_above(made.rows.length(), warp_size);
  } else {
    made.resize_team(power_above(made.strand_count(), 4));
    made.grow_team_for_all(warp_size);
  }
  made.grow_team_while(most / team.pitch,
                       [&] { return made.all_batches() > 1 && made.has_fewer_threads(2048 * processors); });
  made.threads = larger(team.span(), smaller(most, 128));
  // Parts cost a second read of the operands, and each adds up the totals of those before it.
  index_t parts = 1;
  while (made.has_fewer_threads(512 * processors) && made.all_batches() >= 8 &&
         4 * parts <= made.all_batches() && parts * made.groups() < 8 * processors &&
         parts * parts < made.all_batches() * team.size)
    parts *= 2;
  made.cut_into(parts);
  return made;
}

#ifdef EINLOOM_KERNELS

template <class Chain, reducer How, class Index, int N, int Strands>
class scan_runner : row_worker<Chain, Index, N, Strands> {
  using lead = typename Chain::template step<Chain::lead>;
  using stage = typename lead::stage;
  using type = typename stage::template access<std::size_t{stage::reads}>::type;
  using rule = tally<How, carry_of<type>, Index>;
  using carry = typename rule::state;
  static constexpr std::size_t result = lead::template holding<std::size_t{stage::reads}>;

 public:
  using row_worker<Chain, Index, N, Strands>::row_worker;

  template <std::size_t... K>
  EINLOOM_DEVICE void run_steps(std::index_sequence<K...>) {
    const auto& work = this->given.work;
    const state_planes<carry, index_t> totals{work.partials, index_t{work.rows.total} * work.parts};
    const auto entry_of = [&](Index of_part) { return index_t{of_part} * work.rows.total + this->row; };
    const bool only_totals = work.parts > 1 && !work.merges;
    carry total[] = {rule::empty()};
    if (work.merges) {
      EINLOOM_DEVICE_LOOP
      for (Index earlier = this->seat.member; earlier < this->part && this->row_count != 0;
           earlier += this->seat.size)
        total[0] = rule::merge(total[0], totals.get(0, entry_of(earlier)));
      this->seat.template combine<rule, true>(total, false);
    }
    (this->template fetch_for_row<K>(), ...);
    EINLOOM_DEVICE_LOOP
    for (Index left = this->batch_count(); left > 0; --left, this->go_to(this->batch + 1)) {
      (run_step<K>(total[0], only_totals), ...);
    }
    if (!only_totals) return;
    this->seat.template combine<rule, false>(total, false);
    if (this->seat.member == 0 && this->row_count != 0) totals.put(0, entry_of(this->part), total[0]);
  }

 private:
  template <std::size_t K>
  EINLOOM_DEVICE void run_step(carry& total, bool only_totals) {
    if (K > Chain::lead && only_totals) return;
    uncounted nothing;
    this->template fetch_batch<K>();
    this->template compute_batch<K>(nothing);
    if (!only_totals) {
      if constexpr (K == Chain::lead) scan_batch(total);
      this->template deliver<K, false>();
    } else if constexpr (K == Chain::lead) {
      EINLOOM_DEVICE_UNROLL
      for (int v = 0; v < Strands; ++v) advance(v, total);
    }
  }

  /// Takes `total` through the lanes of a strand, and returns it after each.
  EINLOOM_DEVICE lanes<type, N> advance(int v, carry& total) {
    auto values = convert<carry_of<type>>(register_at<result>(*this).template get<N>(v));
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < N; ++l) {
      if (this->present.has(v, l)) values.at[l] = total = rule::merge(total, values.at[l]);
    }
    return convert<type>(values);
  }

  /// Makes `own` the total of the earlier members in the warp, and returns that of them all.
  EINLOOM_DEVICE carry scan_warp(carry& own) const {
    const int pitch = this->seat.pitch, width = smaller(this->seat.span(), int{warp_size});
    const int place = team_seat::thread() & (width - 1);
    const auto from_before = [&](int distance) {
      return shuffled(own, [&](std::uint32_t x) {
        return __shfl_up_sync(whole_warp, x, static_cast<unsigned>(distance));
      });
    };
    carry all = own, before = rule::empty();
    if (width > pitch) {
      EINLOOM_DEVICE_LOOP
      for (int distance = pitch; distance < width; distance *= 2) {
        const carry earlier = from_before(distance);
        if (place >= distance) own = rule::merge(earlier, own);
      }
      const int last = (team_seat::thread() | (width - pitch)) % warp_size;
      all = shuffled(own, [&](std::uint32_t x) { return __shfl_sync(whole_warp, x, last); });
      const carry earlier = from_before(pitch);
      if (place >= pitch) before = earlier;
    }
    own = before;
    return all;
  }

  EINLOOM_DEVICE void scan_batch(carry& total) {
    const team_seat& own = this->seat;
    const state_planes<carry, int> planes{shared_memory(), own.entry_count()};
    const bool shares = own.span() > warp_size;
    carry before[std::size_t{Strands}], in_warp[std::size_t{Strands}];
    if (shares) __syncthreads();
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      before[v] = rule::empty();
      advance(v, before[v]);
      in_warp[v] = scan_warp(before[v]);
      if (shares && warp_lane() < own.pitch) planes.put(v, own.own_entry(), in_warp[v]);
    }
    if (shares) __syncthreads();
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      carry start = total;
      if (!shares) total = rule::merge(total, in_warp[v]);
      EINLOOM_DEVICE_LOOP
      for (int warp = 0; shares && warp < own.span() / warp_size; ++warp) {
        if (warp == own.earlier_warps()) start = total;
        total = rule::merge(total, planes.get(v, own.first_entry() + warp * own.pitch));
      }
      start = rule::merge(start, before[v]);
      register_at<result>(*this).set(v, advance(v, start));
    }
  }
};

template <class Chain, reducer How, class Index, int N, int Strands>
__global__ void __launch_bounds__(most_scan_threads, 2)
    scan_kernel(const __grid_constant__ chain_arguments<Chain, Index> given) {
  scan_runner<Chain, How, Index, N, Strands>(given, blockIdx.x)
      .run_steps(std::make_index_sequence<Chain::size>{});
}

#endif

}  // namespace einloom::detail::gpu
