// A user's own scalar function, in the form in which a graph refers to it.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/graph/any_scalar.hpp>

namespace einloom::detail {

/// A string as a template argument.
template <std::size_t Size>
struct static_text {
  char text[Size]{};
  constexpr static_text(const char (&from)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = from[i];
  }
};

struct custom_row {
  const char* name;
  any_scalar (*interpret)(const any_scalar* operands);
};

/// A back end that knows the operand types casts down to this, and calls `function` directly.
template <class Result, class... Operands>
struct typed_custom_row : custom_row {
  Result (*function)(Operands...);
};

template <class Function, class Result, class... Operands>
struct custom_forms {
  static Result call(Operands... operands) {
    return static_cast<Result>(typename Function::type{}(operands...));
  }
  static any_scalar interpret(const any_scalar* operands) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return to_scalar(call(from_scalar<Operands>(operands[K])...));
    }
    (std::index_sequence_for<Operands...>{});
  }
  static constexpr typed_custom_row<Result, Operands...> row{{Function::name, &interpret}, &call};
};

}  // namespace einloom::detail
