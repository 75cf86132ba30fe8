// A user's own scalar function, in the form in which a graph refers to it.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/core/kernel_misuse.hpp>
#include <einloom/graph/any_scalar.hpp>
#include <einloom/graph/row_owner.hpp>

namespace einloom::detail {

/// A string as a template argument.
template <std::size_t Size>
struct static_text {
  char text[Size]{};
  constexpr static_text(const char (&from)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = from[i];
  }
};

constexpr bool same_text(const char* a, const char* b) {
  for (; *a != 0 && *a == *b; ++a) ++b;
  return *a == *b;
}

struct custom_row {
  const char* name;
  any_scalar (*interpret)(const any_scalar* operands);
};

/// What a back end calls. It names only the user's type, so that it can be part of a kernel's name.
template <class Body, class Result, class... Operands>
struct custom_call {
  using body = Body;
  /// A lambda outside a kernel is a host function.
  static constexpr bool is_lambda =
      std::is_convertible_v<Body, std::invoke_result_t<Body, Operands...> (*)(Operands...)>;

  EINLOOM_HD_STATIC Result on_host(Operands... operands) { return static_cast<Result>(Body{}(operands...)); }

  /// On single values, which a user's kernel may also ask for. nvcc would only warn of a call to the host,
  /// and then drop it.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_error 20013, 20014
#endif
  EINLOOM_HD static EINLOOM_INLINE Result anywhere(Operands... operands) {
#ifdef __CUDA_ARCH__
    if constexpr (is_lambda) {
      refuse_in_kernels<a_lambda_given_to_elementwise_is_a_host_function>();
      return on_host(operands...);
    } else {
      return static_cast<Result>(Body{}(operands...));
    }
#else
    return on_host(operands...);
#endif
  }
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
};

template <class Function, class Result, class... Operands>
struct custom_forms {
  using call = custom_call<typename Function::type, Result, Operands...>;

  static any_scalar interpret(const any_scalar* operands) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return to_scalar(call::on_host(from_scalar<Operands>(operands[K])...));
    }
    (std::index_sequence_for<Operands...>{});
  }
  static constexpr custom_row row{Function::name, &interpret};

  friend constexpr auto find_owner(row_key<&row>) { return std::type_identity<call>{}; }
};

}  // namespace einloom::detail
