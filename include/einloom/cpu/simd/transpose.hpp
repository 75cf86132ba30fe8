// Transposes one small square of elements in registers.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail {

/// The rows, and columns, that `transpose_block` takes of elements of `Size` bytes.
template <std::size_t Size, class Target>
inline constexpr int transpose_side = Size > 8   ? 1
                                      : Size < 4 ? 16 / int{Size}
                                                 : register_bytes<Target> / int{Size};

namespace simd {

/// Interleaves two registers within each group of `Group` lanes, taking half `Upper` of each group.
template <int Count, int Group, int Upper>
constexpr int alternating_within(int lane) {
  return lane / Group * Group + Upper * Group / 2 + lane % Group / 2 + lane % 2 * Count;
}

/// Undoes that: the even or the odd lanes of each group of the first register, and then of the second.
template <int Count, int Group, int Odd>
constexpr int every_second_within(int lane) {
  return lane / Group * Group + lane % (Group / 2) * 2 + Odd + lane % Group / (Group / 2) * Count;
}

/// The even or the odd groups of `Group` lanes of two registers.
template <int Group, int Odd>
constexpr int every_second_group(int lane) {
  return (lane / Group * 2 + Odd) * Group + lane % Group;
}

/// Rounds first stay within 16 bytes, where shuffles are cheapest, and then move whole groups of 16 bytes.
/// Row `k` of the result goes to `place(k)`.
template <int Done, class V, class Place, int... Row, class = native>
EINLOOM_INLINE void transpose_rows(const V* rows, Place place, std::integer_sequence<int, Row...> numbers) {
  constexpr int side = lane_count<V>, group = 16 / sizeof(lane_of<V>);
  if constexpr (Done == side) {
    (store_bundle<false>(place(Row), rows[Row]), ...);
  } else if constexpr (Done < group) {
    const V next[] = {shuffle<alternating_within<side, group, Row % 2>>(
        rows[Row / group * group + Row % group / 2],
        rows[Row / group * group + Row % group / 2 + group / 2])...};
    transpose_rows<Done * 2>(next, place, numbers);
  } else {
    const V next[] = {shuffle<every_second_group<group, Row / (side / 2)>>(
        rows[Row % (side / 2) / group * 2 * group + Row % group],
        rows[Row % (side / 2) / group * 2 * group + Row % group + group])...};
    transpose_rows<Done * 2>(next, place, numbers);
  }
}

template <class V, int... Row, class = native>
EINLOOM_INLINE void transpose_square(const std::byte* from, index_t from_row_bytes, std::byte* to,
                                     index_t to_row_bytes, std::integer_sequence<int, Row...> numbers) {
  const V rows[] = {load_bundle<V>(from + Row * from_row_bytes)...};
  transpose_rows<1>(
      rows, [=](int row) EINLOOM_LAMBDA_INLINE { return to + row * to_row_bytes; }, numbers);
}

}  // namespace simd

/// Rows are contiguous, at any alignment. The whole square is read before any of it is written.
template <std::size_t Size, class Target>
EINLOOM_INLINE void transpose_block(const std::byte* from, [[maybe_unused]] index_t from_row_bytes,
                                    std::byte* to, [[maybe_unused]] index_t to_row_bytes) {
  constexpr int side = transpose_side<Size, Target>;
  if constexpr (side == 1) {
    __builtin_memmove(to, from, Size);
  } else {
    using row = simd::vector<simd::integer<Size>, side* int{Size}>;
    simd::transpose_square<row>(from, from_row_bytes, to, to_row_bytes,
                                std::make_integer_sequence<int, side>{});
  }
}

}  // namespace einloom::detail
