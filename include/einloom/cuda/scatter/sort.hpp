// A stable radix sort of 64-bit items by some of their bits. Each warp takes a run of the items in order.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/fold/team.hpp>
#include <einloom/cuda/launch.hpp>

namespace einloom::detail::gpu {

inline constexpr int digit_bits = 8, digit_count = 1 << digit_bits;
/// Of a block of the sort, and of a scatter. A thread loads `items_at_once` before it needs them.
inline constexpr int scatter_warps = 4, scatter_threads = scatter_warps * warp_size, items_at_once = 4;

struct sort_pass {
  std::uint64_t *from, *to;
  std::uint32_t* counts;  ///< for each digit and warp, and then the total of each digit
  int items, warps, each;
  int shift = 0, bits = 0;
  bool moves = false;  ///< the items, by the counts; otherwise it counts them

  /// It takes `bytes_for` them of `memory`, and starts with the items at `from`.
  sort_pass(index_t count, const device_limits& limits, std::byte* memory)
      : from(reinterpret_cast<std::uint64_t*>(memory)),
        to(from + count),
        counts(reinterpret_cast<std::uint32_t*>(to + count)),
        items(static_cast<int>(count)),
        warps(warps_for(count, limits)),
        each(static_cast<int>(round_up(divide_up(count, warps), items_at_once * warp_size))) {}

  /// It also serves fewer items.
  static index_t bytes_for(index_t count, const device_limits& limits) {
    return round_up(16 * count + 4 * digit_count * index_t{warps_for(count, limits) + 1}, 256);
  }
  static int warps_for(index_t count, const device_limits& limits) {
    const index_t blocks = divide_up(count, 4 * items_at_once * scatter_threads);
    return scatter_warps * static_cast<int>(smaller<index_t>(blocks, 8 * limits.multiprocessors));
  }
};

#ifdef EINLOOM_KERNELS

/// The lanes of the warp that are `present` and have this one's key, which has at most `bits` bits.
EINLOOM_DEVICE unsigned peers_of(unsigned key, int bits, bool present) {
  unsigned peers = __ballot_sync(whole_warp, present);
  for (int bit = 0; bit < bits; ++bit) {
    const bool set = (key >> bit & 1) != 0;
    peers &= __ballot_sync(whole_warp, set) ^ (set ? 0 : ~0U);
  }
  return present ? peers : 0;
}

EINLOOM_DEVICE int rank_among(unsigned peers) { return __popc(peers & ((1U << warp_lane()) - 1)); }

/// Returns `total` plus the counts of the earlier lanes, and adds those of all to it.
EINLOOM_DEVICE std::uint32_t count_before(std::uint32_t own, std::uint32_t& total) {
  std::uint32_t through = own;
  EINLOOM_DEVICE_UNROLL
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const std::uint32_t earlier = __shfl_up_sync(whole_warp, through, static_cast<unsigned>(distance));
    through += warp_lane() >= distance ? earlier : 0;
  }
  const std::uint32_t before = total + through - own;
  total += __shfl_sync(whole_warp, through, warp_size - 1);
  return before;
}

template <int Threads>
__global__ void __launch_bounds__(Threads) digit_kernel(const __grid_constant__ sort_pass given) {
  const int warp = static_cast<int>(blockIdx.x) * scatter_warps + team_seat::warp();
  const int digits = 1 << given.bits;
  auto* const next = reinterpret_cast<std::uint32_t*>(shared_memory()) + warp % scatter_warps * digit_count;
  std::uint32_t total = 0;
  for (int digit = warp_lane(); digit - warp_lane() < digits; digit += warp_size) {
    const bool starts = given.moves && digit < digits;
    const std::uint32_t first =
        count_before(starts ? load(given.counts + digit_count * given.warps + digit) : 0, total);
    store(next + digit, starts ? first + load(given.counts + digit * given.warps + warp) : 0);
  }
  __syncwarp();
  const int end = smaller((warp + 1) * given.each, given.items);
  for (int at = warp * given.each + warp_lane(); at - warp_lane() < end; at += items_at_once * warp_size) {
    std::uint64_t items[items_at_once];
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < items_at_once; ++k)
      items[k] = at + k * warp_size < end ? load(given.from + at + k * warp_size) : 0;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < items_at_once; ++k) {
      const auto digit = static_cast<unsigned>(items[k] >> given.shift) & static_cast<unsigned>(digits - 1);
      const unsigned peers = peers_of(digit, given.bits, at + k * warp_size < end);
      const std::uint32_t first = load(next + digit);
      __syncwarp();
      if (peers != 0 && rank_among(peers) == 0)
        store(next + digit, first + static_cast<unsigned>(__popc(peers)));
      __syncwarp();
      if (peers != 0 && given.moves) store(given.to + first + rank_among(peers), items[k]);
    }
  }
  for (int digit = warp_lane(); digit < digits && !given.moves; digit += warp_size)
    store(given.counts + digit * given.warps + warp, load(next + digit));
}

/// A warp turns the counts of one digit into those of the warps before.
template <int Threads>
__global__ void __launch_bounds__(Threads) digit_offset_kernel(const __grid_constant__ sort_pass given) {
  constexpr int at_once = 8;
  std::uint32_t* const counts = given.counts + static_cast<int>(blockIdx.x) * given.warps;
  std::uint32_t total = 0;
  for (int at = warp_lane(); at - warp_lane() < given.warps; at += at_once * warp_size) {
    std::uint32_t own[at_once];
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < at_once; ++k)
      own[k] = at + k * warp_size < given.warps ? load(counts + at + k * warp_size) : 0;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < at_once; ++k) {
      const std::uint32_t before = count_before(own[k], total);
      if (at + k * warp_size < given.warps) store(counts + at + k * warp_size, before);
    }
  }
  if (warp_lane() == 0) store(given.counts + digit_count * given.warps + blockIdx.x, total);
}

/// Sorts by `bits` bits from `shift` upwards, and returns where the items then are. It is a template so that
/// only a file that sorts has the kernels.
template <int Threads = scatter_threads>
const std::uint64_t* launch_sort(sort_pass pass, int shift, int bits, cudaStream_t stream) {
  const launch_shape all{pass.warps / scatter_warps, Threads, scatter_warps * digit_count * 4};
  for (pass.shift = shift; bits > 0; bits -= pass.bits, pass.shift += pass.bits) {
    pass.bits = static_cast<int>(divide_up(bits, divide_up(bits, digit_bits)));
    pass.moves = false;
    launch(digit_kernel<Threads>, all, stream, pass);
    launch(digit_offset_kernel<Threads / scatter_warps>, {index_t{1} << pass.bits, warp_size}, stream, pass);
    pass.moves = true;
    launch(digit_kernel<Threads>, all, stream, pass);
    std::uint64_t* const sorted = pass.to;
    pass.to = pass.from;
    pass.from = sorted;
  }
  return pass.from;
}

#endif

}  // namespace einloom::detail::gpu
