// Moves one operand of a batch between memory and registers. The way is chosen once for the batch, so that no
// branch lies between its loads, and all are in flight together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/cuda/fold/team.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// Narrow elements stay several to a register until they are used. Unpacking them would wait for their load.
template <class T, int N>
using packed_lanes =
    std::conditional_t<(sizeof(T) < 4 && sizeof(lanes<T, N>) >= 4), words_of<lanes<T, N>>, lanes<T, N>>;

/// The run of elements that a warp's rows fill, and its place in shared memory. Both ends start aligned.
template <class Index>
struct staging {
  std::byte* tile = nullptr;  ///< null if there is none
  Index start = 0;
  int count = 0;
};

template <class T, class Index, int N, int Strands>
struct batch_place {
  using element = register_type<T>;
  using packed = packed_lanes<T, N>;
  static constexpr int unit = int{unit_bytes<T, N> / sizeof(T)}, run_unit = 16 / int{sizeof(T)};

  element* data;
  Index step;  ///< between lanes
  Index positions[std::size_t{Strands}];
  int counts[std::size_t{Strands}];

  /// Whether each strand is an aligned vector, or has no lanes.
  EINLOOM_DEVICE bool has_vectors() const {
    const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(data) / sizeof(T));
    unsigned misplaced = 0, partial = 0;
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      misplaced |= static_cast<unsigned>(positions[v]) + skew;
      partial |= static_cast<unsigned>(counts[v]);
    }
    return N > 1 && step == 1 && misplaced % unit == 0 && partial % N == 0 &&
           reinterpret_cast<std::uintptr_t>(data) % sizeof(T) == 0;
  }

  EINLOOM_DEVICE void load_vectors(packed* to) const {
    using part = typename packed::value_type;
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      to[v] = {};
      if (counts[v] != 0) to[v] = load_lanes<part, int{sizeof(packed) / sizeof(part)}>(data + positions[v]);
    }
  }

  EINLOOM_DEVICE void store_vectors(const packed* from) const {
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      if (counts[v] != 0) store_lanes(data + positions[v], from[v]);
    }
  }

  EINLOOM_DEVICE void load_elements(packed* to, const staging<Index>& staged) const {
    if (staged.tile != nullptr) stage_in(staged);
    const element* const source = staged.tile != nullptr ? reinterpret_cast<element*>(staged.tile) : data;
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      lanes<T, N> value{};
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) {
        if (l < counts[v])
          value.at[l] = load(source + add_product<Index>(positions[v] - staged.start, l, step));
      }
      to[v] = with_bytes_of<packed>(value);
    }
  }

  EINLOOM_DEVICE void store_elements(const packed* from, const staging<Index>& staged) const {
    if (staged.tile != nullptr) __syncwarp();
    element* const target = staged.tile != nullptr ? reinterpret_cast<element*>(staged.tile) : data;
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      const auto value = with_bytes_of<lanes<T, N>>(from[v]);
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) {
        if (l < counts[v])
          store(target + add_product<Index>(positions[v] - staged.start, l, step), value.at[l]);
      }
    }
    if (staged.tile != nullptr) stage_out(staged);
  }

 private:
  static EINLOOM_DEVICE int lane() { return team_seat::thread() % warp_size; }

  EINLOOM_DEVICE void stage_in(const staging<Index>& staged) const {
    __syncwarp();
    EINLOOM_DEVICE_LOOP
    for (int at = lane() * run_unit; at < staged.count; at += warp_size * run_unit) {
      copy_async(reinterpret_cast<element*>(staged.tile) + at, data + (staged.start + at),
                 smaller(staged.count - at, int{run_unit}) * int{sizeof(T)});
    }
    commit_copies();
    wait_for_copies<0>();
    __syncwarp();
  }

  EINLOOM_DEVICE void stage_out(const staging<Index>& staged) const {
    const auto* const tile = reinterpret_cast<const element*>(staged.tile);
    const int whole = staged.count / run_unit * run_unit;
    __syncwarp();
    EINLOOM_DEVICE_LOOP
    for (int at = lane() * run_unit; at < whole; at += warp_size * run_unit)
      store_lanes(data + (staged.start + at), load_lanes<std::uint32_t, 4>(tile + at));
    if (whole + lane() < staged.count)
      store(data + (staged.start + whole + lane()), load(tile + whole + lane()));
  }
};

}  // namespace einloom::detail::gpu

#endif
