// What a graph means: each node in turn, in full, by plain loops. Passes, plans and back ends are tested
// against it.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include <einloom/graph/checks.hpp>
#include <einloom/graph/dense_values.hpp>
#include <einloom/graph/dynamic_forms.hpp>
#include <einloom/graph/scopes.hpp>

namespace einloom::detail {

struct dense_arguments {
  checked_vector<dense_values> inputs;
  checked_vector<any_scalar> params;

  /// The values of a program's uniform expressions. Its checks are not run.
  checked_vector<index_t> uniform_values(const index_pool& pool) const {
    auto shapes = checked_vector<tensor_data>::filled(inputs.count());
    for (index_t i = 0; i < inputs.count(); ++i) {
      for (int k = 0; k < inputs[i].rank; ++k) shapes[i].shape[k] = inputs[i].region[k].size();
    }
    auto values = checked_vector<index_t>::filled(pool.terms.size());
    evaluate_uniform(pool, {shapes.data(), params.data()}, values.data());
    return values;
  }
};

inline void run_checks(const tables& program, const index_values& values) {
  index_t witness = 0;
  for (const check& c : program.checks) {
    if (!holds(c, values, witness)) fail(c, values, witness);
  }
}

/// What each destination gets. It throws unless the windows cover every element once.
inline checked_vector<dense_values> join_windows(const tables& program, const index_values& values,
                                                 const checked_vector<dense_values>& results) {
  if (program.windows.empty()) return results;
  checked_vector<dense_values> joined;
  checked_vector<checked_vector<int>> writes;
  for (id r = 0; r < program.windows.size(); ++r) {
    const result_window& window = program.windows[r];
    const dense_values& part = results[r];
    if (window.destination == joined.count()) {
      joined.push_back({part.type, part.rank, values.whole(window.shape)});
      writes.push_back(checked_vector<int>::filled(joined.back().items.count()));
    }
    for_each_point(part.region, part.rank, [&](const index_t* point) {
      index_t moved[max_rank];
      for (int k = 0; k < part.rank; ++k) moved[k] = point[k] + values[program.tuples[window.origin][k]];
      const index_t at = joined.back().position(moved);
      joined.back().items[at] = part.items[part.position(point)];
      ++writes.back()[at];
    });
  }
  for (const checked_vector<int>& counts : writes) {
    for (const int count : counts) {
      if (count != 1) throw error("windows overlap, or leave a gap");
    }
  }
  return joined;
}

/// A coordinate that a gather has looked up, wrapped once and checked.
inline index_t looked_up_coordinate(const any_scalar& value, dtype type, int axis, index_t extent) {
  return wrap_index(type == dtype::u64 && value.whole < 0 ? index_max : value.whole, axis, extent);
}

/// A reduction by its definition, from left to right.
inline any_scalar reduce_in_order(reducer how, dtype type, const checked_vector<any_scalar>& items) {
  const auto holds_for = [&](op comparison, const any_scalar& a, const any_scalar& b) {
    return apply_dynamic(comparison, type, a, b).whole != 0;
  };
  if (finds_position(how)) {
    index_t best = 0;
    for (index_t k = 1; k < items.count() && holds_for(op::equal, items[best], items[best]); ++k) {
      const any_scalar &old = items[best], &next = items[k];
      if (how == reducer::argmax ? !holds_for(op::less_equal, next, old)
                                 : !holds_for(op::less_equal, old, next))
        best = k;
    }
    return {.whole = best};
  }
  if (how == reducer::deviation) {
    double sum = 0, squares = 0;
    for (const any_scalar& x : items) sum += x.real;
    const double mean = items.empty() ? 0 : sum / static_cast<double>(items.size());
    for (const any_scalar& x : items) squares += (x.real - mean) * (x.real - mean);
    return convert_dynamic({.real = squares}, dtype::f64, type);
  }
  const bool chooses = how == reducer::min || how == reducer::max;
  const op step = chooses ? (how == reducer::min ? op::minimum : op::maximum)
                          : (how == reducer::sum ? op::add : op::multiply);
  any_scalar total = visit_dtype(type, [&]<class T>(std::type_identity<T>) {
    if constexpr (!half_float<T>) {
      if (chooses) return to_scalar(extreme_of<T>(how == reducer::min));
    }
    return convert_dynamic({.whole = how == reducer::prod ? 1 : 0}, dtype::i64, type);
  });
  for (const any_scalar& x : items) total = apply_dynamic(step, type, total, x);
  return total;
}

/// Turns `line`, whose items are `step` apart, into its running sum or product.
inline void scan_in_order(reducer how, dtype type, any_scalar* line, index_t length, index_t step) {
  const kind own = kind_of(type);
  const dtype wide = own == kind::real ? dtype::f64 : own == kind::complex ? dtype::c128 : type;
  any_scalar carry;
  for (index_t k = 0; k < length; ++k) {
    any_scalar& x = line[k * step];
    carry = k == 0 ? x : apply_dynamic(how == reducer::sum ? op::add : op::multiply, wide, carry, x);
    x = convert_dynamic(carry, wide, type);
  }
}

/// The same for every line of `part` of `values` along the one axis in `axes`.
inline void scan_in_order(reducer how, dense_values& values, box part, axis_set axes) {
  const int along = __builtin_ctz(axes);
  if (part.empty(values.rank)) return;
  const index_t length = part[along].size();
  index_t step = 1;
  for (int k = along + 1; k < values.rank; ++k) step *= values.region[k].size();
  part[along].high = part[along].low;
  for_each_point(part, values.rank, [&](const index_t* point) {
    scan_in_order(how, values.type, &values.items[values.position(point)], length, step);
  });
}

/// The results of an opaque function, from its reference form.
inline checked_vector<dense_values> interpret_call(const opaque_call& call, const index_values& values,
                                                   checked_vector<dense_values> tensors,
                                                   const any_scalar* scalars) {
  if (call.row->reference == nullptr) throw error("an opaque function has no form for the interpreters");
  const index_t operands = tensors.count();
  for (int r = 0; r < call.shapes.size; ++r)
    tensors.push_back(
        {call.row->result_types[r], values.pool->tuples[call.shapes[r]].size, values.whole(call.shapes[r])});
  // An `any_scalar` has room for an element of any type.
  auto memory = checked_vector<checked_vector<any_scalar>>::filled(tensors.count());
  auto spans = checked_vector<tensor_data>::filled(tensors.count());
  const auto transfer = [&](index_t k, bool to_span) {
    visit_dtype(tensors[k].type, [&]<class T>(std::type_identity<T>) {
      std::byte* at = spans[k].data;
      for (any_scalar& x : tensors[k].items) {
        T item = from_scalar<T>(x);
        to_span ? std::memcpy(at, &item, sizeof item)
                : std::memcpy(static_cast<void*>(&item), at, sizeof item);
        x = to_scalar(item);
        at += sizeof item;
      }
    });
  };
  for (index_t k = 0; k < tensors.count(); ++k) {
    memory[k] = tensors[k].items;
    spans[k] = {reinterpret_cast<std::byte*>(memory[k].data()), {}, {}};
    for (int d = 0; d < tensors[k].rank; ++d) spans[k].shape[d] = tensors[k].region[d].size();
    set_row_major(spans[k], tensors[k].rank);
    transfer(k, true);
  }
  call.row->reference({&spans[operands], spans.data(), scalars, call.function});
  for (index_t k = operands; k < tensors.count(); ++k) transfer(k, false);
  return {tensors.begin() + operands, tensors.end()};
}

class graph_interpreter {
 public:
  graph_interpreter(const graph& g, const dense_arguments& given)
      : graph_(g), given_(given), uniform_(given.uniform_values(g)), values_{&g, uniform_.data()} {}

