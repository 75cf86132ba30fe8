// Appends nodes to a graph, inferring their shapes and recording the checks that they need.
#pragma once

#include <einloom/core/promotion.hpp>
#include <einloom/graph/constant.hpp>
#include <einloom/graph/derivative_notes.hpp>
#include <einloom/graph/graph.hpp>

namespace einloom::detail {

struct builder : graph, derivative_notes {
  technique_set allowed = default_techniques;  ///< given to every new node
  dims scope;                                  ///< the extents of the open `compute` and `sum_over` axes
  const void* scope_keys[max_rank]{};          ///< which axis each of those is
  axis_set open_axes = 0;                      ///< the rest of `scope` is closed, and has extent 1
  ix scope_origins[max_rank]{};                ///< what the user's index is where each axis is 0
  axis_set dependent_axes = 0;                 ///< the open axes whose bounds depend on others
  ix scope_restrictions[max_rank]{};           ///< for each of those, where it is within its bounds
  id within = none;                            ///< the scan whose step is being traced
  id input_count = 0, param_count = 0;
  list<const char*> cut_names;  ///< where the back halves that are being traced begin
  /// What `named` returns for its node. Only the trace of a cut changes it.
  id (*after_naming)(builder&, id, bool is_whole) = &as_named;

  static constexpr id as_named(builder&, id n, bool) { return n; }

  constexpr builder() { start(); }
  /// Continues from the tables of `from`, with no nodes.
  constexpr explicit builder(const tables& from) { static_cast<tables&>(*this) = from; }

  constexpr graph finish() { return static_cast<graph&&>(*this); }

  constexpr id append(node n) {
    n.allowed = allowed;
    n.within = within;
    return nodes.push(n);
  }

  /// A negative entry of `extents` is only known at run time.
  constexpr id input(dtype type, int rank, const index_t* extents) {
    dims shape;
    for (int k = 0; k < rank; ++k) shape.push(extents[k] < 0 ? extent(input_count, k) : number(extents[k]));
    return append({.kind = node_kind::input, .type = type, .shape = intern(shape), .slot = input_count++});
  }

  constexpr id scalar_param(dtype type) {
    return append({.kind = node_kind::param, .type = type, .slot = param_count++, .uniform = true});
  }

  constexpr id constant(dtype type, const any_scalar& value) {
    const id slot = constant_index.intern(constants, value);
    return append({.kind = node_kind::constant, .type = type, .slot = slot, .uniform = true});
  }

  /// The value of `e` throughout `shape`.
  constexpr id iota(ix e, const dims& shape, dtype type = dtype::i64) {
    if (shape.size == 0 && is_constant(e)) return constant(type, {.whole = terms[e].value});
    return append({.kind = node_kind::iota,
                   .type = type,
                   .shape = intern(shape),
                   .index = intern({1, {e}}),
                   .uniform = shape.size == 0});
  }

  /// Completes and appends a map node whose type, operation and arguments are given.
  constexpr id map(node n, const char* operation_name) {
    n.kind = node_kind::map;
    n.shape = no_dims;
    n.uniform = true;
    for (int k = 0; k < n.arity; ++k) {
      const node& argument = nodes[n.arguments[k]];
      n.uniform = n.uniform && argument.uniform;
      if (argument.shape != no_dims && argument.shape != n.shape)
        n.shape = meet(n.shape, argument.shape, operation_name);
    }
    return append(n);
  }

  /// The operands must already have the type that `op_table` asks for.
  constexpr id map(op operation, id a, id b = 0, id c = 0, const char* operation_name = "") {
    const dtype type = result_dtype(operation, nodes[operation == op::where ? b : a].type);
    return map(
        {.type = type, .arity = row_of(operation).arity, .arguments = {a, b, c}, .operation = operation},
        operation_name);
  }

  /// A node of its own with the value of `x`, even if that is a scalar.
  constexpr id copy_of(id x) {
    return append({.kind = node_kind::map,
                   .type = nodes[x].type,
                   .shape = nodes[x].shape,
                   .arity = 1,
                   .arguments = {x}});
  }

  /// The same, but it is still a scalar if `x` is.
  constexpr id alias_of(id x) {
    return map({.type = nodes[x].type, .arity = 1, .arguments = {x}, .operation = op::cast}, "");
  }

  /// A node has one name, so a second goes to a copy, which costs nothing. `x` is whole unless it is an
  /// element or a weak scalar.
  constexpr id give_name(id x, const char* text, bool is_whole) {
    if (nodes[x].name != none && !nodes[x].uniform) x = alias_of(x);
    nodes[x].name = names.push(text);
    return after_naming(*this, x, is_whole);
  }

  constexpr id cast(id x, dtype type) {
    const node& from = nodes[x];
    if (from.type == type) return x;
    if (from.kind == node_kind::constant) {
      any_scalar value = constants[from.slot];
      if (convert_constant(value, from.type, type)) return constant(type, value);
    }
    return map({.type = type, .arity = 1, .arguments = {x}, .operation = op::cast}, "cast");
  }

