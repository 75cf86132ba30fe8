// The ways to evaluate an expression: `assign`, `tie` and `eval`.
#pragma once

#include <tuple>
#include <type_traits>

#include <einloom/ops/evaluate.hpp>
#include <einloom/ops/in_kernel.hpp>
#include <einloom/ops/tuple.hpp>

namespace einloom {
namespace detail {

/// A const view or span still writes its elements.
template <class X>
EINLOOM_INLINE constexpr auto& as_destination(X& x) {
  if constexpr (is_view<X> || is_span<X>) {
    return const_cast<std::remove_const_t<X>&>(x);
  } else {
    return x;
  }
}

/// Calls `f` with all the leaves of its other arguments.
template <class F>
EINLOOM_INLINE constexpr decltype(auto) with_leaves(F&& f) {
  return f();
}
template <class F, class First, class... Rest>
EINLOOM_INLINE constexpr decltype(auto) with_leaves(F&& f, First& first, Rest&... rest);

template <class X>
concept holds_value = spaceless<X> && !lazy<X> && std::is_same_v<X, std::remove_cvref_t<X>&>;

/// Where a result goes on its way to a `fixed` or a scalar.
template <class X>
struct landing {
  X& place;
  EINLOOM_HD EINLOOM_INLINE explicit landing(X& to) : place(to) {}
  EINLOOM_HD EINLOOM_INLINE void commit() {}
};
template <element X>
struct landing<X> {
  X& scalar;
  fixed<X> place;
  EINLOOM_HD EINLOOM_INLINE explicit landing(X& to) : scalar(to) {}
  EINLOOM_HD EINLOOM_INLINE void commit() { scalar = place.item(); }
};

/// The destinations of several results. A temporary view among them is kept by value.
template <class... Destinations>
struct tied {
  using tied_tag = void;
  cells_of<Destinations...> items;

  template <class Source, class Target = native>
  EINLOOM_INLINE const tied& operator=(Source&& source) const {
    with_leaves(
        [&](auto&... to) EINLOOM_LAMBDA_INLINE {
          evaluate<Target, shaping::adopt>(nullptr, as_expression(static_cast<Source&&>(source)), to...);
        },
        *this);
    return *this;
  }

  template <spaceless Source, class Target = native>
  requires(holds_value<Destinations>&&...) EINLOOM_HD EINLOOM_INLINE const tied& operator=(
      Source&& source) const {
    items.pass_to([&](auto&... to) EINLOOM_LAMBDA_INLINE {
      [&](auto... each) EINLOOM_LAMBDA_INLINE {
        assign_values(Target{}, source, each.place...);
        (each.commit(), ...);
      }(landing<std::remove_reference_t<decltype(to)>>(to)...);
    });
    return *this;
  }
};

template <class F, class First, class... Rest>
EINLOOM_INLINE constexpr decltype(auto) with_leaves(F&& f, First& first, Rest&... rest) {
  if constexpr (requires { typename First::tied_tag; }) {
    return first.items.pass_to([&](auto&... items) EINLOOM_LAMBDA_INLINE -> decltype(auto) {
      return with_leaves(f, items..., rest...);
    });
  } else if constexpr (group<First>) {
    return unpack(first, [&](auto&... children) EINLOOM_LAMBDA_INLINE -> decltype(auto) {
      return with_leaves(f, children..., rest...);
    });
  } else {
    static_assert(
        stored<First> || sharded_tensor<First>,
        "einloom: only a tensor, view, span or fixed can be assigned to; an expression is read-only");
    return with_leaves(
        [&](auto&... later)
            EINLOOM_LAMBDA_INLINE -> decltype(auto) { return f(as_destination(first), later...); },
        rest...);
  }
}

/// Empty tensors, nested as `Result` is. Tuples become `std::tuple`.
template <class Result, class Space>
struct owner_for {
  using type = tensor<typename Result::value_type, Result::rank, Space>;
};
template <template <class...> class Form, class... Children, class Space>
requires group<Form<Children...>>
struct owner_for<Form<Children...>, Space> {
  using type = Form<typename owner_for<Children, Space>::type...>;
};
template <class... Children, class Space>
struct owner_for<tuple<Children...>, Space> : owner_for<std::tuple<Children...>, Space> {};
template <class Child, std::size_t Size, class Space>
struct owner_for<std::array<Child, Size>, Space> {
  using type = std::array<typename owner_for<Child, Space>::type, Size>;
};

template <class Expression, class Space>
struct owner_of_results : owner_for<traced_type<typename Expression::signature>, Space> {};

/// The options of the back end that evaluates `Source` into `Destination`.
template <class Source, class Destination = void>
using options_for = typename backend<
    space_or_host<common_space<typename space_for<kept<Source>>::type, space_of_leaves<Destination>>>,
    native>::options;

template <class Given, class Wanted>
constexpr bool check_options() {
  static_assert(
      std::is_same_v<Given, Wanted>,
      "einloom: the options for host tensors are an el::cpu, and those for device tensors an el::cuda::gpu");
  return std::is_same_v<Given, Wanted>;
}

}  // namespace detail

/// `tie(a, b) = f(x)` evaluates several results in one plan. Each destination may be a group of them.
template <class... Destinations>
detail::tied<Destinations...> tie(Destinations&&... destinations) {
  return {{{static_cast<Destinations&&>(destinations)}...}};
}
/// Results of scalars and `fixed` values may also go to scalars, in a kernel too.
template <class... Destinations>
requires(detail::holds_value<Destinations>&&...)
    EINLOOM_HD EINLOOM_INLINE detail::tied<Destinations...> tie(Destinations&&... destinations) {
  return {{{destinations}...}};
}

/// `destination = source`, with options. It also copies elements from one view to another.
template <class Destination, class Source, class Target = detail::native,
          class Options = detail::options_for<Source, Destination>>
EINLOOM_INLINE void assign(Destination&& destination, Source&& source, const Options& options = {}) {
  if constexpr (detail::check_options<Options, detail::options_for<Source, Destination>>()) {
    detail::with_leaves(
        [&](auto&... to) EINLOOM_LAMBDA_INLINE {
          detail::evaluate<Target, detail::shaping::adopt>(
              &options, detail::as_expression(static_cast<Source&&>(source)), to...);
        },
        destination);
  }
}

/// A new tensor, or new tensors nested as the results are.
template <class Source, class Target = detail::native, class Options = detail::options_for<Source>>
auto eval(Source&& source, const Options& options = {}) {
  using expression = detail::expression_for<Source>;
  using space = detail::home_space<expression>;
  using owner = typename detail::owner_of_results<expression, space>::type;
  if constexpr (detail::check_options<Options, detail::options_for<Source>>()) {
    // A tensor of rank 0 allocates as it is made.
    const typename detail::backend<space, Target>::context entered(options);
    owner result{};
    assign<owner&, Source, Target>(result, static_cast<Source&&>(source), options);
    return result;
  } else {
    return owner{};
  }
}

}  // namespace einloom
