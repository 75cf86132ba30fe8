// Writes the local graph of a segment. Every node keeps its kind, and gets the extents and the coordinates of
// its frames, so the usual passes fuse it as they would the whole.
#pragma once

#include <einloom/graph/scan.hpp>
#include <einloom/mpi/framing.hpp>

namespace einloom::detail::sharding {

class localiser {
 public:
  constexpr localiser(const divided_graph& whole, id own, id params)
      : whole_(whole),
        own_(own),
        params_(params),
        made_(started(whole)),
        framed_(whole, own, made_),
        b_(made_) {
    // The operands of the whole graph are not those of the local one, so their extents become parameters.
    b_.terms.reserve(2 * b_.terms.size());
    b_.term_index = {};
    for (ix_node& term : b_.terms) {
      if (term.kind != ix_kind::extent) continue;
      const id slot = params + made_.unknowns.push({unknown::meaning::extent, term.a, term.b});
      term = {.kind = ix_kind::param, .a = slot};
    }
    first_framed_ = made_.unknowns.size();
  }

  constexpr segment run() {
    locals_ = list<id>(framed_.count(), none);
    list<int> named(whole_.names.size());
    bool scans = false;
    for (id n = 0; n < whole_.nodes.size(); ++n) {
      const node& old = whole_.nodes[n];
      b_.allowed = old.allowed;
      b_.within = old.within;
      for (id i = framed_.first_of(n); i != none; i = framed_[i].next) {
        const bool stored = whole_.is_stored_for(n, own_);
        locals_[i] = stored ? input(n, old.type, {old.shape, framed_[i].frames}) : computed(n, i);
        scans = scans || (!stored && old.is_of_scan());
        if (old.name == none || (stored && old.kind != node_kind::input)) continue;
        if (named[old.name]++ == 0) b_.nodes[locals_[i]].name = old.name;
      }
    }
    b_.within = none;
    for (id r = 0; r < made_.roots.size(); ++r) add_results(made_.roots[r], framed_.instance_of_root(r));
    if (!scans) b_.scans = {};
    for (node& n : b_.nodes) n.within = scans ? n.within : none;
    // A schedule speaks of its whole function.
    b_.calls = whole_.calls;
    for (const int instances : named) {
      if (instances != 1) b_.calls = {};
    }
    static_cast<graph&>(made_) = b_.finish();
    return static_cast<segment&&>(made_);
  }

 private:
  static constexpr segment started(const divided_graph& whole) {
    segment made;
    static_cast<tables&>(made) = whole;
    made.checks = {};
    return made;
  }

  constexpr ix unknown_of(unknown::meaning what, id f, ix extent) {
    id k = first_framed_;
    const list<unknown>& all = made_.unknowns;
    while (k < all.size() && (all[k].what != what || all[k].a != f || all[k].b != extent)) ++k;
    if (k == all.size()) made_.unknowns.push({what, f, extent});
    const ix found = b_.param(params_ + k);
    b_.terms[found].natural = what == unknown::meaning::length;
    return found;
  }

  constexpr ix origin(id f, ix extent) {
    return f == none || extent == one ? zero : unknown_of(unknown::meaning::origin, f, extent);
  }

  /// Extents that meet in the whole graph meet here too, which tells the scheduler what may share a sweep.
  constexpr ix length(id f, ix extent) {
    if (f == none || extent == one) return extent;
    const ix_node term = b_.terms[extent];
    if (term.kind != ix_kind::broadcast) return unknown_of(unknown::meaning::length, f, extent);
    const ix first = length(f, term.a);
    return b_.broadcast(first, length(f, term.b));
  }

  constexpr dims lengths(const framed_shape& part) {
    dims shape = whole_.tuples[part.shape];
    for (int d = 0; d < shape.size; ++d) shape[d] = length(part.frames[d], shape[d]);
    return shape;
  }

