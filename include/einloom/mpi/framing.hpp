// Bounds inference on symbols: goes back from a segment's roots, and finds the frames in which each node is
// needed. A node that is needed in places far apart gets an *instance* for each.
#pragma once

#include <einloom/graph/index_facts.hpp>
#include <einloom/mpi/divide.hpp>
#include <einloom/mpi/segment.hpp>

namespace einloom::detail::sharding {

struct instance {
  id next = none;  ///< of the same node
  dims frames{};
  axis_set hulls = 0;  ///< the axes whose frames are its own
  id arguments[max_arguments]{};
  id replacement = none;
};

class framing {
 public:
  constexpr framing(const divided_graph& whole, id own, segment& made)
      : whole_(whole), own_(own), made_(made), first_(whole.nodes.size(), none) {
    for (id g = 0; g < max_grid_rank; ++g) made_.frames.push({g});
    for (id n = 0; n < whole.nodes.size(); ++n) {
      if (whole.roles[n].segment == own) add_root(n);
    }
    for (id n = whole.nodes.size(); n-- > 0;) {
      if (first_[n] == none || whole.is_stored_for(n, own)) continue;
      limit_instances(n);
      for (id i = first_[n]; i != none; i = instances_[i].next) read_arguments(n, i);
    }
  }

  constexpr id count() const { return instances_.size(); }
  constexpr id first_of(id n) const { return first_[n]; }
  constexpr const instance& operator[](id i) const { return instances_[i]; }
  constexpr id argument_of(id i, int k) const { return current(instances_[i].arguments[k]); }
  constexpr id instance_of_root(id r) const { return current(root_instances_[r]); }
  constexpr bool is_periodic(id f) const { return f != none && made_.frames[f].periodic; }

  /// The domain of node `at`, when its value has `frames`.
  constexpr framed_shape domain_of(id at, const dims& frames) const {
    const node& n = whole_.nodes[at];
    framed_shape domain{domain_shape(whole_, n), {}};
    for (int a = 0; a < whole_.tuples[domain.shape].size; ++a) {
      const int d = n.kind != node_kind::feedback ? value_axis(whole_, n, a) : none;
      domain.frames.push(d != none ? frames[d] : whole_.splits[at].work.grid_axis_of(a));
    }
    return domain;
  }

  /// `index` into an axis of `extent`, in the coordinates of the reader's frames. A remainder by that extent
  /// is left to a periodic frame, or the first process would need all up to the last row.
  constexpr reach reach_of(ix index, ix extent, const framed_shape& reader) {
    const ix_node term = made_.terms[index];
    const dims& shape = whole_.tuples[reader.shape];
    bool wraps = term.kind == ix_kind::modulo && term.b == extent && is_plain_sum(term.a);
    bool is_as_long = false;
    dims wrapped;
    for (int a = 0; a < shape.size; ++a) {
      const bool turns = has(term.axes, a) && is_periodic(reader.frames[a]);
      wrapped.push(turns ? made_.modulo(made_.axis(a), shape[a]) : made_.axis(a));
      wraps = wraps && (!turns || includes_extent(whole_, shape[a], extent));
      is_as_long =
          is_as_long || (has(term.axes, a) && reader.frames[a] != none && is_about(shape[a], extent));
    }
    wraps = wraps && is_as_long;
    return {none, wraps ? term.a : made_.substitute(index, wrapped), extent, wraps, reader};
  }

 private:
  /// What a reader needs along one axis: all of a `frame` that exists, or a `span`, or with no family the
  /// whole.
  struct need {
    id family = none, frame = none;
    reach span{};
  };

  constexpr id current(id i) const {
    return instances_[i].replacement != none ? instances_[i].replacement : i;
  }
  constexpr id family_of(id f) const { return f == none ? none : made_.frames[f].family; }

  constexpr bool is_plain_sum(ix e) const {
    const ix_node& term = made_.terms[e];
    if (term.axes == 0 || term.kind == ix_kind::axis) return true;
    return (term.kind == ix_kind::add || term.kind == ix_kind::subtract) && is_plain_sum(term.a) &&
           is_plain_sum(term.b);
  }

  /// Whether `length` is `extent` and some margins. A reshape or a repetition has a multiple of it instead,
  /// and would need many periods.
  constexpr bool is_about(ix length, ix extent) const {
    const ix_node& term = whole_.terms[length];
    if (includes_extent(whole_, length, extent)) return true;
    if (whole_.is_constant(length) && whole_.is_constant(extent))
      return term.value < 2 * whole_.terms[extent].value;
    const bool has_margins =
        term.kind == ix_kind::add || term.kind == ix_kind::subtract || term.kind == ix_kind::maximum;
    return has_margins && is_about(term.a, extent);
  }

