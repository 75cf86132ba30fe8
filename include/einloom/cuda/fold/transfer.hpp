// Moves one operand of a batch between memory and registers. The way is chosen once for the batch, and
// nothing uses a load before the last is issued, so that all are in flight together.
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

/// A bit for each lane of a batch that has a point.
template <int N, int Strands>
struct batch_lanes {
  static_assert(N * Strands <= 32 && N < 32);
  static constexpr unsigned one_strand = (1U << N) - 1, firsts = ~0U / one_strand;

  unsigned bits = 0;
  int strands_used = 0;  ///< by any thread

  batch_lanes() = default;
  /// `full` strands have `count` lanes each, and the one after them has `last`.
  EINLOOM_DEVICE batch_lanes(int full, int count, int last, int used)
      : bits((((1U << count) - 1) * firsts & ((1U << full * N) - 1)) | ((1U << last) - 1) << full * N),
        strands_used(used) {}

  EINLOOM_DEVICE bool has(int strand, int lane = 0) const { return (bits & 1U << (strand * N + lane)) != 0; }
  EINLOOM_DEVICE int count(int strand) const { return __popc(bits >> strand * N & one_strand); }
  EINLOOM_DEVICE bool is_used(int strand) const { return strand == 0 || strand < strands_used; }
  EINLOOM_DEVICE int last_strand() const { return Strands == 1 ? 0 : larger(__popc(bits & firsts), 1) - 1; }
  /// Whether each strand has all its lanes, or none.
  EINLOOM_DEVICE bool are_whole() const { return ((bits >> (N - 1) ^ bits) & firsts) == 0; }
};

/// The run of elements that a warp's rows fill, and its place in shared memory. Both start aligned.
template <class Index>
struct staging {
  bool chosen = false;
  std::byte* tile = nullptr;
  Index start = 0;
  int count = 0;
};

template <class T, class Index, int N, int Strands>
struct batch_place {
  using element = register_type<T>;
  using packed = packed_lanes<T, N>;
  static constexpr int unit = int{unit_bytes<T, N> / sizeof(T)}, run_unit = 16 / int{sizeof(T)};

  element* data;
  Index position, step, advance;  ///< of the first lane, between lanes, and between strands
  batch_lanes<N, Strands> present;

  EINLOOM_DEVICE bool has_vectors() const {
    const bool whole = present.are_whole(), aligned = is_aligned<T, N>(data + position);
    return (N > 1) & (step == 1) & (advance % unit == 0) & whole & aligned;
  }

  EINLOOM_DEVICE void load_vectors(packed* to) const {
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) to[v] = load_vector(v);
  }

  /// For an operand that comes from the cache, and so need not be loaded ahead.
  EINLOOM_DEVICE lanes<T, N> load_strand(int v) const {
    if (has_vectors()) return with_bytes_of<lanes<T, N>>(load_vector(v));
    lanes<T, N> value{};
    if (step == 0) return present.has(v) ? splat<N, T>(load(data + at(position, v, 0))) : value;
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < N; ++l) {
      if (present.has(v, l)) value.at[l] = load(data + at(position, v, l));
    }
    return value;
  }

  EINLOOM_DEVICE void store_vectors(const packed* from) const {
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      if (present.has(v)) store_lanes(data + at(position, v, 0), from[v]);
    }
  }

  EINLOOM_DEVICE void load_elements(packed* to, const staging<Index>& staged) const {
    if (staged.chosen) stage_in(staged);
    const element* const source = memory(staged);
    lanes<T, N> values[std::size_t{Strands}]{};
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      if (!present.is_used(v)) break;
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) {
        if (present.has(v, l)) values[v].at[l] = load(source + at(position - staged.start, v, l));
      }
    }
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) to[v] = with_bytes_of<packed>(values[v]);
  }

  EINLOOM_DEVICE void store_elements(const packed* from, const staging<Index>& staged) const {
    if (staged.chosen) __syncwarp();
    element* const target = memory(staged);
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      if (!present.is_used(v)) break;
      const auto value = with_bytes_of<lanes<T, N>>(from[v]);
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < N; ++l) {
        if (present.has(v, l)) store(target + at(position - staged.start, v, l), value.at[l]);
      }
    }
    if (staged.chosen) stage_out(staged);
  }

 private:
  EINLOOM_DEVICE Index at(Index first, int strand, int lane) const {
    return add_product<Index>(add_product<Index>(first, strand, advance), lane, step);
  }

  EINLOOM_DEVICE packed load_vector(int v) const {
    using part = typename packed::value_type;
    if (!present.has(v)) return {};
    return load_lanes<part, int{sizeof(packed) / sizeof(part)}>(data + at(position, v, 0));
  }

  EINLOOM_DEVICE element* memory(const staging<Index>& staged) const {
    return staged.chosen ? reinterpret_cast<element*>(staged.tile) : data;
  }

  EINLOOM_DEVICE void stage_in(const staging<Index>& staged) const {
    __syncwarp();
    EINLOOM_DEVICE_LOOP
    for (int k = warp_lane() * run_unit; k < staged.count; k += warp_size * run_unit) {
      copy_part(reinterpret_cast<element*>(staged.tile) + k, data + (staged.start + k),
                smaller(staged.count - k, int{run_unit}) * int{sizeof(T)});
    }
    commit_copies();
    wait_for_copies<0>();
    __syncwarp();
  }

  EINLOOM_DEVICE void stage_out(const staging<Index>& staged) const {
    const auto* const tile = reinterpret_cast<const element*>(staged.tile);
    const int whole = staged.count & -run_unit, odd = whole + warp_lane();
    __syncwarp();
    EINLOOM_DEVICE_LOOP
    for (int k = warp_lane() * run_unit; k < whole; k += warp_size * run_unit)
      store_lanes(data + (staged.start + k), load_lanes<std::uint32_t, 4>(tile + k));
    if (odd < staged.count) store(data + (staged.start + odd), load(tile + odd));
  }
};

}  // namespace einloom::detail::gpu

#endif
