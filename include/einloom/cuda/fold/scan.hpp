// The kernel of a running stage. A team takes its row a batch at a time, and carries the total. If blocks
// share a row, a first launch finds the total of each part, so that no block waits for another and the order
// is fixed.
#pragma once

#include <cstddef>

#include <einloom/cuda/fold/launch.hpp>

namespace einloom::detail::gpu {

/// The lanes are always adjacent terms. Neighbouring threads take neighbouring rows if those are nearer.
EINLOOM_NOINLINE inline row_layout lay_out_scan(const frame& f, int lanes, int strands) {
  const frame_survey survey(f);
  const index_t processors = f.run().limits.multiprocessors;
  const int most = block_limit(f.run().limits, 256);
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

template <class Chain, op Op, class Index, int N, int Strands>
class scan_runner : row_worker<Chain, Index, N, Strands> {
  using stage = typename Chain::template step<0>::stage;
  using type = typename stage::template access<std::size_t{stage::reads}>::type;
  using rule = plain_tally<Op, carry_of<type>>;
  using carry = typename rule::state;
  static constexpr std::size_t result = Chain::template step<0>::template holding<std::size_t{stage::reads}>;

 public:
  using row_worker<Chain, Index, N, Strands>::row_worker;

  EINLOOM_DEVICE void run_all() {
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
    this->template fetch_for_row<0>();
    EINLOOM_DEVICE_LOOP
    for (Index left = this->batch_count(); left > 0; --left, this->go_to(this->batch + 1)) {
      uncounted nothing;
      this->template fetch_batch<0>();
      this->template compute_batch<0>(nothing);
      scan_batch(total[0]);
      if (!only_totals) this->template deliver<0, false>();
    }
    if (only_totals && this->seat.member == 0 && this->row_count != 0)
      totals.put(0, entry_of(this->part), total[0]);
  }

 private:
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

template <class Chain, op Op, class Index, int N, int Strands>
__global__ void __launch_bounds__(256)
    scan_kernel(const __grid_constant__ chain_arguments<Chain, Index> given) {
  scan_runner<Chain, Op, Index, N, Strands>(given).run_all();
}

template <class Program, id Stage>
struct scan_launcher {
  using source = chain_source<Program, Stage, 1>;
  static constexpr stage own = Program::value.stages[Stage];
  static constexpr op operation = own.running == reducer::sum ? op::add : op::multiply;
  static constexpr dtype type = Program::value.accesses[own.accesses.end() - 1].type;
  static constexpr index_t carry_bytes = round_up(sizeof(carry_of<type_of<type>>), 4);
  static constexpr int lanes = source::value.lanes, strands = smaller(source::value.strands, 4);

  static index_t bind(const execution& run, const stage_task& task) {
    const frame f(run, source::value, task);
    const row_layout layout = fits_narrow(f) ? lay_out_scan(f, lanes, strands)
                                             : lay_out_scan(f, wide_share(lanes), wide_share(strands));
    return layout.parts == 1 ? 0 : layout.rows.shares() * layout.parts * carry_bytes;
  }

  static void launch_any(const execution& run, const stage_task& task) {
    const frame f(run, source::value, task);
    if (f.points(source::value.rows | source::value.terms) == 0) return;
    if (fits_narrow(f)) return launch_with<narrow, lanes, strands>(f);
    launch_with<index_t, wide_share(lanes), wide_share(strands)>(f);
  }

  template <class Index, int N, int Strands>
  static void launch_with(const frame& f) {
    const row_layout layout = lay_out_scan(f, N, Strands);
    const index_t entries =
        layout.team.span() > warp_size ? layout.threads / warp_size * layout.team.pitch : 0;
    const launch_shape shape{layout.groups() * layout.parts, layout.threads, entries * Strands * carry_bytes};
    const auto kernel =
        scan_kernel<typename unaliased<flat_chain_of<source>>::type, operation, Index, N, Strands>;
    chain_arguments<flat_chain_of<source>, Index> given(f, layout);
    launch(kernel, shape, f.run().stream, given);
    given.work.merges = true;
    if (layout.parts > 1) launch(kernel, shape, f.run().stream, given);
  }
};

#endif

}  // namespace einloom::detail::gpu