  constexpr void add_root(id at) {
    const node& n = whole_.nodes[at];
    const node_split& split = whole_.splits[at];
    need needs[max_rank];
    framed_shape part{n.shape, {}};
    for (int d = 0; d < whole_.rank_of(at); ++d) {
      const int g = split.value.grid_axis_of(d);
      part.frames.push(needs[d].family = needs[d].frame = g == none || has(split.across, g) ? none : g);
    }
    root_instances_.push(instance_for(at, needs));
    made_.roots.push({at, part, domain_of(at, part.frames)});
  }

  /// A value that is not split, and is needed in many places, is computed whole.
  constexpr void limit_instances(id n) {
    constexpr int most = 4;
    int found = 0;
    for (id i = first_[n]; i != none; i = instances_[i].next) ++found;
    if (found <= most || whole_.splits[n].grid_axes() != 0 || whole_.roles[n].repeated) return;
    instance all;
    while (all.frames.size < whole_.rank_of(n)) all.frames.push(none);
    const id added = instances_.push(all);
    for (id i = first_[n]; i != none; i = instances_[i].next) instances_[i].replacement = added;
    first_[n] = added;
  }

  constexpr void read_arguments(id at, id i) {
    const node& n = whole_.nodes[at];
    if (n.arity == 0) return;
    const framed_shape domain = domain_of(at, instances_[i].frames);
    for (int k = 0; k < edge_count(n); ++k) {
      const id from = n.arguments[k];
      const node& read = whole_.nodes[from];
      axis_set rigid = read.is_of_scan() ? ~whole_.splits[from].value.axes() : rigid_axes(read);
      if (whole_.is_stored_for(from, own_)) rigid = 0;
      need needs[max_rank];
      for (int d = 0; d < whole_.tuples[read.shape].size; ++d) {
        if (!has(rigid, d) && whole_.tuples[read.shape][d] != one) needs[d] = need_of(at, k, d, domain);
      }
      const id found = instance_for(from, needs);
      instances_[i].arguments[k] = found;
    }
  }

  constexpr need need_of(id at, int k, int d, const framed_shape& domain) {
    const node& n = whole_.nodes[at];
    const int g = whole_.splits[n.arguments[k]].value.grid_axis_of(d);
    if (const int a = followed_axis(whole_, n, k, d); a != none)
      return {family_of(domain.frames[a]), domain.frames[a]};
    if (!is_indexed(n, k, d)) {
      const bool in_place = n.kind == node_kind::gather && g != none && has(whole_.splits[at].across, g);
      return in_place ? need{g, g} : need{};
    }
    const ix index = whole_.tuples[n.index][d], core = index_core(whole_, index);
    dims families;
    bool moves = false;
    for (int a = 0; a < domain.frames.size; ++a) {
      families.push(has(whole_.terms[index].axes, a) ? family_of(domain.frames[a]) : none);
      moves = moves || families[a] != none;
    }
    if (!moves && g == none) return {};
    const reach span = reach_of(index, whole_.shape_of(n.arguments[k])[d], domain);
    if (moves && whole_.terms[core].kind == ix_kind::axis)
      return {families[whole_.terms[core].a], none, span};
    const dims key{2, {core, family_index_.intern(families_, families)}};
    return {max_grid_rank + family_index_.intern(families_, key), none, span};
  }

  constexpr id instance_for(id n, const need* needs) {
    const dims& shape = whole_.tuples[whole_.nodes[n].shape];
    id i = first_[n];
    for (; i != none; i = instances_[i].next) {
      int d = 0;
      while (d < shape.size && family_of(instances_[i].frames[d]) == needs[d].family) ++d;
      if (d == shape.size) break;
    }
    if (i == none) {
      instance added{first_[n]};
      for (int d = 0; d < shape.size; ++d) added.frames.push(needs[d].frame);
      i = first_[n] = instances_.push(added);
    }
    for (int d = 0; d < shape.size; ++d) {
      if (needs[d].family != none) widen(instances_[i], d, shape[d], needs[d]);
    }
    return i;
  }

  constexpr void widen(instance& own, int d, ix extent, const need& more) {
    if (more.frame != none && more.frame == own.frames[d]) return;
    const auto add = [&](reach span) {
      span.target = own.frames[d];
      if (span.wraps) made_.frames[span.target].periodic = true;
      made_.reaches.push(span);
    };
    const auto all_of = [&](id f) {
      return reach{none, made_.axis(0), extent, is_periodic(f), {made_.intern({1, {extent}}), {1, {f}}}};
    };
    if (!has(own.hulls, d)) {
      const id inherited = own.frames[d];
      own.hulls |= only(d);
      own.frames[d] = made_.frames.push({more.family});
      if (inherited != none) add(all_of(inherited));
    }
    if (more.frame != none) return add(all_of(more.frame));
    add(more.span);
  }

  const divided_graph& whole_;
  id own_;
  segment& made_;
  list<id> first_, root_instances_;
  list<instance> instances_;
  list<dims> families_;
  list_index family_index_;
};

}  // namespace einloom::detail::sharding
