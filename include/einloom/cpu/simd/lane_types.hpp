// Changes the type of the lanes of a bundle of registers, keeping their number and order.
#pragma once

#include <cstdint>
#include <type_traits>

#include <einloom/cpu/simd/primitives.hpp>

namespace einloom::detail::simd {

template <class X>
struct register_type {
  using type = X;
};
template <class Half>
struct register_type<twin<Half>> : register_type<Half> {};
/// The type of the lanes of a bundle.
template <class X>
using bundle_lane = lane_of<typename register_type<X>::type>;

/// `function` of each two neighbouring registers, given as a twin.
template <class Function, class X, class = native>
EINLOOM_INLINE auto each_pair(Function function, twin<X> x) {
  if constexpr (is_twin<X>) {
    return twin<decltype(each_pair(function, x.low))>{each_pair(function, x.low),
                                                      each_pair(function, x.high)};
  } else {
    return function(x);
  }
}

/// Integers as other integers: extended by their own sign, or wrapped. Masks narrow in fewer steps.
template <class To, bool IsMask = false, class X, class = native>
EINLOOM_INLINE auto resize(X x) {
  using From = bundle_lane<X>;
  if constexpr (std::is_same_v<From, To>) {
    return x;
  } else if constexpr (sizeof(From) == sizeof(To)) {
    return each([](auto v) EINLOOM_LAMBDA_INLINE { return as<vector<To>>(v); }, x);
  } else if constexpr (sizeof(From) < sizeof(To)) {
    return resize<To>(each([](auto v) EINLOOM_LAMBDA_INLINE { return widen_integers(v); }, x));
  } else {
    using narrow = vector<integer<sizeof(From) / 2>>;
    const auto halve = [](auto pair) EINLOOM_LAMBDA_INLINE {
      if constexpr (IsMask) {
        return narrow_masks<narrow>(pair.low, pair.high);
      } else {
        return every_second_lane<0>(as<narrow>(pair.low), as<narrow>(pair.high));
      }
    };
    return resize<To, IsMask>(each_pair(halve, x));
  }
}

/// Clears the low `Bits` of integer lanes, and sets the next bit if any was set. A later rounding to
/// nearest, two bits or more further up, then gives what it would have given at once.
template <int Bits, class V, class = native>
EINLOOM_INLINE V round_to_odd(V v) {
  constexpr auto low = static_cast<lane_of<V>>((std::uint64_t{1} << Bits) - 1);
  return (v | ((v & low) + low)) & ~low;
}

template <class V, class = native>
EINLOOM_INLINE vector<double> long_to_double(V v) {
  if constexpr (is_arm || width == 64) {
    return __builtin_convertvector(v, vector<double>);
  } else {
    // Each half of the bits becomes the fraction of a power of two, which is then taken away.
    constexpr std::uint64_t offset = std::is_signed_v<lane_of<V>> ? 1U << 31 : 0;
    const auto bits = as<bits_of<V>>(v);
    const auto high = as<vector<double>>((bits >> 32) ^ (0x4530000000000000U | offset));
    const auto low = as<vector<double>>((bits & 0xffffffffU) | 0x4330000000000000U);
    return (high - (0x1p84 + 0x1p52 + offset * 0x1p32)) + low;
  }
}

/// 64-bit integers as doubles that round to any narrower type as the integers would.
template <class V, class = native>
EINLOOM_INLINE vector<double> long_to_odd_double(V v) {
  constexpr std::uint64_t offset = std::is_signed_v<lane_of<V>> ? std::uint64_t{1} << 52 : 0;
  const auto is_exact = (as<bits_of<V>>(v) + offset) >> 53 == 0;
  return long_to_double(select(is_exact, v, round_to_odd<11>(v)));
}

/// Clamps reals to those that truncate into `Integer`, with 0 for NaN.
template <class Integer, class V, class = native>
EINLOOM_INLINE V clamp_into(V v) {
  using T = lane_of<V>;
  constexpr T last = past_highest_of<Integer, T> * (1 - T{0.5} / all_whole<V>);
  return at_most(at_least(keep(v == v, v), broadcast<V>(lowest_of<Integer>)), broadcast<V>(last));
}

/// Reals to integers of the same size.
template <class Integer, class V, class = native>
EINLOOM_INLINE vector<Integer> saturate(V v) {
  return __builtin_convertvector(clamp_into<Integer>(v), vector<Integer>) |
         keep(v >= past_highest_of<Integer, lane_of<V>>, broadcast<vector<Integer>>(highest_of<Integer>));
}

/// Integers, floats and doubles as one another, by the rules of the scalar `convert`.
template <class To, class X, class = native>
EINLOOM_INLINE auto convert_lanes(X x) {
  using From = bundle_lane<X>;
  constexpr bool from_integer = std::is_integral_v<From>, to_integer = std::is_integral_v<To>;
  constexpr bool from_int32 = from_integer && (sizeof(From) < 4 || std::is_same_v<From, std::int32_t>);
  if constexpr (std::is_same_v<From, To>) {
    return x;
  } else if constexpr (from_integer && to_integer) {
    return resize<To>(x);
  } else if constexpr (from_integer && sizeof(From) < 4) {
    return convert_lanes<To>(resize<std::int32_t>(x));
  } else if constexpr (from_integer && sizeof(From) == 4 && sizeof(To) == 4) {
    return each([](auto v) EINLOOM_LAMBDA_INLINE { return __builtin_convertvector(v, vector<To>); }, x);
  } else if constexpr ((from_int32 || std::is_same_v<From, float>)&&sizeof(To) == 8) {
    return convert_lanes<To>(each([](auto v) EINLOOM_LAMBDA_INLINE { return to_doubles(v); }, x));
  } else if constexpr (from_integer && sizeof(To) == 8) {
    return each([](auto v) EINLOOM_LAMBDA_INLINE { return long_to_double(v); },
                resize<integer<8, std::is_signed_v<From>>>(x));
  } else if constexpr (from_integer) {
    return convert_lanes<To>(each([](auto v) EINLOOM_LAMBDA_INLINE { return long_to_odd_double(v); }, x));
  } else if constexpr (!to_integer) {
    return each_pair([](auto pair) EINLOOM_LAMBDA_INLINE { return from_doubles<To>(pair); }, x);
  } else if constexpr (sizeof(From) == sizeof(To)) {
    return each([](auto v) EINLOOM_LAMBDA_INLINE { return saturate<To>(v); }, x);
  } else {
    const auto clamped = each([](auto v) EINLOOM_LAMBDA_INLINE { return clamp_into<To>(v); }, x);
    if constexpr (sizeof(From) == 4) {
      using ints = vector<std::int32_t>;
      return resize<To>(
          each([](auto v) EINLOOM_LAMBDA_INLINE { return __builtin_convertvector(v, ints); }, clamped));
    } else if constexpr (std::is_same_v<To, std::uint32_t>) {
      using longs = vector<std::int64_t>;
      return resize<To>(
          each([](auto v) EINLOOM_LAMBDA_INLINE { return as<longs>(trunc(v) + 0x1p52); }, clamped));
    } else {
      return resize<To>(each_pair(
          [](auto pair) EINLOOM_LAMBDA_INLINE { return from_doubles<std::int32_t>(pair); }, clamped));
    }
  }
}

/// The bits of as many 16-bit floats as a register has floats.
using halves = vector<std::uint16_t, width / 2>;

template <class V, class = native>
EINLOOM_INLINE vector<float> from_float16(V v) {
  using floats = vector<float>;
  if constexpr (converts_float16) {
    return native_from_float16(v);
  } else {
    const auto bits = to_upper_halves(v);
    const auto rest = as<vector<std::int32_t>>((bits >> 16) & 0x7fff);
    const auto normal = as<floats>(((rest << 13) + (112 << 23)) | ((rest >= 0x7c00) & 0x7f800000));
    const floats subnormal = __builtin_convertvector(rest, floats) * 0x1p-24F;
    return flip_sign(select(rest < 0x400, subnormal, normal), bits & 0x80000000U);
  }
}

template <class V, class = native>
EINLOOM_INLINE halves to_float16(V v) {
  if constexpr (converts_float16) {
    return native_to_float16(v);
  } else {
    const V size = at_most(abs(v), broadcast<V>(0x1p16));
    const auto rest = as<bits_of<V>>(size);
    const auto normal = (rest - (112U << 23) + 0xfff + ((rest >> 13) & 1)) >> 13;
    const auto subnormal = as<bits_of<V>>(size + 0.5F);  // whose last bit is worth 2^-24
    const auto result = select(v == v, select(size < 0x1p-14F, subnormal, normal), 0x7e00U);
    return upper_halves((result << 16) | sign_bits(v));
  }
}

/// The top half of each float becomes the nearest `bfloat16`. `ShortNans` have 0 in their low halves, and so
/// cannot carry. The instruction of AVX512-BF16 is no use, as it flushes subnormals to zero.
template <bool ShortNans = false, class V, class = native>
EINLOOM_INLINE V round_upper_halves(V v) {
#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  return vcvt_f32_bf16(vcvt_bf16_f32(v));
#else
  const auto bits = as<bits_of<V>>(v), nearest = bits + 0x7fff + ((bits >> 16) & 1);
  return as<V>(ShortNans ? nearest : nearest | as<bits_of<V>>(v != v));
#endif
}

template <class V, class = native>
EINLOOM_INLINE V without_lower_halves(V v) {
  return as<V>(as<bits_of<V>>(v) & 0xffff0000U);
}

/// Floats that round to either 16-bit type as the lanes of `x` would.
template <class X, class = native>
EINLOOM_INLINE auto to_odd_floats(X x) {
  using From = bundle_lane<X>;
  if constexpr (sizeof(From) < 4 || std::is_same_v<From, float>) {
    return convert_lanes<float>(x);
  } else if constexpr (sizeof(From) == 4) {
    return to_odd_floats(convert_lanes<double>(x));
  } else if constexpr (std::is_integral_v<From>) {
    return to_odd_floats(each([](auto v) EINLOOM_LAMBDA_INLINE { return long_to_odd_double(v); }, x));
  } else {
    // 13 bits after the point are enough for float16, and few enough for bfloat16's subnormals.
    const auto shorten = [](auto v) EINLOOM_LAMBDA_INLINE {
      return as<vector<double>>(round_to_odd<52 - 13>(as<vector<std::uint64_t>>(v)));
    };
    return convert_lanes<float>(each(shorten, x));
  }
}

}  // namespace einloom::detail::simd