  checked_vector<dense_values> run() {
    run_checks(graph_, values_);
    computed_ = checked_vector<dense_values>::filled(graph_.nodes.size());
    outcomes_ = checked_vector<checked_vector<dense_values>>::filled(graph_.nodes.size());
    run_scope(none, 0);
    checked_vector<dense_values> results;
    for (const id n : graph_.results) results.push_back(computed_[n]);
    return join_windows(graph_, values_, results);
  }

 private:
  dense_values blank(const node& n) const {
    return {n.type, graph_.tuples[n.shape].size, values_.whole(n.shape)};
  }

  void run_scope(id scope, index_t step) {
    list<bool> finished(graph_.scans.size());
    for (id k = 0; k < graph_.nodes.size(); ++k) {
      const node& n = graph_.nodes[k];
      if (larger(varies_[k].scope, none) != scope) continue;
      if (ends_scan(n) && !std::exchange(finished[n.slot], true)) run_scan(n.slot);
      if (n.kind == node_kind::last) computed_[k] = computed_[n.arguments[0]];
      if (n.kind == node_kind::opaque) outcomes_[k] = call(k);
      if (n.kind == node_kind::slice) {
        const dense_values& whole = computed_[n.arguments[0]];
        dense_values& part = computed_[k] = blank(n);
        for_each_in_slice(part, whole, __builtin_ctz(n.axes), step,
                          [&](index_t to, index_t from) { part.items[to] = whole.items[from]; });
      }
      if (n.is_of_scan() || !n.has_value()) continue;
      dense_values own = blank(n);
      index_t next = 0;
      for_each_point(own.region, own.rank,
                     [&](const index_t* point) { own.items[next++] = element_of(n, point); });
      if (n.kind == node_kind::prefix) scan_in_order(n.how, own, own.region, n.axes);
      if (n.kind == node_kind::scatter) add_terms(n, own);
      computed_[k] = std::move(own);
    }
  }

