// Index expressions, nodes and graphs as text, in any locale. `graph_text` dumps any step of the pipeline.
#pragma once

#include <initializer_list>
#include <string>

#include <einloom/core/element_text.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/graph/arguments.hpp>

namespace einloom::detail {

/// Every program parses the printers, and `text_of({...})` costs it less than a chain of `+` does.
struct text_piece {
  text_piece(const char* given) : text(given) {}
  text_piece(const std::string& given) : text(given.c_str()) {}
  text_piece(index_t given) : number(given) {}
  const char* text = nullptr;
  index_t number = 0;
};

EINLOOM_NOINLINE inline void append(std::string& to, std::initializer_list<text_piece> pieces) {
  for (const text_piece& piece : pieces) {
    to.append(piece.text != nullptr ? piece.text : std::to_string(piece.number).c_str());
  }
}

EINLOOM_NOINLINE inline std::string text_of(std::initializer_list<text_piece> pieces) {
  std::string text;
  append(text, pieces);
  return text;
}

/// Appends to a list that is separated by commas.
inline void append_item(std::string& to, std::initializer_list<text_piece> pieces) {
  if (!to.empty()) to.append(", ");
  append(to, pieces);
}

/// How tightly a formula holds together.
enum class precedence { disjunction, conjunction, comparison, sum, product, atom };

struct formula {
  std::string text;
  precedence level = precedence::atom;

  std::string within(precedence least) const { return level >= least ? text : text_of({"(", text, ")"}); }
};

/// Sums and products group to the left.
inline formula infix(const formula& a, const char* symbol, const formula& b, precedence level) {
  const auto tighter = static_cast<precedence>(static_cast<int>(level) + 1);
  return {text_of({a.within(level == precedence::comparison ? tighter : level), symbol, b.within(tighter)}),
          level};
}

/// i, j, k and so on.
inline std::string axis_letter(int axis) { return {"ijklmnopqrabcdefghsuvwyz"[axis]}; }

/// Whether `e` is 0 or 1 by its form: a comparison, its negation, or a product or maximum of such.
constexpr bool is_condition(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  if (term.kind == ix_kind::multiply || term.kind == ix_kind::maximum)
    return is_condition(pool, term.a) && is_condition(pool, term.b);
  if (term.kind == ix_kind::subtract) return term.a == one && is_condition(pool, term.b);
  return term.kind == ix_kind::less || term.kind == ix_kind::equal;
}

inline formula index_formula(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  const bool binary = term.kind > ix_kind::param;
  const formula a = binary ? index_formula(pool, term.a) : formula{};
  const formula b = binary ? index_formula(pool, term.b) : formula{};
  if (term.kind == ix_kind::add && pool.is_constant(term.b) && pool.terms[term.b].value < 0)
    return infix(a, " - ", {b.text.substr(1)}, precedence::sum);
  if (term.kind == ix_kind::multiply && is_condition(pool, e))
    return {text_of({a.within(precedence::conjunction), " && ", b.within(precedence::conjunction)}),
            precedence::conjunction};
  if (term.kind == ix_kind::maximum && is_condition(pool, e))
    return {text_of({a.text, " || ", b.text}), precedence::disjunction};
  if (term.kind == ix_kind::subtract && term.a == one && pool.terms[term.b].kind == ix_kind::less) {
    const ix_node& less = pool.terms[term.b];
    return infix(index_formula(pool, less.a), " >= ", index_formula(pool, less.b), precedence::comparison);
  }
  const char* function = "";
  switch (term.kind) {
    case ix_kind::constant: return {text_of({term.value})};
    case ix_kind::axis: return {axis_letter(term.a)};
    case ix_kind::extent: return {text_of({"x", term.a, ".extent(", term.b, ")"})};
    case ix_kind::param: return {text_of({"p", term.a})};
    case ix_kind::add: return infix(a, " + ", b, precedence::sum);
    case ix_kind::subtract: return infix(a, " - ", b, precedence::sum);
    case ix_kind::multiply: return infix(a, " * ", b, precedence::product);
    case ix_kind::divide: return infix(a, " // ", b, precedence::product);
    case ix_kind::modulo: return infix(a, " % ", b, precedence::product);
    case ix_kind::less: return infix(a, " < ", b, precedence::comparison);
    case ix_kind::equal: return infix(a, " == ", b, precedence::comparison);
    case ix_kind::minimum: function = "min"; break;
    case ix_kind::maximum: function = "max"; break;
    case ix_kind::mirror: function = "mirror"; break;
    case ix_kind::broadcast: function = "broadcast"; break;
    case ix_kind::stretch: function = "stretch"; break;
  }
  return {text_of({function, "(", a.text, ", ", b.text, ")"})};
}

/// Prints the index expressions of a pool. Given their values, it puts in numbers and simplifies.
class index_printer {
 public:
  /// Axis k has the letter of `letters[k]`.
  dims letters;

