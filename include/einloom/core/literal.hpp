// Values written in the source: nested braces, and single scalars given to a constructor or to `full`.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <type_traits>

#include <einloom/core/config.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/core/error.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/shape.hpp>

namespace einloom::detail {

template <class T, std::size_t Depth>
struct nesting {
  using type = std::initializer_list<typename nesting<T, Depth - 1>::type>;
};
template <class T>
struct nesting<T, 0> {
  using type = T;
};

/// What the outermost braces of a literal of `Rank` axes hold.
template <class T, std::size_t Rank>
using brace_item = typename nesting<T, Rank == 0 ? 0 : Rank - 1>::type;

/// Reads a shape from the first list at each depth. Extents below an empty list are left alone.
template <std::size_t Rank, class List>
constexpr void measure_braces(const List& list, index_t* extents) {
  extents[0] = static_cast<index_t>(list.size());
  if constexpr (Rank > 1) {
    if (list.size() != 0) measure_braces<Rank - 1>(*list.begin(), extents + 1);
  }
}

/// Copies the values in row-major order. Returns false at the first list whose length is not its axis's
/// extent.
template <std::size_t Rank, class List, class T>
EINLOOM_HD constexpr bool copy_braces(const List& list, const index_t* extents, T*& next) {
  if (static_cast<index_t>(list.size()) != extents[0]) return false;
  for (const auto& item : list) {
    if constexpr (Rank == 1) {
      *next++ = item;
    } else if (!copy_braces<Rank - 1>(item, extents + 1, next)) {
      return false;
    }
  }
  return true;
}

[[noreturn]] EINLOOM_NOINLINE inline void fail_to_fit(const std::string& value, const char* type) {
  throw error("the value " + value + " is out of bounds for " + type);
}

template <class T, class Integer>
EINLOOM_HD constexpr bool fits_integer(Integer value) {
  const auto narrowed = static_cast<T>(value);
  return static_cast<Integer>(narrowed) == value && (narrowed > T{0}) == (value > Integer{0});
}

/// A scalar as an element, by the rules of `=`: never into a lower kind, and an integer must fit.
template <class T, class Scalar>
constexpr T scalar_as(Scalar value) {
  constexpr bool allowed = kind_of(dtype_of<Scalar>) <= kind_of(dtype_of<T>);
  static_assert(allowed,
                "einloom: this value is of a higher kind than the element type (bool < integer < real < "
                "complex); convert it first, with static_cast<T> or el::cast<T>");
  if constexpr (!allowed) {
    return T{};
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return value;
  } else if constexpr (complex_float<T> && !complex_float<Scalar>) {
    return T(static_cast<typename T::value_type>(value));
  } else {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<Scalar, bool>) {
      if (!fits_integer<T>(value)) fail_to_fit(std::to_string(value), name_of(dtype_of<T>));
    }
    return static_cast<T>(value);
  }
}

}  // namespace einloom::detail