  void run_scan(id scan) {
    const auto for_each = [&](node_kind kind, auto visit) {
      for (id k = 0; k < graph_.nodes.size(); ++k) {
        if (graph_.nodes[k].kind == kind && graph_.nodes[k].slot == scan)
          visit(computed_[k], graph_.nodes[k]);
      }
    };
    const auto take_argument = [&](dense_values& own, const node& n) { own = computed_[n.arguments[0]]; };
    for_each(node_kind::carry, take_argument);
    for_each(node_kind::stacked, [&](dense_values& own, const node& n) { own = blank(n); });
    const index_t steps = values_[graph_.scans[scan].count];
    for (index_t taken = 0; taken < steps; ++taken) {
      const index_t step = graph_.scans[scan].position(taken, steps);
      run_scope(scan, step);
      for_each(node_kind::stacked, [&](dense_values& whole, const node& n) {
        const dense_values& part = computed_[n.arguments[0]];
        for_each_in_slice(part, whole, 0, step,
                          [&](index_t from, index_t to) { whole.items[to] = part.items[from]; });
      });
      for_each(node_kind::feedback, take_argument);
      for_each(node_kind::feedback,
               [&](const dense_values& next, const node& n) { computed_[n.arguments[1]] = next; });
    }
  }

  any_scalar element_of(const node& n, const index_t* point) const {
    switch (n.kind) {
      case node_kind::input: return given_.inputs[n.slot].items[given_.inputs[n.slot].position(point)];
      case node_kind::param: return given_.params[n.slot];
      case node_kind::constant: return graph_.constants[n.slot];
      case node_kind::iota:
        return convert_dynamic({.whole = values_.at(graph_.tuples[n.index][0], point)}, dtype::i64, n.type);
      case node_kind::reindex:
      case node_kind::gather: return moved(n, point);
      case node_kind::reduce: return reduced(n, point);
      case node_kind::prefix: return operand(n, 0, point);
      case node_kind::scatter: return operand(n, scatter_start, point);
      case node_kind::outcome:
        return outcomes_[n.arguments[0]][n.slot].broadcast_to(point, graph_.tuples[n.shape].size);
      default: break;
    }
    any_scalar operands[max_arguments];
    for (int k = 0; k < n.arity; ++k) operands[k] = operand(n, k, point);
    if (n.operation == op::custom) return graph_.customs[n.slot]->interpret(operands);
    return apply_dynamic(n.operation, graph_.nodes[n.arguments[n.arity - 1]].type, n.type, operands);
  }

