// The table of rewrite rules on element-wise work. It also drives their tests, so every rule must fire
// and keep its values. Unless it is `relaxed_arithmetic`, a rule keeps NaN, infinity and signed zeros.
#pragma once

#include <cstdint>

#include <einloom/graph/graph.hpp>

namespace einloom::detail {

enum class token_kind : std::uint8_t {
  variable,      ///< matches anything; `value` is 0 or 1
  number,        ///< matches a constant of that value and sign
  power_of_two,  ///< matches such a constant, and then stands for its reciprocal
  nonzero,       ///< matches any moderate constant but 0, and then stands for its reciprocal
  operation,
};

struct token {
  token_kind kind = token_kind::variable;
  op operation = op::cast;
  double value = 0;
};

/// A tree of operations, in prefix order.
struct pattern {
  token tokens[8]{};
  int size = 0;

  constexpr pattern(token leaf) : tokens{leaf}, size(1) {}
  constexpr pattern(double number) : pattern(token{token_kind::number, op::cast, number}) {}
  constexpr pattern(op operation, const pattern& a) : pattern(token{token_kind::operation, operation}) {
    append(a);
  }
  constexpr pattern(op operation, const pattern& a, const pattern& b) : pattern(operation, a) { append(b); }

 private:
  constexpr void append(const pattern& other) {
    for (int k = 0; k < other.size; ++k) tokens[size++] = other.tokens[k];
  }
};

/// `from` becomes `to`, on operands of the `kinds`. A constant on the left of a commutative operation
/// has been moved to its right.
struct rule {
  technique group;
  std::uint8_t kinds;
  pattern from, to;
};

namespace rules {

inline constexpr pattern x = token{token_kind::variable, op::cast, 0},
                         y = token{token_kind::variable, op::cast, 1};
inline constexpr pattern power_of_two = token{token_kind::power_of_two}, nonzero = token{token_kind::nonzero};
inline constexpr technique no_op = technique::no_op_removal, algebra = technique::algebra,
                           strength = technique::strength_reduction, relaxed = technique::relaxed_arithmetic;

/// Rules with one operation at their root are together.
inline constexpr rule table[] = {
    {no_op, whole_kinds, {op::add, x, 0.0}, x},
    {no_op, reals, {op::add, x, -0.0}, x},
    {relaxed, reals, {op::add, x, 0.0}, x},
    {algebra, ordered_numbers, {op::add, x, {op::negative, y}}, {op::subtract, x, y}},
    {no_op, ordered_numbers, {op::subtract, x, 0.0}, x},
    {algebra, integers, {op::subtract, x, x}, 0.0},
    {relaxed, reals, {op::subtract, x, x}, 0.0},
    {algebra, ordered_numbers, {op::subtract, x, {op::negative, y}}, {op::add, x, y}},
    {algebra, integers, {op::subtract, {op::add, x, y}, y}, x},
    {relaxed, reals, {op::subtract, {op::add, x, y}, y}, x},
    {no_op, booleans | ordered_numbers, {op::multiply, x, 1.0}, x},
    {algebra, whole_kinds, {op::multiply, x, 0.0}, 0.0},
    {relaxed, reals, {op::multiply, x, 0.0}, 0.0},
    {strength, reals, {op::multiply, x, -1.0}, {op::negative, x}},
    {algebra, ordered_numbers, {op::multiply, {op::negative, x}, {op::negative, y}}, {op::multiply, x, y}},
    {relaxed, reals, {op::multiply, {op::exp, x}, {op::exp, y}}, {op::exp, {op::add, x, y}}},
    {relaxed, reals, {op::multiply, {op::sqrt, x}, {op::sqrt, x}}, x},
    {no_op, reals, {op::divide, x, 1.0}, x},
    {strength, reals, {op::divide, x, power_of_two}, {op::multiply, x, power_of_two}},
    {relaxed, reals, {op::divide, x, nonzero}, {op::multiply, x, nonzero}},
    {no_op, integers, {op::floor_divide, x, 1.0}, x},
    {no_op, ordered_numbers, {op::pow, x, 1.0}, x},
    {algebra, ordered_numbers, {op::pow, x, 0.0}, 1.0},
    {strength, ordered_numbers, {op::pow, x, 2.0}, {op::multiply, x, x}},
    {relaxed, complexes, {op::pow, x, 2.0}, {op::multiply, x, x}},
    {strength, ordered_numbers, {op::pow, x, 3.0}, {op::multiply, {op::multiply, x, x}, x}},
    {strength,
     ordered_numbers,
     {op::pow, x, 4.0},
     {op::multiply, {op::multiply, x, x}, {op::multiply, x, x}}},
    {strength, reals, {op::pow, x, -1.0}, {op::divide, 1.0, x}},
    {relaxed, reals, {op::pow, x, 0.5}, {op::sqrt, x}},
    {strength, reals, {op::pow, 2.0, x}, {op::exp2, x}},
    {algebra, number_kinds, {op::negative, {op::negative, x}}, x},
    {algebra, ordered_numbers, {op::abs, {op::abs, x}}, {op::abs, x}},
    {algebra, reals, {op::abs, {op::negative, x}}, {op::abs, x}},
    {algebra, all_kinds, {op::maximum, x, x}, x},
    {algebra, all_kinds, {op::minimum, x, x}, x},
    {algebra, whole_kinds, {op::bitwise_and, x, x}, x},
    {algebra, whole_kinds, {op::bitwise_or, x, x}, x},
    {algebra, whole_kinds, {op::invert, {op::invert, x}}, x},
    {relaxed, reals, {op::sqrt, {op::multiply, x, x}}, {op::abs, x}},
    {relaxed, reals, {op::exp, {op::log, x}}, x},
    {relaxed, reals, {op::log, {op::exp, x}}, x},
    {algebra, reals, {op::cos, {op::negative, x}}, {op::cos, x}},
    {algebra, complexes, {op::conj, {op::conj, x}}, x},
};

/// For each operation, where its rules start and end.
struct directory {
  int first[op_count]{}, last[op_count]{};
  constexpr directory() {
    int position = 0;
    for (const rule& r : table) {
      const int root = static_cast<int>(r.from.tokens[0].operation);
      if (last[root] == 0) first[root] = position;
      last[root] = ++position;
    }
  }
};
inline constexpr directory by_operation;

}  // namespace rules
}  // namespace einloom::detail
