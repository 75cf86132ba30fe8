// Sorts a few registers of keys without a branch, by a network that is planned at compile time.
//
// Each bit of an element's place in the sorted order is either a bit of its register's number, or of its
// lane's. Only whole registers are compared, so a bit that is needed *trades* places with one that is not.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include <einloom/cpu/simd/pack.hpp>
#include <einloom/graph/list.hpp>

namespace einloom::detail::sorting {

enum class move {
  merge,     ///< one stage of Batcher's odd-even merge, of runs of `other` registers
  exchange,  ///< compares registers `distance` apart
  reverse,   ///< turns the upper run around: registers by the mask `other`, and lanes by the mask `lanes`
  trade,     ///< the register bit with the lane bit `lanes`
  split,     ///< register bit <- first lane bit <- second <- register bit, which takes one shuffle of 32 bits
  weave      ///< the other way around
};

struct network_step {
  move kind;
  int distance, other, lanes;
};

template <int Registers, int Lanes, int KeyBytes>
class network_plan {
  static constexpr int register_bits = __builtin_ctz(Registers), bits = __builtin_ctz(Registers * Lanes);

 public:
  network_step steps[64]{};
  int count = 0;
  int row_of[Registers]{};  ///< where each register goes in the end

  constexpr network_plan() {
    for (int run = 1; run < Registers; run *= 2) {
      for (int distance = run; distance > 0; distance /= 2) steps[count++] = {move::merge, distance, run, 0};
    }
    for (int level = register_bits; level < bits; ++level) {
      for (int bit = level; bit >= 0; --bit) {
        const int distance = 1 << fetch(bit, level);
        if (bit == level)
          steps[count++] = {move::reverse, distance, below(level) % Registers, below(level) / Registers};
        steps[count++] = {move::exchange, distance, 0, 0};
      }
    }
    if (KeyBytes == 4) {
      for (int bit = 1; bit >= 0; --bit)
        rotate(move::weave, fetch(bit, bits), register_bits + 1, register_bits);
    }
    for (int bit = 0; register_bits + bit < bits; ++bit) {
      if (held_[register_bits + bit] != bit) trade(fetch(bit, bits), register_bits + bit);
    }
    for (int r = 0; r < Registers; ++r) {
      for (int k = 0; k < register_bits; ++k) row_of[r] += (r >> k & 1) * (1 << held_[k]) / Lanes;
    }
  }

 private:
  /// The places of the bits below `level`, as a mask.
  constexpr int below(int level) const {
    int mask = 0;
    for (int k = 0; k < bits; ++k) mask |= held_[k] < level ? 1 << k : 0;
    return mask;
  }

  /// Makes `bit` a register bit, in place of the one that is next needed last.
  constexpr int fetch(int bit, int level) {
    int from = 0, victim = 0;
    while (held_[from] != bit) ++from;
    if (from < register_bits) return from;
    const auto wait = [&](int other) {
      return other < bit ? bit - other : level + 1 < bits ? 2 * bits - other : bits + other;
    };
    for (int k = 1; k < register_bits; ++k) victim = wait(held_[k]) > wait(held_[victim]) ? k : victim;
    if (KeyBytes == 4 && from == register_bits && level < bits) {
      rotate(move::split, victim, from, from + 1);
    } else {
      trade(victim, from);
    }
    return victim;
  }

  constexpr void trade(int in_register, int in_lane) {
    steps[count++] = {move::trade, 1 << in_register, 0, 1 << (in_lane - register_bits)};
    held_[in_lane] = std::exchange(held_[in_register], held_[in_lane]);
  }

  constexpr void rotate(move kind, int in_register, int first, int second) {
    steps[count++] = {kind, 1 << in_register, 0, 0};
    held_[second] = std::exchange(held_[in_register], std::exchange(held_[first], held_[second]));
  }