  const any_scalar& operand(const node& n, int k, const index_t* point) const {
    return computed_[n.arguments[k]].broadcast_to(point, graph_.tuples[n.shape].size);
  }

  checked_vector<dense_values> call(id n) const {
    const opaque_call& made = graph_.opaques[graph_.nodes[n].slot];
    const list<id> operands = graph_.operands_of(n);
    checked_vector<dense_values> tensors;
    checked_vector<any_scalar> scalars;
    for (id k = 0; k < operands.size(); ++k) {
      const dense_values& own = computed_[operands[k]];
      has(made.row->scalars, k) ? scalars.push_back(own.items[0]) : tensors.push_back(own);
    }
    return interpret_call(made, values_, tensors, scalars.data());
  }

  any_scalar moved(const node& n, const index_t* point) const {
    if (values_.at(n.guard, point) == 0) return {};
    const dense_values& from = computed_[n.arguments[0]];
    index_t at[max_rank];
    for (int k = 0, lookup = 1; k < from.rank; ++k) {
      at[k] = values_.at(graph_.tuples[n.index][k], point);
      if (n.kind != node_kind::gather || !has(n.axes, k)) continue;
      const dtype type = graph_.nodes[n.arguments[lookup]].type;
      at[k] = looked_up_coordinate(operand(n, lookup++, point), type, k, from.region[k].size());
    }
    return from.items[from.position(at)];
  }

  any_scalar reduced(const node& n, const index_t* point) const {
    const dense_values& from = computed_[n.arguments[0]];
    box part = from.region;
    for (int k = 0, own = 0; k < from.rank; ++k) {
      if (!has(n.axes, k)) part[k] = {point[own], point[own]};
      if (!has(n.axes, k) || n.keepdims) ++own;
    }
    checked_vector<any_scalar> items;
    for_each_point(part, from.rank,
                   [&](const index_t* at) { items.push_back(from.items[from.position(at)]); });
    return reduce_in_order(n.how, from.type, items);
  }

  void add_terms(const node& n, dense_values& totals) const {
    const dense_values &terms = computed_[n.arguments[scatter_terms]],
                       &lookup = computed_[n.arguments[scatter_lookup]];
    const int along = __builtin_ctz(n.axes);
    for_each_point(terms.region, terms.rank, [&](const index_t* point) {
      index_t at[max_rank];
      for (int k = 0; k < totals.rank; ++k) {
        at[k] = k != along ? point[k < along ? k : k + terms.rank - totals.rank]
                           : looked_up_coordinate(lookup.broadcast_to(point, terms.rank), lookup.type, k,
                                                  totals.region[k].size());
      }
      any_scalar& total = totals.items[totals.position(at)];
      total = apply_dynamic(op::add, n.type, total, terms.items[terms.position(point)]);
    });
  }

  const graph& graph_;
  const dense_arguments& given_;
  checked_vector<index_t> uniform_;
  index_values values_;
  list<variation> varies_ = variations(graph_);
  checked_vector<dense_values> computed_;
  checked_vector<checked_vector<dense_values>> outcomes_;  ///< for each node, if it is opaque
};

/// The results of `g`. Throws what its checks throw.
inline checked_vector<dense_values> interpret(const graph& g, const dense_arguments& given) {
  return graph_interpreter(g, given).run();
}

}  // namespace einloom::detail
