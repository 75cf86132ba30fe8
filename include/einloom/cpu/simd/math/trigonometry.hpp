// The circular functions and their inverses, for one register.
#pragma once

#include <cmath>

#include <einloom/cpu/simd/math/tools.hpp>

namespace einloom::detail::simd {

inline constexpr double pi = 3.141592653589793238463;

template <class V>
struct rotation {
  V cosine, sine;
};

/// x = n pi / 2 + r, with n in the low bits of `quadrant`.
template <class V>
struct angle_parts {
  bits_of<V> quadrant;
  V r;
};

/// True where `split_angle` runs out of digits of pi.
template <class V, class = native>
EINLOOM_INLINE auto is_huge_angle(V x) {
  return abs(x) > constant<V>(0x1p17F, has_fma ? 0x1p40 : 0x1p20);
}

/// Every part of pi / 2 is positive, which keeps the sign of -0.
template <class V, class = native>
EINLOOM_INLINE angle_parts<V> split_angle(V x) {
  const V shifted = fma(x, 2 / pi, rounder<V>), n = shifted - rounder<V>;
  if constexpr (has_fma) {
    x = fma(n, -constant<V>(0x1.921fb4p0F, 0x1.921fb54442d18p0), x);
    x = fma(n, -constant<V>(0x1.4442dp-24F, 0x1.1a62633145c06p-54), x);
    x = fma(n, -constant<V>(0x1.846988p-48F, 0x1.c1cd129024e08p-107), x);
  } else if constexpr (of_floats<V>) {
    const auto reduce = [](auto wide, auto turns) EINLOOM_LAMBDA_INLINE {
      return fma(turns, -0x1.0b4611a626331p-34, fma(turns, -0x1.921fb544p0, wide));
    };
    x = from_doubles<float>(each(reduce, to_doubles(x), to_doubles(n)));
  } else {
    x = fma(n, -0x1.0b4611a6p-34, fma(n, -0x1.921fb544p0, x));
    x = fma(n, -0x1.b839a252049c1p-104, fma(n, -0x1.3198a2ep-69, x));
  }
  return {as<bits_of<V>>(shifted), x};
}

template <class V, class = native>
EINLOOM_INLINE rotation<V> moderate_cis(V x) {
  constexpr int top = 8 * sizeof(lane_of<V>) - 1;
  const auto parts = split_angle(x);
  const V z = parts.r * parts.r;
  const V sine = parts.r * fma(z, polynomial<table<V>::sin>(z), 1);
  const V cosine = fma(z, polynomial<table<V>::cos>(z), 1);
  const bits_of<V> odd = parts.quadrant << top, opposite = sign_bits(as<V>(parts.quadrant << (top - 1)));
  return {flip_sign(select(odd, sine, cosine), opposite ^ odd),
          flip_sign(select(odd, cosine, sine), opposite)};
}

/// `result`, but for the lanes where the angle is huge, which go to the C library.
template <class V, class Function, class = native>
[[gnu::cold]] EINLOOM_NOINLINE V with_huge_angles(V result, V x, Function function) {
  const auto is_huge = is_huge_angle(x);
  for (int lane = 0; lane < lane_count<V>; ++lane) {
    if (is_huge[lane] != 0) result[lane] = function(x[lane]);
  }
  return result;
}

/// A whole second evaluation for a register with a huge angle, so that the usual one saves no registers.
template <bool Sine, class V, class = native>
[[gnu::cold]] EINLOOM_NOINLINE V huge_cis(V x) {
  const auto both = moderate_cis(x);
  return with_huge_angles(Sine ? both.sine : both.cosine, x,
                          [](auto angle) { return Sine ? std::sin(angle) : std::cos(angle); });
}

template <class V, class = native>
inline V sin(V x) {
  return any(is_huge_angle(x)) ? huge_cis<true>(x) : moderate_cis(x).sine;
}

template <class V, class = native>
inline V cos(V x) {
  return any(is_huge_angle(x)) ? huge_cis<false>(x) : moderate_cis(x).cosine;
}

template <class V, class = native>
inline rotation<V> cis(V x) {
  if (any(is_huge_angle(x))) return {huge_cis<false>(x), huge_cis<true>(x)};
  return moderate_cis(x);
}

template <class V, class = native>
inline V tan(V x) {
  const auto parts = split_angle(x);
  const V r = parts.r, z = r * r;
  const V tangent = fma(r, z * polynomial<table<V>::tan_p>(z) / polynomial<table<V>::tan_q>(z), r);
  const V result = select(parts.quadrant << (8 * sizeof(lane_of<V>) - 1), -1 / tangent, tangent);
  if (any(is_huge_angle(x))) return with_huge_angles(result, x, [](auto angle) { return std::tan(angle); });
  return result;
}

/// asin(size) up to 1/2. Beyond that, asin(sqrt((1 - size) / 2)), which is half of acos(size).
template <class V, class = native>
EINLOOM_INLINE V folded_asin(V size) {
  const auto is_large = size > 0.5F;
  const V z = select(is_large, fma(size, -0.5, 0.5), size * size), root = select(is_large, sqrt(z), size);
  return fma(root, z * polynomial<table<V>::asin>(z), root);
}

template <class V, class = native>
inline V asin(V x) {
  const V size = abs(x), angle = folded_asin(size);
  return flip_sign(select(size > 0.5F, fma(angle, -2, pi / 2), angle), sign_bits(x));
}

template <class V, class = native>
inline V acos(V x) {
  const V size = abs(x), angle = flip_sign(folded_asin(size), sign_bits(x));
  return select(size > 0.5F, fma(angle, 2, keep(x < 0, broadcast<V>(pi))), broadcast<V>(pi / 2) - angle);
}

/// The angle of a slope from 0 to 1, or of its inverse where `is_steep`.
template <class V, class Mask, class = native>
EINLOOM_INLINE V folded_atan(V slope, Mask is_steep) {
  const V z = slope * slope;
  const V angle = fma(slope, z * polynomial<table<V>::atan_p>(z) / polynomial<table<V>::atan_q>(z), slope);
  return select(is_steep, broadcast<V>(pi / 2) - angle, angle);
}

template <class V, class = native>
inline V atan(V x) {
  const V size = abs(x);
  return flip_sign(folded_atan(select(size > 1, 1 / size, size), size > 1), sign_bits(x));
}

template <class V, class = native>
inline V atan2(V y, V x) {
  const V rise = abs(y), run = abs(x);
  const auto is_steep = rise > run;
  const V slope = select(is_steep, run, rise) / select(is_steep, rise, run);
  const V angle = folded_atan(select(rise == run, keep(rise != 0, broadcast<V>(1)), slope), is_steep);
  return flip_sign(select(x, broadcast<V>(pi) - angle, angle), sign_bits(y));
}

}  // namespace einloom::detail::simd