  int held_[8] = {0, 1, 2, 3, 4, 5, 6, 7};  ///< by the register bits, and then by the lane bits
};

template <int Registers, int Lanes, int KeyBytes>
inline constexpr network_plan<Registers, Lanes, KeyBytes> network{};

/// A source for `shuffle`, for the lower or the upper register of a pair.
template <move Kind, int Count, int Lanes, int Upper>
constexpr int moved_lane(int lane) {
  const int group = lane / 4 * 4;
  if (Kind == move::split) return group + lane % 2 * 2 + Upper + lane / 2 % 2 * Count;
  if (Kind == move::weave) return group + lane / 2 % 2 + 2 * Upper + lane % 2 * Count;
  return (lane & ~Lanes) + Upper * Lanes + ((lane & Lanes) != 0 ? Count : 0);
}

template <class V, class = native>
EINLOOM_INLINE void put_in_order(V& a, V& b) {
  const V least = a < b ? a : b;
  b = a < b ? b : a;
  a = least;
}

template <move Kind, int Distance, int Other, int Lanes, class V, int Registers, class = native>
EINLOOM_INLINE void take_step(V (&v)[Registers]) {
  // x86 has more shuffles of two registers for floats than for integers.
  using reals = simd::vector<std::conditional_t<sizeof(simd::lane_of<V>) == 4, float, double>, sizeof(V)>;
  constexpr int count = simd::lane_count<V>;
  EINLOOM_UNROLL
  for (int r = 0; r < Registers - Distance; ++r) {
    V &a = v[r], &b = v[r + Distance];
    if constexpr (Kind == move::merge) {
      if (r / (2 * Other) == (r + Distance) / (2 * Other) && ((r & Distance) == 0) == (Distance == Other))
        put_in_order(a, b);
    } else if ((r & Distance) != 0) {
      continue;
    } else if constexpr (Kind == move::exchange) {
      put_in_order(a, b);
    } else if constexpr (Kind == move::reverse) {
      if constexpr (Lanes != 0) b = simd::shuffle<simd::across<Lanes>>(b, b);
      if ((r ^ Other) < r) b = std::exchange(v[(r ^ Other) + Distance], b);
    } else {
      const auto x = simd::as<reals>(a), y = simd::as<reals>(b);
      a = simd::as<V>(simd::shuffle<moved_lane<Kind, count, Lanes, 0>>(x, y));
      b = simd::as<V>(simd::shuffle<moved_lane<Kind, count, Lanes, 1>>(x, y));
    }
  }
}

template <const auto& Plan, class V, int Registers, int... Step, class = native>
EINLOOM_INLINE void take_steps(V (&v)[Registers], std::integer_sequence<int, Step...>) {
  (take_step<Plan.steps[Step].kind, Plan.steps[Step].distance, Plan.steps[Step].other,
             Plan.steps[Step].lanes>(v),
   ...);
}

/// The keys fill at least half of the registers.
template <int Registers, class V, class Key, class = native>
EINLOOM_NOINLINE void sort_in_registers(Key* keys, index_t count) {
  constexpr int lanes = simd::lane_count<V>, full = Registers / 2;
  constexpr const auto& plan = network<Registers, lanes, sizeof(Key)>;
  V v[Registers], lane{};
  EINLOOM_UNROLL
  for (int k = 0; k < lanes; ++k) lane[k] = k;
  // A register that would pass the end is read further back, and what it has twice becomes the greatest key.
  EINLOOM_UNROLL
  for (int r = 0; r < Registers; ++r) {
    const index_t first = r * lanes, at = r < full ? first : smaller(first, count - lanes);
    v[r] = simd::load_bundle<V>(keys + at);
    if (r >= full) v[r] = lane < static_cast<Key>(first - at) ? V{} + std::numeric_limits<Key>::max() : v[r];
  }
  take_steps<network<Registers, lanes, sizeof(Key)>>(v, std::make_integer_sequence<int, plan.count>{});
  Key sorted[Registers * lanes];
  EINLOOM_UNROLL
  for (int r = 0; r < Registers; ++r) {
    const int first = plan.row_of[r] * lanes;
    __builtin_memcpy(sorted + first, &v[r], sizeof(V));
    __builtin_memcpy(plan.row_of[r] < full || first + lanes <= count ? keys + first : sorted + first, &v[r],
                     sizeof(V));
  }
  __builtin_memcpy(keys + count - lanes, sorted + count - lanes, sizeof(V));
}

/// Sorts at most 16 registers of keys.
template <class V, class Key, class = native>
void sort_few(Key* keys, index_t count) {
  constexpr index_t lanes = simd::lane_count<V>;
  if (count > 8 * lanes) return sort_in_registers<16, V>(keys, count);
  if (count > 4 * lanes) return sort_in_registers<8, V>(keys, count);
  if (count > 2 * lanes) return sort_in_registers<4, V>(keys, count);
  if (count >= lanes) return sort_in_registers<2, V>(keys, count);
  for (index_t end = count - 1; end > 0; --end) {
    auto greatest = simd::load_bundle<Key>(keys + end);
    for (index_t k = 0; k < end; ++k) {
      auto other = simd::load_bundle<Key>(keys + k);
      put_in_order(other, greatest);
      __builtin_memcpy(keys + k, &other, sizeof(Key));
    }
    __builtin_memcpy(keys + end, &greatest, sizeof(Key));
  }
}

}  // namespace einloom::detail::sorting
