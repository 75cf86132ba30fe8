// `einsum`, and the compile errors for its string.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/graph/einsum.hpp>
#include <einloom/ops/contraction.hpp>

namespace einloom {
namespace detail {

template <static_text Text, std::size_t... Ranks>
constexpr subscripts subscripts_for() {
  constexpr int ranks[] = {int{Ranks}..., 0};
  return read_subscripts(Text.text, ranks, sizeof...(Ranks));
}

template <static_text Text, std::size_t... Ranks>
constexpr spelling spelling_of() {
  return subscripts_for<Text, Ranks...>();
}

template <static_text Text>
struct einsum_function {
  template <class... Xs>
  constexpr auto operator()(const Xs&... xs) const {
    builder& b = builder_of(xs...);
    constexpr dtype type = common_type_of<Xs...>().type;
    constexpr auto rank = static_cast<std::size_t>(spelling_of<Text, rank_for<Xs>...>().result_rank);
    const id operands[] = {factor_node(b, xs, type, "einsum")...};
    einsum_builder sum(b, subscripts_for<Text, rank_for<Xs>...>(), operands, type, names_of_letters<>);
    return traced<type_of<type>, rank>(&b, b.cast(sum.build(), type));
  }
};

/// The compiler prints this type beside the message, and so shows the characters at fault.
template <char... Characters>
struct at_subscript {};

template <static_text Text, int Start, int... K>
at_subscript<Text.text[Start + K]...> characters_of(std::integer_sequence<int, K...>);

template <misspelling Why, class Where>
constexpr bool accept_subscripts(Where*) {
  static_assert(Why != misspelling::bad_character,
                "einloom: einsum takes only letters, spaces, commas, '...' and one '->'; see at_subscript");
  static_assert(Why != misspelling::second_ellipsis,
                "einloom: an operand or result of einsum has one '...' at most; see at_subscript");
  static_assert(Why != misspelling::operand_count,
                "einloom: give einsum one operand for each list of subscripts before the '->'");
  static_assert(
      Why != misspelling::operand_rank,
      "einloom: einsum needs one letter for each axis of an operand, or '...' for some; see at_subscript");
  static_assert(Why != misspelling::unknown_in_result,
                "einloom: a letter of einsum's result is in no operand; see at_subscript");
  static_assert(Why != misspelling::repeated_in_result,
                "einloom: a letter is repeated in einsum's result; see at_subscript");
  static_assert(Why != misspelling::ellipsis_dropped,
                "einloom: einsum does not sum the axes of '...'; put it in the result, or give them letters");
  static_assert(Why != misspelling::result_rank, "einloom: einsum's result has more than el::max_rank axes");
  return Why == misspelling::nothing;
}

}  // namespace detail

/// The sum of products that `Subscripts` describes, as in NumPy, contracted in the cheapest order.
template <detail::static_text Subscripts, detail::operand... Operands>
constexpr auto einsum(Operands&&... operands) {
  static_assert(sizeof...(Operands) <= std::size_t{detail::max_factors},
                "einloom: einsum takes 64 operands at most");
  constexpr detail::spelling read = detail::spelling_of<Subscripts, detail::operand_rank<Operands>...>();
  using where =
      decltype(detail::characters_of<Subscripts, read.start>(std::make_integer_sequence<int, read.length>{}));
  if constexpr (detail::accept_subscripts<read.mistake>(static_cast<where*>(nullptr))) {
    return detail::call<detail::einsum_function<Subscripts>>(static_cast<Operands&&>(operands)...);
  } else {
    return 0;
  }
}

}  // namespace einloom
