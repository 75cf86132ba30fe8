// The primitives that primitives.hpp lists, for AArch64.
#pragma once

#include <einloom/cpu/simd/vector.hpp>
#include <einloom/graph/op.hpp>

#if defined(__aarch64__)

namespace einloom::detail::simd {

template <class V, class = native>
EINLOOM_INLINE twin<wider<V>> widen_integers(V v) {
  V extension{};
  if constexpr (std::is_signed_v<lane_of<V>>) extension = as<V>(v < 0);
  const twin<V> both = interleave(v, extension);
  return {as<wider<V>>(both.low), as<wider<V>>(both.high)};
}

template <class V, class = native>
EINLOOM_INLINE twin<vector<double>> to_doubles(V v) {
  if constexpr (of_floats<V>) {
    return {vcvt_f64_f32(vget_low_f32(v)), vcvt_high_f64_f32(v)};
  } else {
    return {vcvtq_f64_s64(vmovl_s32(vget_low_s32(v))), vcvtq_f64_s64(vmovl_high_s32(v))};
  }
}

template <class T, class = native>
EINLOOM_INLINE vector<T> from_doubles(twin<vector<double>> v) {
  if constexpr (std::is_same_v<T, float>) {
    return vcvt_high_f32_f64(vcvt_f32_f64(v.low), v.high);
  } else {
    return vmovn_high_s64(vmovn_s64(vcvtq_s64_f64(v.low)), vcvtq_s64_f64(v.high));
  }
}

template <class Narrow, class V, class = native>
EINLOOM_INLINE Narrow narrow_masks(V low, V high) {
  return every_second_lane<0>(as<Narrow>(low), as<Narrow>(high));
}

template <class = native>
EINLOOM_INLINE vector<std::uint32_t> to_upper_halves(vector<std::uint16_t, 8> v) {
  return vshll_n_u16(v, 16);
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 8> upper_halves(vector<std::uint32_t> v) {
  return vshrn_n_u32(v, 16);
}

constexpr bool converts_float16 = true;

template <class = native>
EINLOOM_INLINE vector<float> native_from_float16(vector<std::uint16_t, 8> v) {
  return vcvt_f32_f16(vreinterpret_f16_u16(v));
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 8> native_to_float16(vector<float> v) {
  return vreinterpret_u16_f16(vcvt_f16_f32(v));
}

template <class V, class = native>
EINLOOM_INLINE V at_least(V v, V bound) {
  return as<V>(xsimd::max(to_batch(v), to_batch(bound)).data);
}

template <class V, class = native>
EINLOOM_INLINE V at_most(V v, V bound) {
  return as<V>(xsimd::min(to_batch(v), to_batch(bound)).data);
}

// xsimd 13.2 only estimates the root of a float here, and its rounding loses the sign of -0.
template <op Op, class = native>
EINLOOM_INLINE vector<float> native_form(vector<float> v) {
  if constexpr (Op == op::sqrt) return vsqrtq_f32(v);
  if constexpr (Op == op::rint) return vrndnq_f32(v);
  if constexpr (Op == op::floor) return vrndmq_f32(v);
  if constexpr (Op == op::ceil) return vrndpq_f32(v);
  if constexpr (Op == op::trunc) return vrndq_f32(v);
}

template <op Op, class = native>
EINLOOM_INLINE vector<double> native_form(vector<double> v) {
  if constexpr (Op == op::sqrt) return vsqrtq_f64(v);
  if constexpr (Op == op::rint) return vrndnq_f64(v);
  if constexpr (Op == op::floor) return vrndmq_f64(v);
  if constexpr (Op == op::ceil) return vrndpq_f64(v);
  if constexpr (Op == op::trunc) return vrndq_f64(v);
}

template <class Mask, class = native>
EINLOOM_INLINE bool any(Mask mask) {
  return vmaxvq_u32(as<uint32x4_t>(mask)) != 0;
}

template <class V, class = native>
EINLOOM_INLINE void stream(void* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

}  // namespace einloom::detail::simd

#endif
