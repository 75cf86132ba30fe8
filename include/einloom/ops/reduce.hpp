// The reductions and running totals. After the operand come, in any order: the axes (all, if none are
// given), `keepdims`, and for `var` and `stddev` a `ddof`.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <einloom/ops/reduce_nodes.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

struct reduce_options {
  axis_set axes = 0;
  bool keeps = false, at_run_time = false;
  int ddof = 0;
};

template <class Option>
inline constexpr bool is_axis_list = false;
template <int... Axes>
inline constexpr bool is_axis_list<axis_list<Axes...>> = true;

template <statistic What, std::size_t Rank, class Option>
constexpr void read_option([[maybe_unused]] reduce_options& options) {
  if constexpr (is_axis_list<Option>) {
    options.axes = checked_axes<Rank>(Option{});
  } else if constexpr (std::is_same_v<Option, keep_dimensions>) {
    options.keeps = true;
  } else if constexpr (std::is_same_v<Option, runtime_axis>) {
    static_assert(Rank != 0, "einloom: there is no such axis; give one from -rank to rank - 1");
    options.at_run_time = Rank != 0;
  } else if constexpr (requires { Option::count; } && (What == statistic::var || What == statistic::stddev)) {
    options.ddof = Option::count;
  } else if constexpr (What == statistic::max) {
    static_assert(
        never<Option>,
        "einloom: write max(x, el::axis<k>) to reduce, or el::maximum(a, b) for the greater of two");
  } else if constexpr (What == statistic::min) {
    static_assert(never<Option>,
                  "einloom: write min(x, el::axis<k>) to reduce, or el::minimum(a, b) for the lesser of two");
  } else {
    static_assert(never<Option>,
                  "einloom: write the axis as el::axis<k>, or as el::runtime_axis(k) if it varies");
  }
}

/// Evaluates `apply(x with the axis moved last)`, and moves the axis back if the result still has it.
template <class Target, class X, class Apply>
auto along_runtime_axis(X&& x, index_t given, Apply apply) {
  constexpr std::size_t rank = operand_rank<X>;
  static_assert(!handle<X>, "einloom: a fused function needs its axes at compile time; write el::axis<k>");
  if constexpr (lazy<X>) {
    return along_runtime_axis<Target>(eval<X, Target>(static_cast<X&&>(x)), given, apply);
  } else {
    const auto moved = static_cast<int>(wrap_axis(given, int{rank}));
    std::array<int, rank> order{}, back{};
    for (int k = 0; k < int{rank}; ++k) {
      const int from = k + 1 == int{rank} ? moved : k < moved ? k : k + 1;
      order[static_cast<std::size_t>(k)] = from;
      back[static_cast<std::size_t>(from)] = k;
    }
    auto e = apply(permuted(x, order));
    auto result = eval<decltype(e)&, Target>(e);
    if constexpr (decltype(e)::rank == rank) {
      if (moved + 1 != int{rank})
        return eval<decltype(permuted(result, back)), Target>(permuted(result, back));
    }
    return result;
  }
}

template <statistic What, class Target,
          template <statistic, axis_set, bool, int> class Function = reduce_function, class X,
          class... Options>
constexpr auto reduce(X&& x, [[maybe_unused]] const Options&... given) {
  constexpr reduce_options options = [] {
    reduce_options all{all_axes(operand_rank<X>)};
    (read_option<What, operand_rank<X>, Options>(all), ...);
    return all;
  }();
  if constexpr (options.at_run_time) {
    index_t along = 0;
    const auto find = [&]<class Option>([[maybe_unused]] const Option& option) {
      if constexpr (std::is_same_v<Option, runtime_axis>) along = option.value;
    };
    (find(given), ...);
    using function = Function<What, only(int{operand_rank<X>} - 1), options.keeps, options.ddof>;
    return along_runtime_axis<Target>(static_cast<X&&>(x), along,
                                      [](const auto& moved) { return call<function>(moved); });
  } else {
    return call<Function<What, options.axes, options.keeps, options.ddof>>(static_cast<X&&>(x));
  }
}

