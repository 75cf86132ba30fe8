// A function that is traced in order to be cut, and the nodes on each side of a cut.
#pragma once

#include <einloom/graph/builder.hpp>

namespace einloom::detail::cutting {

/// The node of an argument that the caller does not have.
inline constexpr id no_argument = -2;

/// One tensor or scalar among the arguments of a half, as its caller has it.
struct argument {
  dtype type = dtype::boolean;
  int rank = 0;
  bool weak = false;
  id node = none;
  ix value = zero;  ///< of a symbolic integer
};

/// One call of `named`.
struct naming {
  id node = 0;
  id position = 0;  ///< the number of nodes at the call
  bool can_cross = false;
  /// What the call returned in place of `node`, if anything: a copy of a view, whose extents are those of an
  /// input `slot` that has no node. What follows then has shapes that a half can take from the value itself.
  id stand_in = none, slot = none;

  constexpr id returned() const { return stand_in == none ? node : stand_in; }
};

/// Argument k is input k, or parameter k.
struct whole_trace : builder {
  list<id> arguments;
  list<naming> namings;      ///< one for each name
  list<ix> integer_results;  ///< the results that are symbolic integers

  constexpr whole_trace() { after_naming = &note_naming; }

  /// A negative entry of `extents` is only known at run time.
  constexpr void add_argument(const argument& given, const index_t* extents) {
    input_count = param_count = arguments.size();
    arguments.push(given.weak ? scalar_param(given.type) : input(given.type, given.rank, extents));
    input_count = arguments.size();
  }

  constexpr void add_argument(const argument& given) {
    index_t extents[max_rank]{};
    for (int k = 0; k < given.rank; ++k) extents[k] = -1;
    add_argument(given, extents);
  }

  /// With the constant extents, or the constant value, that it has in the `caller`.
  constexpr void add_argument(argument given, const graph& caller) {
    const node& model = caller.nodes[given.node];
    if (given.weak && model.kind == node_kind::constant) {
      input_count = arguments.push(constant(model.type, caller.constants[model.slot])) + 1;
      return;
    }
    index_t extents[max_rank]{};
    for (int k = 0; k < given.rank; ++k) {
      const ix extent = caller.tuples[model.shape][k];
      extents[k] = caller.is_constant(extent) ? caller.terms[extent].value : -1;
    }
    given.type = model.type;
    add_argument(given, extents);
  }

  /// The value of argument `k`, an integer scalar.
  constexpr ix integer_argument(id k) {
    const node own = nodes[arguments[k]];
    return own.kind == node_kind::param ? param(k) : number(constants[own.slot].whole);
  }

 private:
  static constexpr id note_naming(builder& b, id n, bool is_whole) {
    naming made{n, b.nodes.size(), is_whole && b.within < 0};
    const id name = b.names.size() - 1;
    bool is_cut = false;
    for (const char* text : b.cut_names) is_cut = is_cut || same_text(text, b.names[name]);
    if (is_cut && made.can_cross) {
      const dims from = b.shape_of(n);
      dims own, shape;
      made.slot = b.input_count++;
      for (int k = 0; k < from.size; ++k) {
        own.push(b.extent(made.slot, k));
        shape.push(b.is_constant(from[k]) ? from[k] : own[k]);
      }
      for (int k = 0; k < from.size; ++k) {
        b.require(b.equal(own[k], from[k]), b.names[name],
                  "it crosses a cut with shape %1, which does not fit the other arguments", own);
      }
      // Operations look behind views, but not behind a copy.
      made.stand_in = b.copy_of(b.reindex(n, shape, b.identity(shape)));
      b.nodes[made.stand_in].name = name;
    }
    static_cast<whole_trace&>(b).namings.push(made);
    return made.returned();
  }
};

/// The position of the one name that is `text`. If it cannot cross, the reason is added to `faults`.
constexpr id find_crossing(const graph& g, const list<naming>& namings, const char* text,
                           list<fault>& faults) {
  id found = none, count = 0;
  for (id k = 0; k < g.names.size(); ++k) {
    if (same_text(g.names[k], text)) found = k, ++count;
  }
  if (count != 1) {
    faults.push(count == 0 ? fault::cut_at_unknown_name : fault::cut_at_repeated_name);
  } else if (!namings[found].can_cross) {
    faults.push(fault::cut_at_part);
  }
  return found;
}

/// Adds to `reached` all that those nodes are computed from, except for the ones that are `received`.
constexpr void reach_back(const graph& g, list<bool>& reached, const list<id>& received) {
  for (id n = g.nodes.size(); n-- > 0;) {
    if (!reached[n] || received[n] != none) continue;
    const node& own = g.nodes[n];
    for (int k = 0; k < own.arity; ++k) reached[own.arguments[k]] = true;
  }
}

/// The nodes that each half has. A cut is a list of positions in the names.
struct sides {
  list<bool> front, back;
  list<id> received;  ///< for each node, which of the values that cross the back takes for it, or `none`

  constexpr sides(const graph& g, const list<naming>& namings, const list<id>& cut)
      : front(g.nodes.size()), back(g.nodes.size()), received(g.nodes.size(), none) {
    for (const id name : cut) front[namings[name].returned()] = true;
    reach_back(g, front, received);
    for (id k = 0; k < cut.size(); ++k) {
      const naming& own = namings[cut[k]];
      // A name is on its node, and so also holds for readers that did not take what `named` returned.
      if (!g.nodes[own.node].uniform) received[own.node] = k;
      received[own.returned()] = k;
    }
    for (const id n : g.results) back[n] = true;
    reach_back(g, back, received);
  }

  constexpr bool on_both(id n) const { return front[n] && back[n] && received[n] == none; }
};

/// Whether each node comes from a tensor argument.
constexpr list<bool> nodes_from_tensors(const graph& g) {
  list<bool> found(g.nodes.size());
  for (id n = 0; n < g.nodes.size(); ++n) {
    const node& own = g.nodes[n];
    found[n] = own.kind == node_kind::input;
    for (int k = 0; k < own.arity; ++k) found[n] = found[n] || found[own.arguments[k]];
  }
  return found;
}

/// Whether the halves repeat no work on tensors. They may share arguments, and views of those.
constexpr bool is_complete(const graph& g, const sides& split) {
  const list<bool> from_tensors = nodes_from_tensors(g);
  for (id n = 0; n < g.nodes.size(); ++n) {
    const node& own = g.nodes[n];
    if (!split.on_both(n) || !from_tensors[n] || own.kind == node_kind::input) continue;
    if (own.kind != node_kind::reindex && !is_copy(g, own)) return false;
  }
  return true;
}

}  // namespace einloom::detail::cutting
