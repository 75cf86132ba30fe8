// Recognises the contractions whose factors are bytes, perhaps less a zero point, or bytes and floats.
#pragma once

#include <einloom/graph/narrow_factors.hpp>
#include <einloom/plan/code.hpp>

namespace einloom::detail::contracting {

/// Slots are those of the stage.
struct factor_form {
  id values = none;  ///< `none` if the factor does other work
  dtype type = dtype::f32;
  id zero_read = none, zero_uniform = none;
};

constexpr factor_form form_of_factor(const word* words, id root) {
  const auto argument = [&](const instruction& of, int k) { return decode(words[of.arguments[k]]); };
  const auto is = [](const instruction& i, op operation, dtype type) {
    return i.kind == code_kind::apply && i.operation == operation && i.type == type;
  };
  const auto widens_load = [&](const instruction& i) {
    return is(i, op::cast, dtype::i32) && argument(i, 0).kind == code_kind::load &&
           is_byte(argument(i, 0).type);
  };
  instruction own = decode(words[root]);
  if (own.kind == code_kind::load) return {own.type == dtype::f32 ? own.slot : none};
  if (is(own, op::cast, dtype::f32)) own = argument(own, 0);
  const bool shifted = is(own, op::subtract, dtype::i32);
  const instruction wide = shifted ? argument(own, 0) : own;
  if (!widens_load(wide)) return {};
  factor_form form{argument(wide, 0).slot, argument(wide, 0).type};
  if (!shifted) return form;
  const instruction zero_point = argument(own, 1);
  if (zero_point.kind == code_kind::uniform) {
    form.zero_uniform = zero_point.slot;
  } else if (widens_load(zero_point) && argument(zero_point, 0).type == form.type) {
    form.zero_read = argument(zero_point, 0).slot;
  } else {
    return {};
  }
  return form;
}

struct narrow_form {
  factor_form factors[2];
  dtype sums;

  constexpr narrow_form(const word* words, id size)
      : factors{form_of_factor(words, decode(words[size - 2]).arguments[0]),
                form_of_factor(words, decode(words[size - 2]).arguments[1])},
        sums(decode(words[size - 1]).type) {}

  constexpr bool holds() const {
    const int bytes = (is_byte(factors[0].type) ? 1 : 0) + (is_byte(factors[1].type) ? 1 : 0);
    return factors[0].values != none && factors[1].values != none && bytes == (sums == dtype::i32 ? 2 : 1);
  }
};

template <class Code>
inline constexpr narrow_form narrow_form_of(Code::words, static_cast<id>(Code::size));

}  // namespace einloom::detail::contracting
