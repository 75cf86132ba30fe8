// The numbers in the options of `nn`, and how they reach a graph.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/ops/shape.hpp>

namespace einloom::detail::layers {

/// An integer of any type or, inside a fused function, a symbolic one.
struct integer_option : any_extent {
  using any_extent::any_extent;

  constexpr operator index_t() const {
    if (owner != nullptr) throw error("a symbolic option has no value yet");
    return literal;
  }
};

/// `{rows, columns}`, or one value for both.
struct axis_option {
  template <index_operand Both>
  constexpr axis_option(const Both& both) : values{both, both} {}
  template <index_operand Rows, index_operand Columns>
  constexpr axis_option(const Rows& rows, const Columns& columns) : values{rows, columns} {}
  template <index_operand Value, std::size_t Count>
  requires(Count == 1 || Count == 2) constexpr axis_option(const std::array<Value, Count>& given)
      : values{given.front(), given.back()} {}

  constexpr integer_option& operator[](any_index axis) { return values[axis.value]; }
  constexpr const integer_option& operator[](any_index axis) const { return values[axis.value]; }

  integer_option values[2];
};

/// `options` as an argument of a fused function of `operands`. If those are handles, literals stay constants.
template <std::size_t Count, class... Operands>
constexpr auto as_argument(const integer_option (&options)[Count],
                           [[maybe_unused]] const Operands&... operands) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    if constexpr ((handle<Operands> || ...)) {
      builder& b = builder_of(operands...);
      return std::array{symbol<false>(
          &b, options[K].owner == nullptr ? b.number(options[K].literal) : options[K].value)...};
    } else {
      return std::array{options[K].literal...};
    }
  }
  (std::make_index_sequence<Count>{});
}

/// In a fused function a bad option is a compile error, which shows the complaint.
constexpr void require_option(bool holds, const char* complaint) {
  if (!holds) throw error(complaint);
}

/// Whether an option is known to be 0 while tracing, so that the work for it can be left out.
template <class X>
constexpr bool is_literal_zero([[maybe_unused]] const X& x) {
  if constexpr (element<X>) {
    return x == X{};
  } else {
    return false;
  }
}

/// `_` stands for an operand that is left out.
template <class X>
inline constexpr bool is_given = !std::is_same_v<std::remove_cvref_t<X>, omitted>;

template <class X>
concept optional_operand = operand<X> || !is_given<X>;

}  // namespace einloom::detail::layers
