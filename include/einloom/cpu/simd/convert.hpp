// Converts a pack between any two element types, with the results of the scalar `convert`.
#pragma once

#include <type_traits>

#include <einloom/cpu/simd/lane_types.hpp>
#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail {
namespace simd {

/// A bundle of masks as the one mask of a bool pack.
template <int Lanes, class Target, class X>
EINLOOM_INLINE pack<bool, Lanes, Target> to_bools(X masks) {
  return {resize<typename pack<bool, Lanes, Target>::lane_type, true>(masks)};
}

}  // namespace simd

template <class To, class From, int Lanes, class Target>
EINLOOM_INLINE pack<To, Lanes, Target> convert(pack<From, Lanes, Target> value) {
  using result = pack<To, Lanes, Target>;
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (complex_float<From> && complex_float<To>) {
    return {convert<typename To::value_type>(value.real), convert<typename To::value_type>(value.imag)};
  } else if constexpr (complex_float<From> && std::is_same_v<To, bool>) {
    return {convert<bool>(value.real).data | convert<bool>(value.imag).data};
  } else if constexpr (complex_float<From>) {
    return convert<To>(value.real);
  } else if constexpr (complex_float<To>) {
    return {convert<typename To::value_type>(value), splat<decltype(result::imag)>(0)};
  } else if constexpr (std::is_same_v<From, bfloat16>) {
    return convert<To>(pack<float, Lanes, Target>{value.data});
  } else if constexpr (std::is_same_v<From, float16>) {
    const auto widen = [](auto v) EINLOOM_LAMBDA_INLINE { return simd::from_float16(v); };
    return convert<To>(pack<float, Lanes, Target>{simd::each(widen, value.data)});
  } else if constexpr (half_float<To> && std::is_same_v<From, bool>) {
    return convert<To>(convert<float>(value));
  } else if constexpr (std::is_same_v<To, bfloat16>) {
    const auto round = [](auto v) EINLOOM_LAMBDA_INLINE {
      return simd::without_lower_halves(simd::round_upper_halves(v));
    };
    return {simd::each(round, simd::to_odd_floats(value.data))};
  } else if constexpr (std::is_same_v<To, float16>) {
    const auto narrow = [](auto v) EINLOOM_LAMBDA_INLINE { return simd::to_float16(v); };
    return {simd::each(narrow, simd::to_odd_floats(value.data))};
  } else if constexpr (std::is_same_v<To, bool>) {
    const auto test = [](auto v)
                          EINLOOM_LAMBDA_INLINE { return simd::as<simd::mask_of<decltype(v)>>(v != 0); };
    return simd::to_bools<Lanes, Target>(simd::each(test, value.data));
  } else if constexpr (std::is_same_v<From, bool>) {
    const auto as_number = [](auto mask) EINLOOM_LAMBDA_INLINE {
      return simd::keep(mask, simd::broadcast<simd::vector<typename result::lane_type>>(1));
    };
    return {simd::each(as_number, simd::resize<simd::integer<sizeof(To)>>(value.data))};
  } else {
    return {simd::convert_lanes<typename result::lane_type>(value.data)};
  }
}

}  // namespace einloom::detail