  /// Coordinate `at` of frame `from` as one of frame `to`, which holds it.
  constexpr ix moved(ix at, id from, id to, ix extent) {
    if (from == to) return at;
    const ix start = origin(from, extent), shifted = b_.add(at, b_.subtract(start, origin(to, extent)));
    return to == none && framed_.is_periodic(from) ? b_.modulo(shifted, extent) : shifted;
  }

  /// The coordinates of the whole graph, or without `wrapped` those of the frames.
  constexpr dims coordinates(const framed_shape& part, bool wrapped) {
    dims all = whole_.tuples[part.shape];
    for (int a = 0; a < all.size; ++a) {
      const id f = part.frames[a];
      const ix at = b_.axis(a);
      all[a] = wrapped ? moved(at, f, none, all[a]) : b_.add(at, origin(f, all[a]));
    }
    return all;
  }

  /// `e` at `point`, less `start`. That goes inside clamps and constant offsets, so that the reads of a
  /// stencil are still seen to lie beside each other.
  constexpr ix rebased(ix e, const dims& point, ix start) {
    const ix_node term = b_.terms[e];
    if (term.kind == ix_kind::axis) {
      const ix own = point[term.a] == e ? zero : b_.terms[point[term.a]].b;
      return b_.add(e, b_.subtract(own, start));
    }
    if (term.axes != 0 && term.kind == ix_kind::add && b_.is_small(term.b))
      return b_.add(rebased(term.a, point, start), term.b);
    if (term.axes == 0 || (term.kind != ix_kind::minimum && term.kind != ix_kind::maximum))
      return b_.subtract(b_.substitute(e, point), start);
    const ix first = rebased(term.a, point, start);
    return b_.binary(term.kind, first, rebased(term.b, point, start));
  }

  constexpr ix local_index(const node& n, int d, const framed_shape& domain, id target) {
    const ix index = whole_.tuples[n.index][d], extent = whole_.shape_of(n.arguments[0])[d];
    if (const int a = followed_axis(whole_, n, 0, d); a != none && domain.frames[a] != none) {
      const ix at = b_.axis(a);
      const ix own =
          whole_.tuples[domain.shape][a] == extent ? at : b_.stretch(at, length(domain.frames[a], extent));
      return moved(own, domain.frames[a], target, extent);
    }
    if (target == none) return b_.substitute(index, coordinates(domain, true));
    // The reach is made again in the pool where it was made first, and so has no new term.
    const reach span = framed_.reach_of(index, extent, domain);
    const dims point = coordinates(domain, false);
    const ix found = rebased(span.index, point, origin(target, extent));
    if (!span.wraps) return found;
    // This only matters if the extent is 1.
    const ix last = b_.subtract(length(target, extent), one);
    return b_.minimum(b_.maximum(found, zero), last);
  }

  constexpr id input(id n, dtype type, const framed_shape& part) {
    const id shape = b_.intern(lengths(part));
    const id added = b_.append(
        {.kind = node_kind::input, .type = type, .shape = shape, .slot = made_.inputs.push({n, part})});
    b_.nodes[added].within = none;
    return added;
  }

  /// The node `value`, which has `frames`, in others that those hold.
  constexpr id in_frames(id value, const dims& frames, const framed_shape& wanted) {
    if (frames == wanted.frames) return value;
    dims index = whole_.tuples[wanted.shape];
    for (int d = 0; d < index.size; ++d)
      index[d] = index[d] == one ? zero : moved(b_.axis(d), wanted.frames[d], frames[d], index[d]);
    return b_.reindex(value, lengths(wanted), index);
  }

  constexpr id argument(const node& n, int k, id i, const framed_shape& domain) {
    const id from = framed_.argument_of(i, k);
    if (k == 0 && (n.kind == node_kind::reindex || n.kind == node_kind::gather)) return locals_[from];
    framed_shape wanted{whole_.nodes[n.arguments[k]].shape, {}};
    for (int d = 0; d < whole_.tuples[wanted.shape].size; ++d) {
      const int a = followed_axis(whole_, n, k, d);
      wanted.frames.push(a == none ? none : domain.frames[a]);
    }
    return in_frames(locals_[from], framed_[from].frames, wanted);
  }

