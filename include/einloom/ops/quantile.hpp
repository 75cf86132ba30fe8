// The median and quantiles. After the operands come the axes and `keepdims`, as for a reduction.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>

#include <einloom/ops/generate.hpp>
#include <einloom/ops/sort.hpp>

namespace einloom {
namespace detail {

/// What a sort of the last axis would put at `ranks`, and at the next ones.
template <class X, class Ranks>
constexpr std::tuple<X, X> neighbours_at(const X& x, const Ranks& ranks) {
  constexpr int last = int{X::rank} - 1;
  if constexpr (operand_kind<X> != kind::complex) {
    const auto model = model_with<typename X::value_type>(ranks.shape());
    if (!moves_by_indices(x))
      return opaque_function<"select", select_in_lines<last>, false>{}(std::make_tuple(model, model),
                                                                       internals{}, x, ranks);
  }
  const X sorted = sort_function<last, false, false>{}(x);
  return {take_along_function<last>{}(sorted, ranks),
          take_along_function<last>{}(sorted, einloom::minimum(ranks + 1, x.extent(last) - 1))};
}

/// `Whole` is the `q` of the greatest element, or 0 for the median, which has no `q`.
template <int Whole, bool SkipsNan, axis_set Axes, bool Keep>
struct quantile_function {
  template <class X, class Q>
  constexpr auto operator()(const X& given, const Q& q) const {
    builder& b = builder_of(given, q);
    constexpr dtype type = quantile_dtype(type_for<X>.type, type_for<Q>);
    using working = type_of<working_dtype(type)>;
    const auto x = merged_last<Axes>(as_traced(b, given));
    constexpr int last = int{decltype(x)::rank} - 1;
    auto shape = x.shape();
    shape[last].value = rank_for<Q> == 0 ? one : b.shape_of(tensor_node(b, q))[0];

    const auto nans = nan_counts<last>(x);
    const auto count = as_traced(b, x.extent(last)) - nans;
    const auto share = einloom::cast<double>(as_traced(b, q)) / (Whole == 0 ? 1 : Whole);
    const auto place = einloom::cast<double>(einloom::maximum(count - 1, 0)) * share;
    const auto lower = einloom::cast<index_t>(place);
    const auto ranks = einloom::where(share >= 0 && share <= 1, lower, no_rank);
    const auto found = neighbours_at(x, einloom::broadcast_to(ranks, shape));
    const auto low = einloom::cast<working>(std::get<0>(found));
    const auto high = einloom::where(lower + 1 < count, einloom::cast<working>(std::get<1>(found)), low);

    const auto known = [&] {
      if constexpr (Whole == 0) {
        return einloom::where(count % 2 == 0, (low + high) / 2, low);
      } else {
        // The product is rounded before its whole part is taken off, or a place that is whole might not be.
        const auto part = einloom::fmod(place, 1);
        return einloom::where(part < 0.5, low + (high - low) * einloom::cast<working>(part),
                              high - (high - low) * einloom::cast<working>(1 - part));
      }
    }();
    const auto result =
        einloom::where(count > 0 && (nans == 0 || SkipsNan), known, std::numeric_limits<double>::quiet_NaN());

    dims order{1, {last}};
    for (int k = 0; k < last; ++k) order.push(k);
    id n = permute(b, b.cast(result.node, type), order);
    if (Keep) n = insert_axes(b, n, int{rank_for<X>} + 1, Axes << 1);
    if (rank_for<Q> == 0) n = remove_axes(b, n, 1);
    return traced<type_of<type>, rank_for<Q> + (Keep ? rank_for<X> : std::size_t{last})>(&b, n);
  }

 private:
  static constexpr dtype quantile_dtype(dtype own, operand_type q) {
    return q.weak ? quotient_dtype(own) : promote(quotient_dtype(own), q.type);
  }

