// Element types as values, and the way between those values and C++ types.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include <einloom/core/half.hpp>

namespace einloom::detail {

/// Digits count bits.
enum class dtype : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128
};
inline constexpr int dtype_count = 15;

/// A value may be stored, without a cast, in any type of its own kind or a later one.
enum class kind : std::uint8_t { boolean, integer, real, complex };

struct dtype_row {
  const char* name;
  int size;
  detail::kind kind;
};

inline constexpr dtype_row dtype_table[dtype_count] = {
    {"bool", 1, kind::boolean},   {"int8", 1, kind::integer},      {"int16", 2, kind::integer},
    {"int32", 4, kind::integer},  {"int64", 8, kind::integer},     {"uint8", 1, kind::integer},
    {"uint16", 2, kind::integer}, {"uint32", 4, kind::integer},    {"uint64", 8, kind::integer},
    {"float16", 2, kind::real},   {"bfloat16", 2, kind::real},     {"float32", 4, kind::real},
    {"float64", 8, kind::real},   {"complex64", 8, kind::complex}, {"complex128", 16, kind::complex}};

constexpr const char* name_of(dtype type) { return dtype_table[static_cast<int>(type)].name; }
constexpr int size_of(dtype type) { return dtype_table[static_cast<int>(type)].size; }
constexpr kind kind_of(dtype type) { return dtype_table[static_cast<int>(type)].kind; }
constexpr bool is_signed(dtype type) { return type >= dtype::i8 && type <= dtype::i64; }
constexpr bool is_unsigned(dtype type) { return type >= dtype::u8 && type <= dtype::u64; }
constexpr bool is_half(dtype type) { return type == dtype::f16 || type == dtype::bf16; }

constexpr dtype integer_dtype(int size, bool with_sign) {
  const int step = size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : 3;
  return static_cast<dtype>(static_cast<int>(with_sign ? dtype::i8 : dtype::u8) + step);
}

/// The type of a complex number's parts; any other type is its own.
constexpr dtype real_dtype(dtype type) {
  return type == dtype::c64 ? dtype::f32 : type == dtype::c128 ? dtype::f64 : type;
}
constexpr dtype complex_dtype(dtype type) {
  return real_dtype(type) == dtype::f64 ? dtype::c128 : dtype::c64;
}

template <class T>
concept half_float = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;
template <class T>
concept complex_float = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// A type that tensors hold. Integer types of one size and sign (`long`, `long long`) share a dtype.
template <class T>
concept element = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                  std::is_same_v<T, double> || half_float<T> || complex_float<T>;

template <element T>
constexpr dtype find_dtype() {
  if (std::is_same_v<T, bool>) return dtype::boolean;
  if (std::is_integral_v<T>) return integer_dtype(sizeof(T), std::is_signed_v<T>);
  if (half_float<T>) return std::is_same_v<T, float16> ? dtype::f16 : dtype::bf16;
  if (complex_float<T>) return sizeof(T) == 8 ? dtype::c64 : dtype::c128;
  return sizeof(T) == 4 ? dtype::f32 : dtype::f64;
}

template <class T>
inline constexpr dtype dtype_of = find_dtype<std::remove_cv_t<T>>();

template <int Position, class First, class... Rest>
struct nth_type : nth_type<Position - 1, Rest...> {};
template <class First, class... Rest>
struct nth_type<0, First, Rest...> {
  using type = First;
};

template <dtype Type>
using type_of =
    typename nth_type<static_cast<int>(Type), bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                      std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, float16, bfloat16, float,
                      double, std::complex<float>, std::complex<double>>::type;

/// Calls `visitor(std::type_identity<T>{})` for the `T` that `type` names.
template <int From = 0, class Visitor>
constexpr decltype(auto) visit_dtype(dtype type, Visitor&& visitor) {
  if constexpr (From + 1 < dtype_count) {
    if (static_cast<int>(type) != From) return visit_dtype<From + 1>(type, visitor);
  }
  return visitor(std::type_identity<type_of<static_cast<dtype>(From)>>{});
}

}  // namespace einloom::detail
