// The norms of (batch, channels, ...) that scale each channel: `batch_norm` and `group_norm`.
#pragma once

#include <array>
#include <cstddef>

#include <einloom/nn/precision.hpp>
#include <einloom/nn/shapes.hpp>
#include <einloom/ops/reduce.hpp>

namespace einloom {
namespace detail::layers {

/// For promotion, what is left out counts for nothing.
template <class X>
using or_bool = std::conditional_t<is_given<X>, X, bool>;

template <class X, class... Vectors>
constexpr bool check_channel_ranks() {
  constexpr bool batched = rank_for<X> >= 2,
                 vectors = ((!is_given<Vectors> || rank_for<Vectors> == 1) && ...);
  static_assert(batched, "einloom: batch_norm and group_norm take (batch, channels, ...)");
  static_assert(
      vectors,
      "einloom: give a weight, a bias or a statistic one value for each channel, or leave it out with el::_");
  return batched && vectors;
}

/// `(x - mean) * scale * weight + bias`, for a `mean` and a `scale` that broadcast to `x`.
template <class X, class Mean, class Scale, class Weight, class Bias>
constexpr auto rescaled(const layer_checks& checks, const X& x, const Mean& mean, Scale scale,
                        [[maybe_unused]] const Weight& weight, const Bias& bias) {
  if constexpr (is_given<Weight>)
    scale *= per_channel<X::rank - 2>(checks, weight, x.extent(1), "the weight has shape %1, and not %2");
  return with_bias<X::rank - 2>(checks, (x - mean) * scale, bias);
}

template <class Sequence>
struct all_but_channels;
template <int... K>
struct all_but_channels<std::integer_sequence<int, K...>> {
  using type = axis_list<0, (K + 2)...>;
};

struct batch_norm_body {
  template <class X, class Mean = omitted, class Variance = omitted, class Weight = omitted,
            class Bias = omitted, class Epsilon = double>
  constexpr auto operator()(X x, [[maybe_unused]] Mean mean = {}, [[maybe_unused]] Variance variance = {},
                            Weight weight = {}, Bias bias = {}, Epsilon epsilon = 1e-5) const {
    static_assert(is_given<Mean> == is_given<Variance>,
                  "einloom: give batch_norm both a mean and a variance, or el::_ for both");
    if constexpr (check_channel_ranks<X, Mean, Variance, Weight, Bias>() &&
                  is_given<Mean> == is_given<Variance>) {
      constexpr dtype type = nn_dtype<X, or_bool<Mean>, or_bool<Variance>, or_bool<Weight>, or_bool<Bias>>;
      using working = type_of<working_dtype(type)>;
      const layer_checks checks{*x.owner, "batch_norm"};
      const auto wide = cast<working>(x);
      const auto finish = [&](const auto& centre, const auto& spread) {
        return cast<type_of<type>>(
            rescaled(checks, wide, centre, einloom::rsqrt(spread + epsilon), weight, bias));
      };
      if constexpr (is_given<Mean>) {
        const auto centre = per_channel<X::rank - 2>(checks, cast<working>(mean), x.extent(1),
                                                     "the mean has shape %1, and not %2");
        return finish(centre, per_channel<X::rank - 2>(checks, cast<working>(variance), x.extent(1),
                                                       "the variance has shape %1, and not %2"));
      } else {
        const typename all_but_channels<std::make_integer_sequence<int, int{X::rank} - 2>>::type along;
        checks.hold(checks.b.negation(checks.b.equal(
                        count_along<axes_in<X::rank, std::remove_const_t<decltype(along)>>>(x).value, one)),
                    "the statistics of shape %1 need more than one value for each channel", x);
        const auto centre = einloom::mean(wide, along, keepdims), centred = wide - centre;
        return finish(centre, einloom::mean(centred * centred, along, keepdims));
      }
    } else {
      return x;
    }
  }
};

struct group_norm_body {
  template <class X, class Groups, class Weight = omitted, class Bias = omitted, class Epsilon = double>
  constexpr auto operator()(X x, Groups given, Weight weight = {}, Bias bias = {},
                            Epsilon epsilon = 1e-5) const {
    static_assert(index_operand<Groups>, "einloom: group_norm takes x, and then the number of groups");
    if constexpr (index_operand<Groups> && check_channel_ranks<X, Weight, Bias>()) {
      constexpr dtype type = nn_dtype<X, or_bool<Weight>, or_bool<Bias>>;
      constexpr axis_set members = all_axes(X::rank - 1) << 2;
      const layer_checks checks{*x.owner, "group_norm"};
      const extent_symbol groups{x.owner, index_of(checks.b, given)};
      const auto each = checks.share(x.extent(1), groups,
                                     "%v groups do not divide the channels of an input of shape %1", x);
      const auto wide = cast<type_of<working_dtype(type)>>(x);
      const auto grouped = compute_each(
          chained(std::array{x.extent(0), einloom::maximum(groups, 0), each},
                  part_of<X::rank - 2>(x.shape(), 2)),
          [&](const auto& at) {
            return element_at(wide,
                              chained(std::array{at[0], at[1] * each + at[2]}, part_of<X::rank - 2>(at, 3)));
          });
      const auto count = count_along<members>(grouped);
      const auto totals = reduce_as<reducer::sum, members, true>(grouped);
      const auto centred = grouped - totals / count;
      const auto scales =
          einloom::rsqrt(reduce_as<reducer::sum, members, true>(centred * centred) / count + epsilon);
      const auto for_channels = [&](const auto& values) {
        return compute_each(
            chained(part_of<2>(x.shape()), copies_of<X::rank - 2>(checks.number(1))), [&](const auto& at) {
              return element_at(values, chained(std::array{at[0], at[1] / einloom::maximum(each, 1)},
                                                copies_of<X::rank - 1>(checks.number(0))));
            });
      };
      const auto centre = for_channels(totals) / count;
      return cast<type_of<type>>(rescaled(checks, wide, centre, for_channels(scales), weight, bias));
    } else {
      return x;
    }
  }
};

}  // namespace detail::layers

namespace nn {

/// `batch_norm(x, mean, variance, weight, bias, epsilon)`. `_` leaves one out; with no mean and variance,
/// those of the batch are used.
inline constexpr auto batch_norm = fuse(detail::layers::batch_norm_body{});
/// `group_norm(x, groups, weight, bias, epsilon)`.
inline constexpr auto group_norm = fuse(detail::layers::group_norm_body{});

}  // namespace nn
}  // namespace einloom