/// With no axis, over all elements in row-major order.
template <reducer How, class Target, bool Initial = false, class X, class... Axis>
constexpr auto running(X&& x, [[maybe_unused]] const Axis&... given) {
  constexpr std::size_t rank = operand_rank<X>;
  if constexpr (sizeof...(Axis) == 0 && rank == 1) {
    return call<prefix_function<How, 0, Initial>>(static_cast<X&&>(x));
  } else if constexpr (sizeof...(Axis) == 0) {
    return call<prefix_function<How, 0, Initial>>(ravel(static_cast<X&&>(x)));
  } else if constexpr (std::is_same_v<types<Axis...>, types<runtime_axis>>) {
    return along_runtime_axis<Target>(static_cast<X&&>(x), given.value..., [](const auto& moved) {
      return call<prefix_function<How, int{rank} - 1, Initial>>(moved);
    });
  } else if constexpr (sizeof...(Axis) == 1 && (is_axis_list<Axis> && ...)) {
    constexpr axis_set set = (axes_in<rank, Axis>, ...);
    static_assert(count_axes(set) <= 1, "einloom: a running total takes one axis");
    return call<prefix_function<How, set == 0 ? 0 : __builtin_ctz(set), Initial>>(static_cast<X&&>(x));
  } else {
    static_assert(never<X>, "einloom: write the axis as el::axis<k>, or as el::runtime_axis(k) if it varies");
    return x;
  }
}

/// The array API's form, which takes `include_initial` on either side of the axis, and flattens nothing.
template <reducer How, class Target, bool Initial = false, class X, class... Options>
constexpr auto cumulative(X&& x, [[maybe_unused]] const Options&... given) {
  constexpr std::size_t flags = (std::size_t{std::is_same_v<Options, with_initial>} + ... + 0);
  if constexpr (flags == 0) {
    static_assert(sizeof...(Options) != 0 || operand_rank<X> <= 1,
                  "einloom: give an el::axis<k>, or use el::cumsum or el::cumprod to run over all elements");
    return running<How, Target, Initial>(static_cast<X&&>(x), given...);
  } else if constexpr (flags == sizeof...(Options)) {
    return cumulative<How, Target, true>(static_cast<X&&>(x));
  } else {
    constexpr bool leads = std::is_same_v<typename nth_type<0, Options...>::type, with_initial>;
    return running<How, Target, true>(static_cast<X&&>(x), std::get<(leads ? 1 : 0)>(std::tie(given...)));
  }
}

}  // namespace detail

// clang-format off
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto sum(X&& x, const Options&... options) { return detail::reduce<detail::statistic::sum, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto prod(X&& x, const Options&... options) { return detail::reduce<detail::statistic::prod, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto mean(X&& x, const Options&... options) { return detail::reduce<detail::statistic::mean, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto var(X&& x, const Options&... options) { return detail::reduce<detail::statistic::var, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto stddev(X&& x, const Options&... options) { return detail::reduce<detail::statistic::stddev, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto min(X&& x, const Options&... options) { return detail::reduce<detail::statistic::min, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto max(X&& x, const Options&... options) { return detail::reduce<detail::statistic::max, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto argmin(X&& x, const Options&... options) { return detail::reduce<detail::statistic::argmin, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto argmax(X&& x, const Options&... options) { return detail::reduce<detail::statistic::argmax, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto any(X&& x, const Options&... options) { return detail::reduce<detail::statistic::any, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto all(X&& x, const Options&... options) { return detail::reduce<detail::statistic::all, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto logsumexp(X&& x, const Options&... options) { return detail::reduce<detail::statistic::logsumexp, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto count_nonzero(X&& x, const Options&... options) { return sum<Target>(cast<bool>(static_cast<X&&>(x)), options...); }

template <class Target = detail::native, detail::tensor_operand X, class... Axis>
constexpr auto cumsum(X&& x, const Axis&... along) { return detail::running<detail::reducer::sum, Target>(static_cast<X&&>(x), along...); }
template <class Target = detail::native, detail::tensor_operand X, class... Axis>
constexpr auto cumprod(X&& x, const Axis&... along) { return detail::running<detail::reducer::prod, Target>(static_cast<X&&>(x), along...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto cumulative_sum(X&& x, const Options&... options) { return detail::cumulative<detail::reducer::sum, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto cumulative_prod(X&& x, const Options&... options) { return detail::cumulative<detail::reducer::prod, Target>(static_cast<X&&>(x), options...); }
// clang-format on

}  // namespace einloom
