// What a name stands for in a traced graph, and `schedule_context`, which tells a user's traits about it.
#pragma once

#include <cstdint>

#include <einloom/graph/workload.hpp>
#include <einloom/plan/directives.hpp>

namespace einloom {

enum class instruction_set : std::uint8_t { sse, avx2, avx512, neon, ptx };

namespace detail {

/// What a back end tells traits about the code that it makes.
struct processor {
  instruction_set instructions = instruction_set::sse;
  int vector_bytes = 16, vector_registers = 16;

  constexpr bool on_gpu() const { return instructions == instruction_set::ptx; }
};

/// A named node, and the reduction that it is but for views and one conversion, if there is one.
struct named_value {
  id node = none, reduction = none;
  bool converted = false, viewed = false;
  dims source{};  ///< for each axis of the reduction's result, the node's axis, or `none` for coordinate 0
  dims domain{};  ///< the axes that directives count; behind a view, the node's and then the reduced ones
  axis_set reduced = 0;
  bool running = false;
};

constexpr named_value describe_value(const graph& g, const list<int>& uses, id n) {
  const named_value plain{.node = n, .domain = g.shape_of(n)};
  named_value found = plain;
  for (int k = 0; k < plain.domain.size; ++k) found.source.push(k);
  id at = n;
  while (!reduces(g.nodes[at])) {
    const node& step = g.nodes[at];
    if (step.kind == node_kind::reindex && step.guard == one) {
      const dims &index = g.tuples[step.index], outer = found.source;
      found.source.size = index.size;
      for (int k = 0; k < index.size; ++k) {
        if (index[k] != zero && g.terms[index[k]].kind != ix_kind::axis) return plain;
        found.source[k] = index[k] == zero ? none : outer[g.terms[index[k]].a];
      }
      found.viewed = true;
    } else if (step.is(op::cast) && !found.converted) {
      found.converted = !is_copy(g, step);
    } else {
      return plain;
    }
    at = step.arguments[0];
    if (uses[at] != 1 || g.nodes[at].name != none) return plain;
  }
  const node& reduction = g.nodes[at];
  const dims terms = g.shape_of(reduction.arguments[0]);
  found.reduction = at;
  found.running = reduction.kind == node_kind::prefix;
  if (!found.viewed) {
    found.domain = terms;
    found.reduced = reduction.axes;
    return found;
  }
  if (found.running || plain.domain.size + __builtin_popcount(reduction.axes) > max_rank) return plain;
  for (int k = 0; k < terms.size; ++k) {
    if (!has(reduction.axes, k)) continue;
    found.reduced |= only(found.domain.size);
    found.domain.push(terms[k]);
  }
  return found;
}

/// One for each of the graph's names. A name that was given to a scalar twice has no node the first time.
constexpr list<named_value> named_values(const graph& g) {
  const list<int> uses = g.use_counts();
  list<named_value> values(g.names.size());
  for (id n = 0; n < g.nodes.size(); ++n) {
    if (g.nodes[n].name != none) values[g.nodes[n].name] = describe_value(g, uses, n);
  }
  return values;
}

/// The names of one call, and where to report what is wrong with its schedule.
struct name_scope {
  const graph& traced;
  const list<named_value>& values;
  id first, last;
  list<refusal>& refusals;

  /// The first of the names from `from` on that is `text`, or `none`.
  constexpr id find(const char* text, id from) const {
    for (id k = from; k < last; ++k) {
      if (values[k].node != none && same_text(traced.names[k], text)) return k;
    }
    return none;
  }
  /// Refuses a name that the call never gives.
  constexpr id require(const char* text) const {
    const bool given = !same_address(text, nullptr);
    const id found = given ? find(text, first) : none;
    if (found == none) refusals.push({objection::unknown_name, given ? text : ""});
    return found;
  }
  /// `axis` counted from the first, or `none` once it is refused.
  constexpr int require_axis(id name, int axis) const {
    const int rank = values[name].domain.size;
    if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
    refusals.push({objection::no_such_axis, traced.names[name]});
    return none;
  }
};

}  // namespace detail

/// What `schedule_traits::choose` may ask. A name that is given several times means its first value.
class schedule_context {
 public:
  constexpr schedule_context(const detail::name_scope& names, const detail::processor& target)
      : names_(names), target_(target) {}

  constexpr instruction_set instructions() const { return target_.instructions; }
  constexpr int vector_bytes() const { return target_.vector_bytes; }
  constexpr int vector_registers() const { return target_.vector_registers; }

  /// Whether the elements of `value` are of type `T`.
  template <class T>
  constexpr bool holds(const char* value) const {
    return type_of(value) == detail::dtype_of<T>;
  }
  constexpr int element_bytes(const char* value) const { return detail::size_of(type_of(value)); }
  /// How many of its elements one vector register has room for.
  constexpr int lanes(const char* value) const { return vector_bytes() / element_bytes(value); }

  /// How many axes directives may address, which includes those that it reduces.
  constexpr int rank(const char* value) const {
    const detail::id name = names_.require(value);
    return name == detail::none ? 0 : names_.values[name].domain.size;
  }
  /// It is `dynamic` unless it is a constant.
  constexpr index_t extent(const char* value, int axis) const {
    const detail::id name = names_.require(value);
    const int along = name == detail::none ? detail::none : names_.require_axis(name, axis);
    if (along == detail::none) return dynamic;
    const detail::ix length = names_.values[name].domain[along];
    return names_.traced.is_constant(length) ? names_.traced.terms[length].value : dynamic;
  }

 private:
  constexpr detail::dtype type_of(const char* value) const {
    const detail::id name = names_.require(value);
    return name == detail::none ? detail::dtype::f32 : names_.traced.nodes[names_.values[name].node].type;
  }

  const detail::name_scope& names_;
  detail::processor target_;
};

namespace detail {

/// The traits of one tag, as a function for each target.
struct schedule_source {
  schedule (*for_cpu)(const schedule_context&);
  schedule (*for_gpu)(const schedule_context&);
};

}  // namespace detail
}  // namespace einloom