  explicit index_printer(const index_pool& pool, const index_t* values = nullptr)
      : pool_(pool), values_(values) {
    for (int k = 0; k < max_rank; ++k) letters.push(k);
    settled_.start();
  }

  std::string operator()(ix e) {
    return values_ == nullptr ? index_formula(pool_, e).text : index_formula(settled_, settle(e)).text;
  }

  /// "i, j + 1". Along the axes in `replaced` it shows `replacements`, in order.
  std::string items(id tuple, axis_set replaced = 0, const std::string* replacements = nullptr) {
    std::string text;
    for (int k = 0; k < pool_.tuples[tuple].size; ++k)
      append_item(text, {has(replaced, k) ? *replacements++ : (*this)(pool_.tuples[tuple][k])});
    return text;
  }

  /// "float32(2, 3)"
  std::string type_and_shape(dtype type, id shape) {
    return text_of({name_of(type), "(", items(shape), ")"});
  }

  /// " if i < 3", or nothing for a guard that always holds.
  std::string condition(ix guard) {
    const std::string text = (*this)(guard);
    return text.compare("1") == 0 ? std::string() : text_of({" if ", text});
  }

 private:
  ix settle(ix e) {
    const ix_node& term = pool_.terms[e];
    if (term.axes == 0) return settled_.number(values_[e]);
    if (term.kind == ix_kind::axis) return settled_.axis(letters[term.a]);
    const ix a = settle(term.a);
    return settled_.binary(term.kind, a, settle(term.b));
  }

