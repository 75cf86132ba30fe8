// Most of the work on `bfloat16` is rounding. This finds what a stage's code knows about each such cast, so
// that a back end that rounds with integer steps can leave some out. No value depends on it.
#pragma once

#include <einloom/plan/plan.hpp>

namespace einloom::detail {

using rounding_hints = unsigned;
/// Any NaN is made by the hardware or comes from a `bfloat16`, so the low half of its bits is 0.
inline constexpr rounding_hints has_short_nans = 1;
/// The top half of the bits is already the result.
inline constexpr rounding_hints needs_no_rounding = 2;
inline constexpr rounding_hints is_only_stored = 4;

constexpr bool rounds_to_bfloat16(const instruction* code, id k) {
  return code[k].type == dtype::bf16 && code[k].kind == code_kind::apply && code[k].operation == op::cast &&
         code[code[k].arguments[0]].type == dtype::f32;
}

class rounding_analysis {
 public:
  constexpr rounding_analysis(const plan& p, const stage& s)
      : plan_(p), code_(p.code.begin() + s.code.first), known_(s.code.count), computed_on_(s.code.count) {
    list<rounding_hints> scalars(p.prelude.size()), uniforms(p.uniform_count());
    for (id k = 0; k < p.prelude.size(); ++k) {
      const instruction& own = p.prelude[k];
      scalars[k] = known_of(own, scalars);
      if (own.kind == code_kind::store) uniforms[own.slot] = scalars[own.arguments[0]];
    }
    for (id k = 0; k < s.code.count; ++k) {
      const instruction& own = code_[k];
      known_[k] =
          own.kind == code_kind::uniform ? uniforms[s.uniforms.first + own.slot] : known_of(own, known_);
      for (int a = 0; a < own.arity && own.kind != code_kind::store; ++a)
        computed_on_[own.arguments[a]] = true;
    }
  }

  /// For an instruction that `rounds_to_bfloat16`.
  constexpr rounding_hints hints_for(id k) const {
    return known_[code_[k].arguments[0]] | (computed_on_[k] ? 0 : is_only_stored);
  }

 private:
  static constexpr rounding_hints both = has_short_nans | needs_no_rounding;

  constexpr rounding_hints known_of(const instruction& own, const list<rounding_hints>& earlier) const {
    if (own.type == dtype::bf16 || size_of(own.type) == 1) return both;
    if (own.type != dtype::f32) return kind_of(own.type) == kind::integer ? has_short_nans : 0;
    if (own.kind == code_kind::constant) {
      const double value = plan_.constants[own.slot].real;
      return value != value ? 0 : static_cast<double>(bfloat16(value)) == value ? both : has_short_nans;
    }
    if (own.kind != code_kind::apply) return 0;
    rounding_hints shared = both;
    for (int a = 0; a < own.arity; ++a) shared &= earlier[own.arguments[a]];
    switch (own.operation) {
      case op::cast:
      case op::where:
      case op::negative:
      case op::abs:
      case op::copysign: return shared;
      // These may set every bit of a NaN.
      case op::maximum:
      case op::minimum: return shared & needs_no_rounding;
      case op::add:
      case op::subtract:
      case op::multiply:
      case op::divide:
      case op::fma:
      case op::sqrt: return shared & has_short_nans;
      default: return 0;
    }
  }

  const plan& plan_;
  const instruction* code_;
  list<rounding_hints> known_;
  list<bool> computed_on_;
};

}  // namespace einloom::detail