  constexpr id computed(id at, id i) {
    const node& old = whole_.nodes[at];
    node n = old;
    n.name = none;
    if (old.kind == node_kind::param || old.kind == node_kind::constant) return b_.nodes.push(n);
    if (old.kind == node_kind::outcome) return outcome(old, i);
    const framed_shape domain = framed_.domain_of(at, framed_[i].frames);
    for (int k = 0; k < edge_count(old); ++k) n.arguments[k] = argument(old, k, i, domain);
    if (is_call(old)) return call(n, domain.frames);
    n.shape = local_shape(n, {old.shape, framed_[i].frames});
    if (old.kind == node_kind::scatter)
      n.arguments[scatter_start] = b_.expand(b_.constant(n.type, {}), dims(b_.tuples[n.shape]));
    if (old.kind == node_kind::iota)
      n.index = b_.intern(b_.substitute(whole_.tuples[old.index], coordinates(domain, true)));
    if (old.kind != node_kind::reindex && old.kind != node_kind::gather) return b_.nodes.push(n);

    const dims& targets = framed_[framed_.argument_of(i, 0)].frames;
    dims index = whole_.tuples[old.index];
    for (int d = 0; d < index.size; ++d)
      index[d] = is_indexed(old, 0, d) ? local_index(old, d, domain, targets[d]) : zero;
    n.index = b_.intern(index);
    if (old.guard != one) n.guard = b_.substitute(old.guard, coordinates(domain, true));
    return whole_.splits[at].across != 0 ? looked_up_here(old, n, targets) : b_.nodes.push(n);
  }

  /// The shape of result `r` of an opaque call that is made in `frames`.
  constexpr framed_shape result_of(const node& made, int r, const dims& frames) const {
    framed_shape part{whole_.opaques[made.slot].shapes[r], frames};
    while (part.frames.size < whole_.tuples[part.shape].size) part.frames.push(none);
    return part;
  }

  constexpr id call(node n, const dims& frames) {
    if (n.shape != no_dims) {
      opaque_call own = whole_.opaques[n.slot];
      for (int r = 0; r < own.shapes.size; ++r) own.shapes[r] = b_.intern(lengths(result_of(n, r, frames)));
      n.slot = b_.opaques.push(own);
    }
    n.shape = no_dims;
    n.axes = 0;
    return b_.nodes.push(n);
  }

  constexpr id outcome(const node& old, id i) {
    const id made = framed_.argument_of(i, 0);
    const framed_shape part = result_of(whole_.nodes[old.arguments[0]], old.slot, framed_[made].frames);
    return in_frames(b_.outcome(locals_[made], old.slot), part.frames, {old.shape, framed_[i].frames});
  }

  /// The shape of `n`, whose arguments are local already.
  constexpr id local_shape(const node& n, const framed_shape& part) {
    const id first = n.arity == 0 ? no_dims : b_.nodes[n.arguments[0]].shape;
    switch (n.kind) {
      case node_kind::map: {
        id shape = first;
        for (int k = 1; k < n.arity; ++k) {
          const id other = b_.nodes[n.arguments[k]].shape;
          if (other != no_dims && other != shape) shape = b_.meet(shape, other, "");
        }
        return shape;
      }
      case node_kind::reduce: {
        dims shape;
        for (int a = 0; a < b_.tuples[first].size; ++a) {
          if (!has(n.axes, a) || n.keepdims) shape.push(has(n.axes, a) ? one : b_.tuples[first][a]);
        }
        return b_.intern(shape);
      }
      case node_kind::prefix:
      case node_kind::carry:
      case node_kind::last: return first;
      case node_kind::slice: return b_.intern(without_axis(b_.tuples[first], __builtin_ctz(n.axes)));
      case node_kind::stacked: return b_.intern(with_first(b_.scans[n.slot].count, b_.tuples[first]));
      default: return b_.intern(lengths(part));
    }
  }

