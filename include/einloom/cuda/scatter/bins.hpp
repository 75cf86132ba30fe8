// A scatter into few elements, such as a histogram. Each warp adds to *bins* of its own in shared memory.
// Those of a block go to the workspace, and a second kernel adds up the blocks'.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/scatter/entries.hpp>

namespace einloom::detail::gpu {

struct bin_layout {
  int bins, blocks, key_bits;
  std::byte* partials;  ///< for each bin and block

  /// It has no bins if the scatter does not suit. A warp takes one column at a time, so many would leave
  /// gaps.
  static bin_layout choose(const scatter_shape& shape, index_t total_bytes, const device_limits& limits) {
    constexpr index_t most_columns = 8, least_entries = 8 * items_at_once * scatter_threads;
    const index_t room =
        smaller(shared_without_opting_in, limits.shared_per_block) / scatter_warps / total_bytes;
    const index_t columns = shape.columns.axes.points();
    if (columns > most_columns || shape.keys > room / columns) return {};
    const index_t blocks =
        smaller<index_t>(divide_up(shape.entries.axes.points(), least_entries), 8 * limits.multiprocessors);
    return {static_cast<int>(shape.keys * columns), static_cast<int>(blocks), bits_of(shape.keys - 1),
            nullptr};
  }
};

#ifdef EINLOOM_KERNELS

template <class Table>
struct bin_arguments {
  Table table;
  bin_layout layout;

  EINLOOM_DEVICE state_planes<typename Table::total, index_t> partials() const {
    return {layout.partials, index_t{layout.bins} * layout.blocks};
  }
};

/// The first of the `peers` gets the sum of their values. Each step halves the distance to the end of their
/// list.
template <class Sum>
EINLOOM_DEVICE typename Sum::state sum_of_peers(typename Sum::state own, unsigned peers) {
  int next = __ffs(static_cast<int>(peers & ~((2U << warp_lane()) - 1))) - 1;
  while (__any_sync(whole_warp, next >= 0) != 0) {
    const int source = next >= 0 ? next : warp_lane();
    const auto later = shuffled(own, [&](std::uint32_t x) { return __shfl_sync(whole_warp, x, source); });
    if (next >= 0) own = Sum::merge(own, later);
    next = __shfl_sync(whole_warp, next, source);
  }
  return own;
}

template <class Table>
__global__ void __launch_bounds__(scatter_threads)
    bin_kernel(const __grid_constant__ bin_arguments<Table> given) {
  using sum = typename Table::sum;
  const Table& table = given.table;
  const int bins = given.layout.bins, own = team_seat::warp() * bins;
  auto* const totals = reinterpret_cast<typename Table::total*>(shared_memory());
  for (int bin = warp_lane(); bin < bins; bin += warp_size) store(totals + own + bin, sum::empty());
  for (index_t entry = index_t{blockIdx.x} * scatter_threads + threadIdx.x;
       entry - warp_lane() < table.entries.total; entry += index_t{gridDim.x} * scatter_threads) {
    index_t keys[items_at_once];
    const unsigned found = table.template find_keys<items_at_once>(table.aim(0, entry), keys);
    for (int column = 0; column < table.columns.total; ++column) {
      const auto values = convert<carry_of<typename Table::type>>(
          table.template values<items_at_once>(table.aim(column, entry)));
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < items_at_once; ++l) {
        const unsigned peers =
            peers_of(static_cast<unsigned>(keys[l]), given.layout.key_bits, (found >> l & 1) != 0);
        const auto added = sum_of_peers<sum>(values.at[l], peers);
        __syncwarp();
        if (peers == 0 || rank_among(peers) != 0) continue;
        auto* const bin = totals + own + (column * table.keys + keys[l]);
        store(bin, sum::merge(load(bin), added));
      }
    }
  }
  __syncthreads();
  for (int bin = team_seat::thread(); bin < bins; bin += scatter_threads) {
    auto all = load(totals + bin);
    for (int warp = 1; warp < scatter_warps; ++warp) all = sum::merge(all, load(totals + warp * bins + bin));
    given.partials().put(0, index_t{bin} * given.layout.blocks + blockIdx.x, all);
  }
}

/// A block takes a bin.
template <class Table>
__global__ void __launch_bounds__(scatter_threads)
    bin_total_kernel(const __grid_constant__ bin_arguments<Table> given) {
  using sum = typename Table::sum;
  const auto bin = static_cast<int>(blockIdx.x), keys = static_cast<int>(given.table.keys);
  const team_seat seat({1, scatter_threads});
  lanes<carry_of<typename Table::type>, 1> all{{sum::empty()}};
  for (int block = seat.member; block < given.layout.blocks; block += scatter_threads)
    all.at[0] = sum::merge(all.at[0], given.partials().get(0, index_t{bin} * given.layout.blocks + block));
  seat.combine<sum, false>(all.at, false);
  auto at = given.table.aim(bin / keys, 0);
  at.count = 1;
  if (seat.member == 0) given.table.add(at, bin % keys, all);
}

template <class Table>
void launch_bins(const frame& f, scatter_shape shape, bin_layout layout) {
  constexpr index_t total_bytes = sizeof(typename Table::total);
  shape.entries.lanes = items_at_once;
  shape.entries.stripe = power_above(divide_up(shape.entries.length(), items_at_once), warp_size);
  layout.partials = f.run().workspace();
  const bin_arguments<Table> given{{f, shape}, layout};
  launch(bin_kernel<typename unaliased<Table>::type>,
         {layout.blocks, scatter_threads, scatter_warps * layout.bins * total_bytes}, f.run().stream, given);
  launch(bin_total_kernel<typename unaliased<Table>::type>,
         {layout.bins, scatter_threads, scatter_warps * round_up(total_bytes, 4)}, f.run().stream, given);
}

#endif

}  // namespace einloom::detail::gpu
