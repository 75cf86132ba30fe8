// Keeps `kernel_count<decltype(f(x))>` compiling under nvcc. For the host compiler, nvcc replaces the
// `decltype` with the type, in which it cannot spell a lambda. It leaves the `decltype` of a local class
// alone, so an expression that names a lambda is handed to the user as one.
#pragma once

#include <type_traits>

namespace einloom::detail {

template <class X>
struct undisguised_for {
  using type = X;
};
template <class X>
requires requires { typename X::disguised_type; }
struct undisguised_for<X> {
  using type = typename X::disguised_type;
};

template <class X>
using undisguised = typename undisguised_for<std::remove_cvref_t<X>>::type;

template <class X>
concept disguised = !std::is_same_v<X, undisguised<X>> && std::is_same_v<X, std::remove_cvref_t<X>>;

#ifdef __NVCC__
template <class X>
constexpr bool find_lambda() {
  for (const char* at = __PRETTY_FUNCTION__; *at != 0; ++at) {
    // The parameters follow, which tells it from a name.
    int same = 0;
    while (same < 6 && at[same] == "lambda"[same]) ++same;
    if (same == 6 && (at[6] == ' ' || (at[6] == '(' && at[-1] == '<'))) return true;
  }
  return false;
}
template <class X>
inline constexpr bool names_lambda = find_lambda<X>();
/// A user's function with a name, at whose end the text above would stop.
template <class X>
requires requires {
  typename X::type;
  X::name;
}
inline constexpr bool names_lambda<X> = true;
#else
template <class X>
inline constexpr bool names_lambda = false;
#endif

template <class Expression>
constexpr auto disguise(Expression&& e) {
  struct local : Expression {
    using disguised_type [[maybe_unused]] = Expression;
    using Expression::operator=;
  };
  return local{static_cast<Expression&&>(e)};
}

}  // namespace einloom::detail