  /// The elements that a gather finds in this process's block, and zeros for the rest. The same lookups in
  /// zeros of the whole shape raise the error for an index that is in no block.
  constexpr id looked_up_here(const node& old, node n, const dims& frames) {
    const id whole_shape = whole_.nodes[old.arguments[0]].shape;
    const dims extents = whole_.tuples[whole_shape];
    framed_shape all{whole_shape, {}};
    dims nowhere, lookups;
    id shape = n.guard == one ? no_dims : n.shape;
    while (nowhere.size < extents.size) {
      all.frames.push(none);
      nowhere.push(zero);
    }
    for (int k = 1; k < n.arity; ++k) {
      lookups.push(n.arguments[k]);
      shape = b_.meet(shape, b_.nodes[n.arguments[k]].shape, "");
    }
    const id zeros = input(none, dtype::boolean, all);
    id is_here =
        b_.map(op::invert, b_.gather(zeros, dims(b_.tuples[shape]), nowhere, n.axes, lookups, n.guard));
    const id first = b_.iota(zero, {});
    for (int d = 0, k = 0; d < extents.size; ++d) {
      k += has(n.axes, d) ? 1 : 0;
      if (!has(n.axes, d) || frames[d] == none) continue;
      const ix start = origin(frames[d], extents[d]), size = length(frames[d], extents[d]);
      const id given = b_.cast(n.arguments[k], dtype::i64), is_negative = b_.map(op::less, given, first);
      const id from_end = b_.iota(b_.subtract(start, extents[d]), {}), from_start = b_.iota(start, {});
      const id place = b_.map(op::subtract, given, b_.map(op::where, is_negative, from_end, from_start));
      const id above = b_.map(op::less_equal, first, place);
      const id inside = b_.map(op::bitwise_and, above, b_.map(op::less, place, b_.iota(size, {})));
      n.arguments[k] = b_.map(op::where, inside, place, first);
      n.guard = b_.multiply(n.guard, b_.less(zero, size));
      is_here = b_.map(op::bitwise_and, is_here, inside);
    }
    const id found = b_.nodes.push(n);
    return b_.map(op::where, is_here, found, b_.constant(n.type, {}));
  }

  constexpr void add_results(const root& own, id i) {
    const node& n = whole_.nodes[own.node];
    b_.allowed = n.allowed;
    const id value = in_frames(locals_[i], framed_[i].frames, own.part);
    if (whole_.splits[own.node].across == 0 || !has_companion(n.how)) {
      b_.results.push(value);
      return;
    }
    const id read = b_.nodes[value].arguments[0];
    if (n.how == reducer::deviation) {
      b_.results.push(value);
      b_.results.push(b_.reduce(reducer::sum, b_.cast(read, dtype::f64), n.axes, n.keepdims));
      return;
    }
    const int a = __builtin_ctz(n.axes);
    const ix start = origin(own.domain.frames[a], whole_.tuples[own.domain.shape][a]);
    b_.results.push(b_.map(op::add, value, b_.iota(start, {})));
    b_.results.push(
        b_.reduce(n.how == reducer::argmax ? reducer::max : reducer::min, read, n.axes, n.keepdims));
  }

  const divided_graph& whole_;
  id own_, params_, first_framed_ = 0;
  segment made_;
  framing framed_;
  builder b_;
  list<id> locals_;  ///< the node of each instance
};

/// Segment `own` of a function that has `params` run-time scalars.
constexpr segment localise(const divided_graph& whole, id own, id params) {
  return localiser(whole, own, params).run();
}

}  // namespace einloom::detail::sharding