  template <int Last, class X>
  static constexpr auto nan_counts(const X& x) {
    if constexpr (operand_kind<X> >= kind::real) {
      return reduce_as<reducer::sum, only(Last), true>(einloom::cast<index_t>(einloom::isnan(x)));
    } else {
      return as_traced(*x.owner, index_t{0});
    }
  }
};

template <std::size_t Count>
auto fixed_from(const double (&values)[Count]) {
  fixed<double, static_cast<index_t>(Count)> made;
  for (std::size_t k = 0; k != Count; ++k) made(k) = values[k];
  return made;
}

template <int Whole, bool SkipsNan, class Target, class X, class Q, class... Options>
constexpr auto quantile_with(X&& x, Q&& q, [[maybe_unused]] const Options&... options) {
  constexpr std::size_t rank = operand_rank<X>;
  constexpr bool known = ((is_axis_option<Options>::value || std::is_same_v<Options, keep_dimensions>)&&...);
  constexpr bool ordered = kind_of(operand_type_of<Q>.type) != kind::complex &&
                           (Whole == 0 || kind_of(operand_type_of<X>.type) != kind::complex);
  static_assert(known, "einloom: write the axis as el::axis<k>, or as el::runtime_axis(k) if it varies");
  static_assert(ordered, "einloom: a quantile needs real numbers; take el::real or el::abs first");
  static_assert(operand_rank<Q> <= 1, "einloom: q must be a scalar or a vector");
  if constexpr (known && ordered && operand_rank<Q> <= 1) {
    if constexpr (Whole != 0 && std::is_arithmetic_v<std::remove_cvref_t<Q>>) {
      if (!(static_cast<double>(q) >= 0 && static_cast<double>(q) <= Whole)) fail_with<error>(bad_quantile);
    }
    return with_axis<Target, X>(
        find_option<is_axis_option>(axes<>, options...), [&]<int... Axes>(axis_list<Axes...>) {
          constexpr axis_set set =
              (is_axis_option<Options>::value || ...) ? axes_in<rank, axis_list<Axes...>> : all_axes(rank);
          return call<quantile_function<Whole, SkipsNan, set, has_option<keep_dimensions, Options...>>>(
              static_cast<X&&>(x), static_cast<Q&&>(q));
        });
  } else {
    return x;
  }
}

}  // namespace detail

// `q` is a scalar, or a vector whose axis comes first in the result. Between two elements they interpolate
// linearly. The forms with `nan` leave NaN out; to the others it gives NaN.

// clang-format off
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto median(X&& x, const Options&... options) { return detail::quantile_with<0, false, Target>(static_cast<X&&>(x), 0.5, options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanmedian(X&& x, const Options&... options) { return detail::quantile_with<0, true, Target>(static_cast<X&&>(x), 0.5, options...); }
template <class Target = detail::native, detail::tensor_operand X, detail::operand Q, class... Options>
constexpr auto quantile(X&& x, Q&& q, const Options&... options) { return detail::quantile_with<1, false, Target>(static_cast<X&&>(x), static_cast<Q&&>(q), options...); }
template <class Target = detail::native, detail::tensor_operand X, detail::operand Q, class... Options>
constexpr auto nanquantile(X&& x, Q&& q, const Options&... options) { return detail::quantile_with<1, true, Target>(static_cast<X&&>(x), static_cast<Q&&>(q), options...); }
template <class Target = detail::native, detail::tensor_operand X, detail::operand Q, class... Options>
constexpr auto percentile(X&& x, Q&& q, const Options&... options) { return detail::quantile_with<100, false, Target>(static_cast<X&&>(x), static_cast<Q&&>(q), options...); }
template <class Target = detail::native, detail::tensor_operand X, detail::operand Q, class... Options>
constexpr auto nanpercentile(X&& x, Q&& q, const Options&... options) { return detail::quantile_with<100, true, Target>(static_cast<X&&>(x), static_cast<Q&&>(q), options...); }

// The same with `q` in braces.
template <class Target = detail::native, detail::stored_or_lazy X, std::size_t Count, class... Options>
auto quantile(X&& x, const double (&q)[Count], const Options&... options) { return quantile<Target>(static_cast<X&&>(x), detail::fixed_from(q), options...); }
template <class Target = detail::native, detail::stored_or_lazy X, std::size_t Count, class... Options>
auto nanquantile(X&& x, const double (&q)[Count], const Options&... options) { return nanquantile<Target>(static_cast<X&&>(x), detail::fixed_from(q), options...); }
template <class Target = detail::native, detail::stored_or_lazy X, std::size_t Count, class... Options>
auto percentile(X&& x, const double (&q)[Count], const Options&... options) { return percentile<Target>(static_cast<X&&>(x), detail::fixed_from(q), options...); }
template <class Target = detail::native, detail::stored_or_lazy X, std::size_t Count, class... Options>
auto nanpercentile(X&& x, const double (&q)[Count], const Options&... options) { return nanpercentile<Target>(static_cast<X&&>(x), detail::fixed_from(q), options...); }
// clang-format on

}  // namespace einloom
