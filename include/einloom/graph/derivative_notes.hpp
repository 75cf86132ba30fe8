// What tracing says about a node whose derivative is not that of its formula. Only a builder has notes, and
// only while it traces a function that is being differentiated.
#pragma once

#include <cstdint>

#include <einloom/graph/list.hpp>

namespace einloom::detail {

struct builder;

enum class note_kind : std::uint8_t {
  constant,       ///< nothing flows through it
  slope,          ///< it is an element-wise function of `operand`, with the derivative `slope`, maybe a bool
  first_extreme,  ///< a reduction whose derivative goes to the first of equal extremes
  ruled,          ///< a result of `ruled_calls[call]`
};

struct derivative_note {
  id node = 0;
  note_kind kind = note_kind::constant;
  id operand = none, slope = none, call = none;
};

enum class rule_kind : std::uint8_t {
  backward,  ///< from a cotangent for each result, it makes one for each operand, or `none`
  forward,   ///< from a tangent for each operand, it makes one for each result
  again,     ///< it makes the results anew, and those are differentiated
};

/// What a rule is called on. `indices` are the operands that are symbolic integers.
struct rule_frame {
  list<id> operands, results, indices, given;
};

/// A call of a function that brings its own derivative. Its results are consecutive nodes.
struct ruled_call {
  rule_kind kind = rule_kind::backward;
  list<id> (*rule)(builder&, const rule_frame&) = nullptr;
  id first_operand = 0, operand_count = 0, index_count = 0;  ///< in `ruled_operands`, with the indices last
  id first_result = 0, result_count = 0;
  id first_name = 0, last_name = 0;  ///< those that were given during the call
};

struct derivative_notes {
  int open_derivatives = 0;
  list<derivative_note> notes;
  list<ruled_call> ruled_calls;
  list<id> ruled_operands;
};

}  // namespace einloom::detail
