// Loss functions.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/nn/normalize.hpp>
#include <einloom/nn/shapes.hpp>
#include <einloom/ops/gather.hpp>
#include <einloom/ops/generate.hpp>

namespace einloom {
namespace detail::layers {

enum class total { mean, sum, each };

template <total How>
struct loss_reduction {};

}  // namespace detail::layers

namespace nn {

/// What a loss returns: the mean of its terms, their sum, or each of them.
namespace reduction {
inline constexpr detail::layers::loss_reduction<detail::layers::total::mean> mean;
inline constexpr detail::layers::loss_reduction<detail::layers::total::sum> sum;
inline constexpr detail::layers::loss_reduction<detail::layers::total::each> none;
}  // namespace reduction

struct cross_entropy_options {
  /// A position with this label adds nothing, and does not count in the mean.
  detail::layers::integer_option ignore_index = -100;
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
};

}  // namespace nn

namespace detail::layers {

template <total How, class Terms, class Count>
constexpr auto reduce_loss(const Terms& terms, [[maybe_unused]] const Count& count) {
  if constexpr (How == total::each) {
    return terms;
  } else if constexpr (How == total::sum) {
    return einloom::sum(terms);
  } else {
    return einloom::sum(terms) / count;
  }
}

template <total How>
struct mse_body {
  template <class X, class Target>
  constexpr auto operator()(X x, Target given) const {
    const auto target = shaped_like({*x.owner, "mse_loss"}, given, x,
                                    "a target of shape %1 does not match an input of shape %2");
    const auto difference = widened<Target>(x) - widened<X>(target);
    return narrowed<X, Target>(reduce_loss<How>(difference * difference, x.size()));
  }
};

struct mse_function {
  template <tensor_operand X, tensor_operand Target, total How = total::mean>
  constexpr auto operator()(X&& x, Target&& target, loss_reduction<How> = {}) const {
    constexpr bool ranked = operand_rank<X> == operand_rank<Target>;
    constexpr bool real = kind_of(promoted_dtype<X, Target>()) != kind::complex;
    static_assert(ranked, "einloom: the target of mse_loss has the shape of its input");
    static_assert(real, "einloom: mse_loss takes no complex numbers");
    if constexpr (ranked && real) {
      return fused<untagged, mse_body<How>>{}(static_cast<X&&>(x), static_cast<Target&&>(target));
    } else {
      return x;
    }
  }
};

template <total How>
struct cross_entropy_body {
  template <class Logits, class Target, class Weight, class Ignored, class Smoothing>
  constexpr auto operator()(Logits logits, Target given_target, Weight weight, Ignored ignored,
                            Smoothing smoothing) const {
    constexpr int along = Logits::rank == 1 ? 0 : 1;
    constexpr std::size_t trailing = Logits::rank - along - 1;
    const layer_checks checks{*logits.owner, "cross_entropy"};
    const auto target = as_handles(checks.b, given_target);
    const extent_symbol classes = logits.extent(along);
    const auto shifted = below_peak(widened(logits), axis<along>);
    using working = typename decltype(shifted)::value_type;
    const auto surprise = einloom::log(einloom::sum(einloom::exp(shifted), axis<along>, keepdims)) - shifted;
    const auto weighted = [&](const auto& x) {
      if constexpr (is_given<Weight>) {
        return x * per_channel<trailing>(checks, cast<working>(weight), classes,
                                         "the weight has shape %1, and not %2");
      } else {
        return x;
      }
    };
    const auto share = cast<working>(as_handles(checks.b, smoothing));

    if constexpr (rank_for<Target> == Logits::rank) {
      const auto chances = cast<working>(
          shaped_like(checks, target, logits, "probabilities of shape %1 do not match logits of shape %2"));
      const auto terms =
          einloom::sum(weighted(surprise) * (chances * (1 - share) + share / classes), axis<along>);
      return narrowed<Logits>(reduce_loss<How>(terms, terms.size()));
    } else {
      const auto positions =
          chained(part_of<along>(logits.shape()), part_of<trailing>(logits.shape(), along + 1));
      const auto given =
          cast<index_t>(shaped_like(checks, target, positions, "the labels have shape %1, and not %2"));
      const auto counted = given != ignored[0];
      // `take` checks the labels. It counts a negative one from the end, so that is moved out of its reach.
      const auto wanted = einloom::where(counted, einloom::where(given < 0, given - classes, given), 0);
      const auto numbers = einloom::arange(classes);
      const auto labels = einloom::take(numbers, wanted, axis<0>);
      const auto chosen =
          einloom::expand_dims(labels, axis<along>) == per_channel<trailing>(checks, numbers, classes, "");
      auto parts = einloom::where(chosen, weighted(surprise), 0);
      // Without smoothing, the other classes may have logits of minus infinity.
      if (!is_literal_zero(smoothing))
        parts = parts * (1 - share) + einloom::where(share > 0, weighted(surprise), 0) * (share / classes);
      const auto terms = einloom::where(counted, einloom::sum(parts, axis<along>), 0);
      if constexpr (How != total::mean) {
        return narrowed<Logits>(reduce_loss<How>(terms, 1));
      } else if constexpr (is_given<Weight>) {
        const auto own = einloom::take(cast<working>(weight), wanted, axis<0>);
        return narrowed<Logits>(reduce_loss<How>(terms, einloom::sum(einloom::where(counted, own, 0))));
      } else {
        return narrowed<Logits>(reduce_loss<How>(terms, einloom::sum(counted)));
      }
    }
  }
};

struct cross_entropy_function {
  template <tensor_operand Logits, operand Target, optional_operand Weight, total How = total::mean>
  constexpr auto operator()(Logits&& logits, Target&& target, Weight&& weight,
                            const nn::cross_entropy_options& options = {}, loss_reduction<How> = {}) const {
    constexpr kind given = kind_of(operand_type_of<Target>.type);
    constexpr bool scores = kind_of(operand_type_of<Logits>.type) == kind::real && operand_rank<Logits> >= 1;
    constexpr bool targets = (given == kind::integer && operand_rank<Target> + 1 == operand_rank<Logits>) ||
                             (given == kind::real && operand_rank<Target> == operand_rank<Logits>);
    constexpr bool weights = !is_given<Weight> || operand_rank<Weight> == 1;
    static_assert(scores, "einloom: cross_entropy takes real logits of (classes) or (batch, classes, ...)");
    static_assert(!scores || targets,
                  "einloom: the target of cross_entropy is integer labels, without the axis of classes, or "
                  "real probabilities in the shape of the logits");
    static_assert(weights, "einloom: the weight of cross_entropy has one value for each class");
    if constexpr (scores && targets && weights) {
      require_option(options.label_smoothing >= 0 && options.label_smoothing <= 1,
                     "cross_entropy: label_smoothing must be from 0 to 1");
      const integer_option ignored[] = {options.ignore_index};
      const auto as_operand = as_argument(ignored, logits, target);
      return fused<untagged, cross_entropy_body<How>>{}(
          static_cast<Logits&&>(logits), static_cast<Target&&>(target), static_cast<Weight&&>(weight),
          as_operand, options.label_smoothing);
    } else {
      return logits;
    }
  }
  template <tensor_operand Logits, operand Target, operand Weight, total How>
  constexpr auto operator()(Logits&& logits, Target&& target, Weight&& weight,
                            loss_reduction<How> how) const {
    return (*this)(static_cast<Logits&&>(logits), static_cast<Target&&>(target),
                   static_cast<Weight&&>(weight), nn::cross_entropy_options{}, how);
  }
  template <tensor_operand Logits, operand Target, total How = total::mean>
  constexpr auto operator()(Logits&& logits, Target&& target, const nn::cross_entropy_options& options = {},
                            loss_reduction<How> how = {}) const {
    return (*this)(static_cast<Logits&&>(logits), static_cast<Target&&>(target), omitted{}, options, how);
  }
  template <tensor_operand Logits, operand Target, total How>
  constexpr auto operator()(Logits&& logits, Target&& target, loss_reduction<How> how) const {
    return (*this)(static_cast<Logits&&>(logits), static_cast<Target&&>(target), omitted{},
                   nn::cross_entropy_options{}, how);
  }
};

}  // namespace detail::layers

namespace nn {

/// `mse_loss(x, target, reduction)`: the squared differences.
inline constexpr detail::layers::mse_function mse_loss;
/// `cross_entropy(logits, target, weight, options, reduction)`; each of the last three may be left out. The
/// classes lie along the second axis, or the only one.
inline constexpr detail::layers::cross_entropy_function cross_entropy;

}  // namespace nn
}  // namespace einloom