  constexpr id reindex(id x, const dims& shape, const dims& index, ix guard = one) {
    return append({.kind = node_kind::reindex,
                   .type = nodes[x].type,
                   .shape = intern(shape),
                   .arity = 1,
                   .arguments = {x},
                   .index = intern(index),
                   .guard = guard});
  }

  /// `x` must be known to broadcast to `shape`.
  constexpr id expand(id x, const dims& shape) {
    if (shape_of(x) == shape) return x;
    return reindex(x, shape, broadcast_index(identity(shape), shape, shape_of(x)));
  }

  constexpr id reduce(reducer how, id x, axis_set axes, bool keepdims) {
    const dims from = shape_of(x);
    dims shape;
    for (int k = 0; k < from.size; ++k) {
      if (!has(axes, k) || keepdims) shape.push(has(axes, k) ? one : from[k]);
    }
    return append({.kind = node_kind::reduce,
                   .type = result_dtype(how, nodes[x].type),
                   .shape = intern(shape),
                   .arity = 1,
                   .arguments = {x},
                   .how = how,
                   .axes = axes,
                   .keepdims = keepdims});
  }

  constexpr id prefix(reducer how, id x, int along) {
    return append({.kind = node_kind::prefix,
                   .type = nodes[x].type,
                   .shape = nodes[x].shape,
                   .arity = 1,
                   .arguments = {x},
                   .how = how,
                   .axes = only(along)});
  }

  /// `lookups` has one integer node for each of `axes`, and each broadcasts to `shape`.
  constexpr id gather(id x, const dims& shape, const dims& index, axis_set axes, const dims& lookups,
                      ix guard = one) {
    node n{.kind = node_kind::gather,
           .type = nodes[x].type,
           .shape = intern(shape),
           .arity = 1,
           .arguments = {x},
           .index = intern(index),
           .guard = guard,
           .axes = axes};
    for (int k = 0; k < lookups.size; ++k) n.arguments[n.arity++] = lookups[k];
    return append(n);
  }

  /// Operands that a node has no room for go in a bundle, which is its last argument.
  constexpr id opaque(const opaque_call& wanted, const list<id>& operands, id first = 0) {
    node n{.kind = first == 0 ? node_kind::opaque : node_kind::bundle};
    const id room = operands.size() - first > max_arguments ? max_arguments - 1 : operands.size() - first;
    for (; n.arity < room; ++n.arity) n.arguments[n.arity] = operands[first + n.arity];
    if (first + room < operands.size()) n.arguments[n.arity++] = opaque(wanted, operands, first + room);
    if (first == 0) n.slot = opaque_slot(wanted);
    return append(n);
  }

  constexpr id opaque_slot(const opaque_call& wanted) {
    for (id k = 0; k < opaques.size(); ++k) {
      const opaque_call& other = opaques[k];
      if (same_address(other.row, wanted.row) && same_address(other.function, wanted.function) &&
          other.shapes == wanted.shapes)
        return k;
    }
    return opaques.push(wanted);
  }

  constexpr id custom_slot(const custom_row* row) {
    for (id k = 0; k < customs.size(); ++k) {
      if (same_address(customs[k], row)) return k;
    }
    return customs.push(row);
  }

  constexpr id outcome(id call, int position) {
    const opaque_call& made = opaques[nodes[call].slot];
    return append({.kind = node_kind::outcome,
                   .type = made.row->result_types[position],
                   .shape = made.shapes[position],
                   .arity = 1,
                   .arguments = {call},
                   .slot = position});
  }

  /// The reads of one stencil often ask for the same check, so the last few are not repeated.
  constexpr void add_check(const check& c) {
    for (id k = larger(checks.size() - 8, 0); k < checks.size(); ++k) {
      const check& old = checks[k];
      if (old.value == c.value && old.high == c.high && old.low == c.low && old.first == c.first &&
          old.second == c.second && old.guard == c.guard && old.kind == c.kind) {
        return;
      }
    }
    checks.push(c);
  }

  constexpr void require(ix truth, const char* operation, const char* complaint, const dims& first,
                         const dims& second = {}) {
    if (truth != one)
      checks.push({check_kind::shape, operation, complaint, intern(first), intern(second), truth});
  }

  /// The shape in which two shapes meet. With an empty name for `operation`, they are known to broadcast.
  constexpr id meet(id first, id second, const char* operation) {
    if (first == no_dims) return second;
    const dims a = tuples[first], b = tuples[second];
    dims shape = a.size >= b.size ? a : b;
    bool certain = true;
    for (int k = 1; k <= a.size && k <= b.size; ++k) {
      const ix m = a[a.size - k], n = b[b.size - k];
      const ix both = shape[shape.size - k] = broadcast(m, n);
      // An extent that already includes the other has been checked against it.
      certain =
          certain && (m == n || m == one || n == one || (!is_constant(both) && (both == m || both == n)));
    }
    if (!certain && *operation != 0)
      checks.push({check_kind::broadcast, operation, "shapes %1 and %2 do not broadcast", first, second});
    return intern(shape);
  }
};

}  // namespace einloom::detail
