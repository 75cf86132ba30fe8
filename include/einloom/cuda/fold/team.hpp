// A *team* is the threads of a block that take one share of the rows. They exchange states by shuffles within
// a warp, and through shared memory beyond one, always in the same order.
#pragma once

#include <cstdint>

#include <einloom/cuda/fold/tally.hpp>
#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu {

constexpr int power_above(index_t n, int most) {
  int power = 1;
  while (power < n && 2 * power <= most) power *= 2;
  return power;
}

/// Neighbouring threads are in `pitch` different teams, so the members of one are that far apart. Both
/// numbers are powers of two, and the pitch is at most a warp.
struct team_shape {
  int pitch = 1, size = 1;

  EINLOOM_HD constexpr int span() const { return pitch * size; }
};

#ifdef EINLOOM_KERNELS

inline constexpr unsigned whole_warp = ~0U;

EINLOOM_DEVICE int warp_lane() { return static_cast<int>(threadIdx.x % warp_size); }

template <class State>
using words_of = lanes<std::uint32_t, (int{sizeof(State)} + 3) / 4>;

/// `shuffle` is given each word in turn.
template <class State, class Shuffle>
EINLOOM_DEVICE State shuffled(const State& state, Shuffle shuffle) {
  auto words = with_bytes_of<words_of<State>>(state);
  EINLOOM_DEVICE_UNROLL
  for (std::uint32_t& each : words.at) each = shuffle(each);
  return with_bytes_of<State>(words);
}

/// States in global or shared memory. Each word has a plane of its own, so that neighbours' accesses are
/// dense.
template <class State, class Index>
struct state_planes {
  static constexpr int word_count = sizeof(words_of<State>) / 4;
  std::byte* memory;
  Index entries;

  EINLOOM_DEVICE void put(int lane, Index entry, const State& state) const {
    const auto words = with_bytes_of<words_of<State>>(state);
    EINLOOM_DEVICE_UNROLL
    for (int w = 0; w < word_count; ++w) store(place(lane * word_count + w, entry), words.at[w]);
  }

  EINLOOM_DEVICE State get(int lane, Index entry) const {
    words_of<State> words;
    EINLOOM_DEVICE_UNROLL
    for (int w = 0; w < word_count; ++w) words.at[w] = load(place(lane * word_count + w, entry));
    return with_bytes_of<State>(words);
  }

 private:
  EINLOOM_DEVICE std::uint32_t* place(int plane, Index entry) const {
    return reinterpret_cast<std::uint32_t*>(memory) + (plane * entries + entry);
  }
};

/// Where this thread is. All threads of a block must call `wait` and `combine`.
struct team_seat : team_shape {
  int member, number;  ///< in its team, and of that in the block

  EINLOOM_DEVICE explicit team_seat(const team_shape& shape) : team_shape(shape) {
    const int low_bits = __popc(static_cast<unsigned>(pitch - 1));
    const int bits = __popc(static_cast<unsigned>(span() - 1));
    member = (thread() & (span() - 1)) >> low_bits;
    number = (thread() >> bits << low_bits) + (thread() & (pitch - 1));
  }

  static EINLOOM_DEVICE int thread() { return static_cast<int>(threadIdx.x); }
  static EINLOOM_DEVICE int warp() { return static_cast<int>(threadIdx.x / warp_size); }

  EINLOOM_DEVICE void wait() const {
    if (span() > warp_size) {
      __syncthreads();
    } else {
      __syncwarp();
    }
  }

  /// In shared memory a team has an entry for each of its warps. They are `pitch` apart.
  EINLOOM_DEVICE int entry_count() const { return static_cast<int>(blockDim.x / warp_size) * pitch; }
  EINLOOM_DEVICE int own_entry() const { return warp() * pitch + (thread() & (pitch - 1)); }
  EINLOOM_DEVICE int first_entry() const { return own_entry() - earlier_warps() * pitch; }
  EINLOOM_DEVICE int earlier_warps() const { return (thread() & (span() - 1)) / warp_size; }

  /// Merges the members' states, in each lane if they are `apart` and otherwise in the first. Every member
  /// gets the same bits if `ForAll`, and otherwise only the first member gets the whole.
  template <class Tally, bool ForAll, std::size_t N>
  EINLOOM_DEVICE void combine(typename Tally::state (&states)[N], bool apart) const {
    using state = typename Tally::state;
    EINLOOM_DEVICE_LOOP
    for (int mask = pitch; mask < smaller(span(), int{warp_size}); mask *= 2) {
      const bool upper = ForAll && !std::is_arithmetic_v<state> && (thread() & mask) != 0;
      each_lane<N>(apart, [&](int l) {
        const state own = states[l];
        const state other =
            shuffled(own, [&](std::uint32_t x) { return __shfl_xor_sync(whole_warp, x, mask); });
        states[l] = Tally::merge(upper ? state{other} : state{own}, upper ? state{own} : state{other});
      });
    }
    if (span() <= warp_size) return;
    const state_planes<state, int> planes{shared_memory(), entry_count()};
    __syncthreads();
    if (warp_lane() < pitch) each_lane<N>(apart, [&](int l) { planes.put(l, own_entry(), states[l]); });
    __syncthreads();
    if (!ForAll && member != 0) return;
    each_lane<N>(apart, [&](int l) { states[l] = planes.get(l, first_entry()); });
    EINLOOM_DEVICE_LOOP
    for (int other = 1; other < span() / warp_size; ++other) {
      each_lane<N>(apart, [&](int l) {
        states[l] = Tally::merge(states[l], planes.get(l, first_entry() + other * pitch));
      });
    }
  }

  template <std::size_t N, class Visit>
  static EINLOOM_DEVICE void each_lane(bool apart, Visit visit) {
    visit(0);
    if (!apart) return;
    EINLOOM_DEVICE_UNROLL
    for (int l = 1; l < int{N}; ++l) visit(l);
  }
};

#endif

}  // namespace einloom::detail::gpu