  const index_pool& pool_;
  const index_t* values_;
  index_pool settled_;
};

inline std::string constant_text(const any_scalar& value, dtype type) {
  if (type == dtype::boolean) return value.whole != 0 ? "true" : "false";
  if (type == dtype::u64) return std::to_string(static_cast<std::uint64_t>(value.whole));
  if (kind_of(type) == kind::integer) return std::to_string(value.whole);
  const auto part = [type](double x) {
    return real_dtype(type) == dtype::f64 ? real_text(x, true, false)
                                          : real_text(static_cast<float>(x), true, false);
  };
  if (kind_of(type) == kind::real) return part(value.real);
  return text_of({"complex(", part(value.real), ", ", part(value.imag), ")"});
}

/// A cast has the name of its type, and a user's function its own.
inline const char* operation_name(const tables& owner, op operation, dtype type, id slot) {
  if (operation == op::custom) return owner.customs[slot]->name;
  return operation == op::cast ? name_of(type) : row_of(operation).name;
}

/// As in `fusion_traits`.
constexpr const char* name_of(technique t) {
  switch (t) {
    case technique::no_op_removal: return "no_op_removal";
    case technique::constant_folding: return "constant_folding";
    case technique::algebra: return "algebra";
    case technique::strength_reduction: return "strength_reduction";
    case technique::common_subexpressions: return "common_subexpressions";
    case technique::dead_code: return "dead_code";
    case technique::sinking: return "sinking";
    case technique::unrolling: return "unrolling";
    case technique::unwrapping: return "unwrapping";
    case technique::form_fma: return "form_fma";
    case technique::vertical_fusion: return "vertical_fusion";
    case technique::sibling_fusion: return "sibling_fusion";
    case technique::contraction: return "contraction";
    case technique::online_softmax: return "online_softmax";
    case technique::layout: return "layout";
    case technique::schedule_propagation: return "schedule_propagation";
    case technique::subprograms: return "subprograms";
    case technique::memory_planning: return "memory_planning";
    case technique::hoisting: return "hoisting";
    case technique::weight_folding: return "weight_folding";
    case technique::integer_products: return "integer_products";
    case technique::relaxed_arithmetic: return "relaxed_arithmetic";
    case technique::recomputation: return "recomputation";
    case technique::float16_factors: return "float16_factors";
    case technique::bfloat16_factors: return "bfloat16_factors";
  }
  return "";
}

/// "algebra (2), form_fma (1)"
inline std::string fired_text(const graph& g) {
  std::string text;
  for (int k = 0; k <= static_cast<int>(technique::bfloat16_factors); ++k) {
    int count = 0;
    for (const technique t : g.fired) count += static_cast<int>(t) == k ? 1 : 0;
    if (count != 0) append_item(text, {name_of(static_cast<technique>(k)), " (", count, ")"});
  }
  return text;
}

/// What a node does to its arguments.
inline std::string action_text(const graph& g, const node& n, index_printer& index) {
  std::string axes, lookups[max_arguments];
  for (int k = 0; k < max_rank; ++k) {
    if (has(n.axes, k)) append_item(axes, {k});
  }
  for (std::string& lookup : lookups) lookup.push_back('*');
  switch (n.kind) {
    case node_kind::input: return text_of({"x", n.slot});
    case node_kind::param: return text_of({"p", n.slot});
    case node_kind::constant: return constant_text(g.constants[n.slot], n.type);
    case node_kind::iota: return text_of({"iota[", index.items(n.index), "]"});
    case node_kind::map: return n.is(op::cast) ? "cast" : operation_name(g, n.operation, n.type, n.slot);
    case node_kind::reindex:
      return text_of({"reindex[", index.items(n.index), index.condition(n.guard), "]"});
    case node_kind::reduce:
      return text_of(
          {n.contracts ? "contract" : name_of(n.how), "<", axes, n.keepdims ? ", keepdims>" : ">"});
    case node_kind::gather:
      return text_of({"gather[", index.items(n.index, n.axes, lookups), index.condition(n.guard), "]"});
    case node_kind::prefix: return text_of({"cum", name_of(n.how), "<", axes, ">"});
    case node_kind::scatter: return text_of({"scatter_add<", axes, ">"});
    case node_kind::bundle: return "bundle";
    case node_kind::opaque: return g.opaques[n.slot].row->name;
    case node_kind::outcome: return text_of({"result<", n.slot, ">"});
    case node_kind::carry: return text_of({"carry<scan ", n.slot, ">"});
    case node_kind::slice:
      return text_of(
          {"slice<scan ", n.slot, g.scans[n.slot].reversed ? " backward, axis " : ", axis ", axes, ">"});
    case node_kind::feedback: return text_of({"feedback<scan ", n.slot, ">"});
    case node_kind::last: return text_of({"last<scan ", n.slot, ">"});
    case node_kind::stacked: return text_of({"stacked<scan ", n.slot, ">"});
  }
  return "";
}

/// "%2 = add(%0, %1) : float32(2, 3)"
inline std::string node_text(const graph& g, id position, index_printer& index) {
  const node& n = g.nodes[position];
  std::string text = text_of({"%", position, " = ", action_text(g, n, index)});
  for (int k = 0; k < n.arity; ++k)
    append(text, {k == 0 ? "(%" : ", %", n.arguments[k], k + 1 == n.arity ? ")" : ""});
  if (n.has_value()) append(text, {" : ", index.type_and_shape(n.type, n.shape)});
  if (n.innermost != none) append(text, {" with axis ", n.innermost, " innermost"});
  if (n.within >= 0) append(text, {" in scan ", n.within});
  if (n.within == set_up && !n.uniform) text.append(" frozen");
  if (n.name != none) append(text, {" named ", g.names[n.name]});
  return text;
}

inline std::string check_text(const check& c, index_printer& index) {
  std::string text = text_of({"check ", c.operation, ": "});
  switch (c.kind) {
    case check_kind::broadcast:
      append(text, {"(", index.items(c.first), ") broadcasts with (", index.items(c.second), ")"});
      break;
    case check_kind::shape: append(text, {index(c.value)}); break;
    case check_kind::read:
    case check_kind::fit:
      append(text, {index(c.value), " is from ", index(c.low), " to ", index(c.high), " over (",
                    index.items(c.first), ")", index.condition(c.guard)});
      break;
  }
  return text;
}

/// "y1", or "y1.2" for the third part of that destination.
inline std::string result_name(const tables& t, id result) {
  const id whole = t.destination_of(result);
  id earlier = 0, parts = 0;
  for (id r = 0; r < t.windows.size(); ++r) {
    parts += t.windows[r].destination == whole ? 1 : 0;
    if (r < result) earlier = parts;
  }
  return parts > 1 ? text_of({"y", whole, ".", earlier}) : text_of({"y", whole});
}

/// " at (2, 0) in y1", if any result is a part of its destination.
inline std::string window_text(const tables& t, id result, index_printer& index) {
  if (t.windows.empty()) return {};
  return text_of({" at (", index.items(t.windows[result].origin), ") in y", t.destination_of(result)});
}

/// A line for each node, check and root. With the `values` of its uniform expressions, extents are numbers.
inline std::string graph_text(const graph& g, const index_t* values = nullptr) {
  index_printer index(g, values);
  std::string text;
  for (id n = 0; n < g.nodes.size(); ++n) append(text, {node_text(g, n, index), "\n"});
  for (const check& c : g.checks) append(text, {check_text(c, index), "\n"});
  for (const id n : g.kept) append(text, {"keep %", n, "\n"});
  for (id r = 0; r < g.results.size(); ++r)
    append(text, {"return %", g.results[r], window_text(g, r, index), "\n"});
  return text;
}

}  // namespace einloom::detail
