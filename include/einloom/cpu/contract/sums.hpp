// What all the kernels of contractions do with their sums, which are packs of real, complex or unsigned
// numbers.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include <einloom/cpu/contract/seam.hpp>
#include <einloom/cpu/fetcher.hpp>
#include <einloom/cpu/simd/simd.hpp>

namespace einloom::detail::contracting {

/// One register of `T`, or two if it is complex.
template <class T, class Target>
using sum_pack = pack<T, register_bytes<Target> / size_of(real_dtype(dtype_of<T>)), Target>;

/// How many such packs the registers hold.
template <class Value>
inline constexpr int packs_in_registers = (simd::is_arm || simd::width == 64 ? 32 : 16) /
                                          (complex_float<typename Value::value_type> ? 2 : 1);

/// Under a sanitizer, unrolled kernels take minutes to compile.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
constexpr bool unrolls = false;
#elif defined(__has_feature)
constexpr bool unrolls = !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer);
#else
constexpr bool unrolls = true;
#endif

/// `f(0)` to `f(Count - 1)`, unrolled whatever the compiler.
template <int Count, class F>
EINLOOM_INLINE void repeat(F f) {
  static_assert(Count <= 9);
  if constexpr (unrolls) {
    f(0);
    if constexpr (Count > 1) f(1);
    if constexpr (Count > 2) f(2);
    if constexpr (Count > 3) f(3);
    if constexpr (Count > 4) f(4);
    if constexpr (Count > 5) f(5);
    if constexpr (Count > 6) f(6);
    if constexpr (Count > 7) f(7);
    if constexpr (Count > 8) f(8);
  } else {
    // Hiding the count keeps the loop a loop.
    int count = Count;
    asm("" : "+r"(count));
    for (int k = 0; k < count; ++k) f(k);
  }
}

template <class Part, class Value>
EINLOOM_INLINE Value add_real_times(Part a, Value b, Value c) {
  return {{simd::accumulate<false>(c.real.data, a, b.real.data)},
          {simd::accumulate<false>(c.imag.data, a, b.imag.data)}};
}

template <class Part, class Value>
EINLOOM_INLINE Value add_imaginary_times(Part a, Value b, Value c) {
  return {{simd::accumulate<true>(c.real.data, a, b.imag.data)},
          {simd::accumulate<false>(c.imag.data, a, b.real.data)}};
}

template <class Value>
EINLOOM_INLINE Value multiply_add(Value a, Value b, Value c) {
  if constexpr (complex_float<typename Value::value_type>) {
    return add_imaginary_times(a.imag.data, b, add_real_times(a.real.data, b, c));
  } else if constexpr (std::is_integral_v<typename Value::value_type>) {
    return {a.data * b.data + c.data};
  } else {
    return {simd::accumulate<false>(c.data, a.data, b.data)};
  }
}

template <class Value>
EINLOOM_INLINE Value plus(Value a, Value b) {
  if constexpr (complex_float<typename Value::value_type>) {
    return {{a.real.data + b.real.data}, {a.imag.data + b.imag.data}};
  } else {
    return {a.data + b.data};
  }
}

/// The sum of the lanes.
template <class Value, int Distance = Value::lanes / 2>
EINLOOM_INLINE auto total(Value x) {
  if constexpr (Distance == 0) {
    return first_lane(x);
  } else {
    return total<Value, Distance / 2>(plus(x, butterfly<Distance>(x)));
  }
}

/// Masks are loaded from here, as constants would take up registers.
template <class Lane>
inline constexpr Lane lane_window[48] = {0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
                                         -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

/// The lanes that count, of a vector that is `repeated` so.
template <class Value>
EINLOOM_INLINE auto fresh_lanes(int repeated) {
  using mask = pack<bool, Value::lanes, typename Value::target>;
  const int first = (repeated < 0 ? 32 - Value::lanes : 16) - repeated;
  return mask{simd::load_bundle<decltype(mask::data)>(lane_window<typename mask::lane_type> + first)};
}

template <class Value, class Mask>
EINLOOM_INLINE void add_to(typename Value::value_type* to, Value sum, Mask fresh) {
  const Value before = load<Value>(to);
  store(to, simd::choose(fresh, plus(before, sum), before));
}

/// Multiplies the single elements at `left_at(r)` by the vectors `right_at(c)`. Whichever side has fewer
/// is held in registers.
template <int Rows, int Width, class Value, class Left, class Right>
EINLOOM_INLINE void add_term(Value (&sums)[Rows][Width], Left left_at, Right right_at) {
  if constexpr (Rows < Width) {
    Value x[Rows];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { x[r] = splat<Value>(*left_at(r)); });
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      const Value y = right_at(c);
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x[r], y, sums[r][c]); });
    });
  } else {
    Value y[Width];
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { y[c] = right_at(c); });
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      if constexpr (complex_float<typename Value::value_type>) {
        // As `multiply_add`, but with one part of the left at a time, which is all that the registers hold.
        using part = decltype(Value::real);
        const auto* const x = reinterpret_cast<const typename part::value_type*>(left_at(r));
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
          sums[r][c] = add_real_times(splat<part>(x[0]).data, y[c], sums[r][c]);
        });
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
          sums[r][c] = add_imaginary_times(splat<part>(x[1]).data, y[c], sums[r][c]);
        });
      } else {
        const Value x = splat<Value>(*left_at(r));
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x, y[c], sums[r][c]); });
      }
    });
  }
}

/// A vector of the right, which may be stored in a narrower type.
template <class Value, class Stored>
EINLOOM_INLINE Value load_widened(const Stored* from) {
  return convert<typename Value::value_type>(load<pack<Stored, Value::lanes, typename Value::target>>(from));
}

template <class T>
EINLOOM_INLINE T* start(const tile_block& work, int side, index_t item) {
  return reinterpret_cast<T*>(work.sides[side].data) + work.sides[side].along[items][item];
}

/// Fetches, for each side, an item that lies a few kilobytes on.
EINLOOM_NOINLINE inline void fetch_later_item(const tile_block& work, index_t item, index_t size) {
  for (const tabled& side : work.sides) {
    const index_t bytes = (side.along[items][1] - side.along[items][0]) * size;
    const auto start = reinterpret_cast<std::uintptr_t>(side.data + side.along[items][item] * size) + 4096;
    for (index_t at = 0; at < bytes; at += 64) fetch(start + static_cast<std::uintptr_t>(at));
  }
}

}  // namespace einloom::detail::contracting
