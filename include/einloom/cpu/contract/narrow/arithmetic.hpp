// The three ways to multiply by a right of bytes, which arrives in *quads*: 32-bit lanes of four terms each.
//
// A quad is widened into `parts` words. Each meets one word of the left, which is the same in all lanes.
// Bytes are first *flipped* into the type that the arithmetic takes, and their zero points move with them.
#pragma once

#include <cstdint>

#include <einloom/cpu/contract/narrow/factors.hpp>
#include <einloom/cpu/contract/narrow/few_rows.hpp>
#include <einloom/cpu/simd/integer_dots.hpp>

namespace einloom::detail::contracting {

/// Four terms a step. Zero points are taken out afterwards, by the sums of rows and columns.
template <class Target>
struct quad_arithmetic {
  using sum = std::uint32_t;
  static constexpr int parts = 1;
  static constexpr bool signed_sides[2] = {simd::byte_dot<Target>::signed_left, true};

  template <int Part>
  static EINLOOM_INLINE simd::words widen(simd::words quads, simd::words) {
    return quads;
  }
  static EINLOOM_INLINE simd::words add(simd::words total, simd::words a, simd::words b) {
    return simd::byte_dot<Target>::add(total, a, b);
  }
};

/// Two terms a step, as int16: the even bytes of a quad, and then the odd ones.
template <class Target>
struct pair_arithmetic {
  using sum = std::uint32_t;
  static constexpr int parts = 2;
  static constexpr bool signed_sides[2] = {false, false};

  template <int Part, class Words>
  static EINLOOM_INLINE Words pairs_of(Words quads, Words zero_points) {
    using shorts = simd::vector<std::uint16_t, sizeof(Words)>;
    const auto both = simd::as<shorts>(quads);
    return simd::as<Words>((Part == 0 ? both & 255 : both >> 8) -
                           simd::as<shorts>(zero_points | zero_points << 16));
  }
  template <int Part>
  static EINLOOM_INLINE simd::words widen(simd::words quads, simd::words zero_points) {
    return simd::arranged_pairs(pairs_of<Part>(quads, zero_points));
  }
  static EINLOOM_INLINE simd::words add(simd::words total, simd::words a, simd::words b) {
    return simd::add_pairs(total, a, b);
  }
  /// The same for two vectors. With both products first, the sums are less often in their way.
  template <class Words>
  static EINLOOM_INLINE void add_both(Words& total, Words& next, Words a, Words b, Words c) {
    const Words first = simd::settled(simd::multiply_pairs(a, b)),
                second = simd::settled(simd::multiply_pairs(a, c));
    total = simd::add_in_place(total, first);
    next = simd::add_in_place(next, second);
  }
};

/// One term a step, for a left of floats.
template <class Byte, bool Centred, class Target>
struct float_arithmetic {
  using few_rows = few_rows_kernels<Byte, Centred, Target>;
  using sum = float;
  static constexpr int parts = 4;
  static constexpr bool signed_sides[2] = {false, false};

  template <int Part>
  static EINLOOM_INLINE simd::words widen(simd::words quads, simd::words zero_points) {
    const auto whole = simd::as<simd::vector<std::int32_t>>((quads >> 8 * Part & 255) - zero_points);
    return simd::as<simd::words>(__builtin_convertvector(whole, simd::vector<float>));
  }
  static EINLOOM_INLINE simd::vector<float> add(simd::vector<float> total, simd::words a, simd::words b) {
    return simd::accumulate<false>(total, simd::as<simd::vector<float>>(a), simd::as<simd::vector<float>>(b));
  }
};

template <class Code, class Target>
constexpr auto choose_arithmetic() {
  constexpr narrow_form form = narrow_form_of<Code>;
  constexpr factor_form bytes = form.factors[is_byte(form.factors[0].type) ? 0 : 1];
  if constexpr (form.sums == dtype::f32) {
    return float_arithmetic < type_of<bytes.type>, bytes.zero_read == none && bytes.zero_uniform == none,
           Target > {};
  } else if constexpr (simd::byte_dot<Target>::exists) {
    return quad_arithmetic<Target>{};
  } else {
    return pair_arithmetic<Target>{};
  }
}

}  // namespace einloom::detail::contracting
