// A plan's code as formulas. A value that is used once is written where it is used.
#pragma once

#include <string>

#include <einloom/graph/print.hpp>
#include <einloom/plan/plan.hpp>

namespace einloom::detail {

/// `name` is for an operation that has no symbol.
inline formula operation_formula(op operation, const char* name, const formula* operands, int arity) {
  const formula &a = operands[0], &b = operands[1];
  switch (operation) {
    case op::add: return infix(a, " + ", b, precedence::sum);
    case op::subtract: return infix(a, " - ", b, precedence::sum);
    case op::multiply: return infix(a, " * ", b, precedence::product);
    case op::divide: return infix(a, " / ", b, precedence::product);
    case op::equal: return infix(a, " == ", b, precedence::comparison);
    case op::not_equal: return infix(a, " != ", b, precedence::comparison);
    case op::less: return infix(a, " < ", b, precedence::comparison);
    case op::less_equal: return infix(a, " <= ", b, precedence::comparison);
    case op::negative: return {text_of({"-", a.within(precedence::atom)}), precedence::product};
    default: break;
  }
  std::string all;
  for (int k = 0; k < arity; ++k) append_item(all, {operands[k].text});
  return {text_of({name, "(", all, ")"})};
}

/// The user's name for a buffer, or else x0 for an operand, y0 for a result and t0 for the rest.
inline std::string buffer_name(const plan& p, id buffer) {
  const plan_buffer& own = p.buffers[buffer];
  if (own.name != none) {
    const std::string name = p.names[own.name];
    int earlier = 0;
    for (id k = 0; k < buffer; ++k)
      earlier += p.buffers[k].name != none && name.compare(p.names[p.buffers[k].name]) == 0 ? 1 : 0;
    return earlier == 0 ? name : text_of({name, "#", earlier + 1});
  }
  if (own.kind == buffer_kind::slice) {
    std::string text = text_of({buffer_name(p, own.whole), "<"});
    for (int d = 0; d < own.along; ++d) text.append(":, ");
    return text_of({text, "step ", own.repeat, ">"});
  }
  if (own.kind == buffer_kind::input) return text_of({"x", own.slot});
  if (own.kind == buffer_kind::result) return result_name(p, own.slot);
  return text_of({"t", buffer - p.count_of(buffer_kind::input) - p.count_of(buffer_kind::result)});
}

/// Prints the prelude, and then any stages. Scalars appear as their values.
class code_printer {
 public:
  code_printer(const plan& p, const any_scalar* params, index_printer& index)
      : plan_(p), params_(params), index_(index), uniforms_(p.uniform_count()) {}

  std::string prelude(const std::string& indent) {
    return lines(plan_.prelude.begin(), plan_.prelude.size(), nullptr, indent);
  }
  std::string code(const stage& s, const std::string& indent) {
    if (s.kind == body::opaque) return call_line(s, indent);
    return lines(plan_.code.begin() + s.code.first, s.code.count, &s, indent);
  }

 private:
  /// A longer formula gets a line of its own.
  static constexpr std::size_t longest_operand = 40;

  std::string lines(const instruction* code, id count, const stage* s, const std::string& indent) {
    list<int> uses(count);
    for (id k = 0; k < count; ++k) {
      for (int a = 0; a < code[k].arity; ++a) ++uses[code[k].arguments[a]];
    }
    list<formula> values(count);
    std::string text;
    int variables = 0;
    for (id k = 0; k < count; ++k) {
      const instruction& i = code[k];
      formula operands[3];
      for (int a = 0; a < i.arity; ++a) {
        formula& operand = values[i.arguments[a]];
        const instruction& source = code[i.arguments[a]];
        const bool typed_scalar =
            s == nullptr && source.operation == op::cast && code[source.arguments[0]].arity == 0;
        const bool computed = source.kind == code_kind::apply && !typed_scalar && uses[i.arguments[a]] != 0;
        const bool too_long =
            operand.text.size() > longest_operand && (i.kind == code_kind::apply || s == nullptr);
        if (computed && (uses[i.arguments[a]] > 1 || too_long)) {
          const std::string name = text_of({s == nullptr ? "u" : "v", variables++});
          append(text, {indent, name, " = ", operand.text, "\n"});
          operand = {name};
          uses[i.arguments[a]] = 0;
        }
        operands[a] = operand;
      }
      if (s != nullptr && (i.kind == code_kind::store || i.kind == code_kind::fold)) {
        append(text, {indent, access_text(*s, i.slot), s->scatters ? " += " : " = ",
                      written(*s, i, operands[0].text), "\n"});
      } else {
        values[k] = value_of(i, s, operands);
      }
    }
    return text;
  }

  std::string call_line(const stage& s, const std::string& indent) const {
    const opaque_row& row = *plan_.opaques[s.call].row;
    std::string results, operands;
    id a = s.accesses.first, scalar = s.uniforms.first;
    for (id k = 0; k < s.read_count + s.uniforms.count; ++k) {
      append_item(operands, {has(row.scalars, k) ? uniforms_[scalar++].text
                                                 : buffer_name(plan_, plan_.accesses[a++].buffer)});
    }
    for (; a < s.accesses.end(); ++a) append_item(results, {buffer_name(plan_, plan_.accesses[a].buffer)});
    return text_of({indent, results, " = ", row.name, "(", operands, ")\n"});
  }

  formula value_of(const instruction& i, const stage* s, const formula* operands) {
    switch (i.kind) {
      case code_kind::load: return {access_text(*s, i.slot)};
      case code_kind::uniform: return uniforms_[s->uniforms.first + i.slot];
      case code_kind::apply:
        return operation_formula(i.operation, operation_name(plan_, i.operation, i.type, i.slot), operands,
                                 i.arity);
      case code_kind::store: return uniforms_[i.slot] = operands[0];
      case code_kind::constant: return {constant_text(plan_.constants[i.slot], i.type)};
      case code_kind::param: return {constant_text(params_[i.slot], i.type)};
      case code_kind::index: return {index_(i.slot)};
      case code_kind::fold: break;
    }
    return {};
  }

  std::string written(const stage& s, const instruction& i, const std::string& value) const {
    if (i.kind == code_kind::store && s.running == reducer::nothing) return value;
    std::string axes;
    for (int k = 0; k < max_rank; ++k) {
      if (has(s.reduced, k)) append_item(axes, {axis_letter(index_.letters[k])});
    }
    if (s.terms.begin != zero) append(axes, {" from ", index_(s.terms.begin)});
    if (s.terms.end != none) append(axes, {" up to ", index_(s.terms.end)});
    const bool folds = i.kind == code_kind::fold;
    return text_of({folds ? "" : "running ", name_of(folds ? i.how : s.running), " over ",
                    axes.empty() ? "no axis" : axes.c_str(), " of ", value});
  }

  std::string access_text(const stage& s, id slot) {
    const access& own = plan_.accesses[s.accesses.first + slot];
    if (own.buffer == none) return text_of({name_of(own.type), "(", index_.items(own.index), ")"});
    std::string lookups[max_arguments - 1];
    for (int k = 0; k < __builtin_popcount(own.looked_up); ++k) lookups[k] = access_text(s, own.lookups[k]);
    const std::string index =
        text_of({index_.items(own.index, own.looked_up, lookups), index_.condition(own.guard)});
    const std::string name = buffer_name(plan_, own.buffer);
    return index.empty() ? name : text_of({name, "[", index, "]"});
  }

  const plan& plan_;
  const any_scalar* params_;
  index_printer& index_;
  list<formula> uniforms_;
};

}  // namespace einloom::detail
