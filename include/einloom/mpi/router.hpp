// Makes the route of one process, from a divided graph and the real extents. It calls no MPI, so it can as
// well tell what a process of any other grid would do.
#pragma once

#include <algorithm>
#include <span>

#include <einloom/mpi/pieces.hpp>

namespace einloom::detail::sharding {

struct divided_program {
  const divided_graph* whole = nullptr;
  std::span<const segment* const> segments;
  const total_forms* forms = nullptr;  ///< by node
  id params = 0;

  const segment& segment_at(id k) const { return *segments[static_cast<std::size_t>(k)]; }
};

class router {
 public:
  router(const divided_program& program, const route_request& asked, const arguments& given,
         const index_values& values)
      : program_(program),
        whole_(*program.whole),
        asked_(asked),
        given_(given),
        values_(values),
        stores_(checked_vector<store>::filled(whole_.nodes.size())),
        total_of_(checked_vector<id>::filled(whole_.nodes.size(), none)),
        last_use_(checked_vector<id>::filled(asked.operands.count(), none)) {}

  route run() {
    add_end_points();
    for (id first = 0, last = 0; first < whole_.segments.size(); first = last) {
      while (last < whole_.segments.size() && whole_.segments[last].level == whole_.segments[first].level)
        ++last;
      add_level(first, last);
    }
    add_delivery();
    return std::move(route_);
  }

 private:
  id add_end_point(slab::kind where, index_t place, const end_point& own, dtype type) {
    route_.slabs.push_back(
        {where, place, own.blocks.block_of(asked_.process), own.blocks.rank, size_of(type), own.dense});
    return static_cast<id>(route_.slabs.count() - 1);
  }

  /// The first slabs are the destinations.
  void add_end_points() {
    for (id r = 0; r < whole_.results.size(); ++r)
      add_end_point(slab::kind::destination, r, asked_.destinations[r], whole_.nodes[whole_.results[r]].type);
    for (id n = 0; n < whole_.nodes.size(); ++n) {
      const node& own = whole_.nodes[n];
      if (own.kind != node_kind::input) continue;
      const end_point& operand = asked_.operands[own.slot];
      stores_[n] = {n, operand.blocks, add_end_point(slab::kind::operand, own.slot, operand, own.type)};
      for (const std::vector<id>& shared : asked_.aliases)
        stores_[n].overwritten = stores_[n].overwritten || std::ranges::count(shared, own.slot) != 0;
    }
    const auto use = [&](id n, id when) {
      if (n != none && whole_.nodes[n].kind == node_kind::input) last_use_[whole_.nodes[n].slot] = when;
    };
    for (id s = 0; s < whole_.segments.size(); ++s) {
      for (const local_input& each : program_.segment_at(s).inputs) use(each.node, s);
    }
    for (const id n : whole_.results) use(n, whole_.segments.size());
  }

  id add_lasting(const box& cells, int rank, index_t element_bytes) {
    return route_.add_slab(slab::kind::lasting, cells, rank, element_bytes, route_.lasting_bytes);
  }

  void add_level(id first, id last) {
    std::vector<joint_reduction> reductions;
    for (id s = first; s < last; ++s) {
      segment_bounds bounds(program_.segment_at(s), asked_.shares, given_, program_.params);
      bounds.infer(asked_.process);
      for (const root& each : program_.segment_at(s).roots)
        add_store(each.node, bounds.cells_of(each.part), reductions);
    }
    for (joint_reduction& each : reductions) lay_out(each);
    for (id s = first; s < last; ++s) add_leg(s);
    route_.legs.back().reductions = std::move(reductions);
  }

  /// `cells` are those that this process computes.
  void add_store(id n, const box& cells, std::vector<joint_reduction>& reductions) {
    const node_split& split = whole_.splits[n];
    const int rank = whole_.rank_of(n);
    index_t shape[max_rank];
    values_.extents(whole_.nodes[n].shape, shape);
    store& own = stores_[n] = {n, asked_.shares.of(split.value, shape, rank)};
    const index_t size = size_of(whole_.nodes[n].type);
    if (split.across == 0) {
      own.slab = destination_for(own, cells);
      if (own.slab == none) own.slab = add_lasting(cells, rank, size);
      return;
    }
    // For now, this slab only notes the cells.
    index_t unused = 0;
    own.slab = route_.add_slab(slab::kind::lasting, cells, rank, size, unused);
    total_of_[n] = static_cast<id>(route_.totals.count());
    route_.totals.push_back(
        {n, none, total_layout::of(whole_, n, cell_count(cells, rank)), program_.forms[n]});
    const int dealt = __builtin_popcount(split.across) == 1 ? split.value[__builtin_ctz(split.across)] : none;
    const auto joined = std::ranges::find_if(reductions, [&](const joint_reduction& other) {
      return other.across == split.across && other.dealt_axis == none && dealt == none;
    });
    if (joined != reductions.end()) return joined->totals.push_back(total_of_[n]);
    reductions.push_back({.across = split.across, .totals = {total_of_[n]}, .dealt_axis = dealt});
  }

  /// The slab of a destination in which a root can be computed at once, or `none`.
  id destination_for(const store& own, const box& cells) const {
    const int rank = own.blocks.rank;
    for (id r = 0; r < whole_.results.size(); ++r) {
      const auto is_read_later = [&](id slot) { return last_use_[slot] > whole_.roles[own.node].segment; };
      if (whole_.results[r] == own.node && has_shape_of(r, own) && !cells.empty(rank) &&
          same_cells(cells, route_.slabs[r].cells, rank) &&
          same_cells(cells, own.blocks.block_of(asked_.process), rank) &&
          std::ranges::none_of(asked_.aliases[r], is_read_later))
        return r;
    }
    return none;
  }

  bool has_shape_of(id r, const store& own) const {
    const distribution& to = asked_.destinations[r].blocks;
    return std::equal(to.shape, to.shape + to.rank, own.blocks.shape, own.blocks.shape + own.blocks.rank);
  }

  void lay_out(joint_reduction& joint) {
    for (const id t : joint.totals) joint.bytes += route_.totals[t].layout.bytes();
    joint.slab = add_lasting({{{0, joint.bytes - 1}}}, 1, 1);
    joint.bytes -= route_.totals[joint.totals.back()].layout.padding();
    index_t offset = 0;
    for (const id t : joint.totals) {
      total& own = route_.totals[t];
      own.slab = stores_[own.node].slab;
      route_.slabs[own.slab].place = route_.slabs[joint.slab].place + offset;
      offset += own.layout.bytes();
    }
    if (joint.dealt_axis == none) return;
    store& own = stores_[route_.totals[joint.totals[0]].node];
    const slab all = route_.slabs[own.slab];
    const int g = __builtin_ctz(joint.across), k = joint.dealt_axis;
    box cells = all.cells;
    for (int place = 0; place < asked_.shares.grid.extents[g]; ++place)
      joint.lengths.push_back(
          asked_.shares.block_of(place * asked_.shares.grid.step(g), g, cells[k].size()).size());
    if (cell_count(cells, k) > 1) joint.ordered = add_lasting(cells, all.rank, all.element_bytes);
    cells[k] = own.blocks.block_of(asked_.process)[k];
    own.slab = joint.result = add_lasting(cells, all.rank, all.element_bytes);
  }

  bool is_idle(const segment& own, const segment_bounds& bounds, int process) const {
    return std::ranges::all_of(own.roots, [&](const root& each) {
      const node_split& split = whole_.splits[each.node];
      for (int g = 0; g < max_grid_rank; ++g) {
        if (split.work[g] != none &&
            asked_.shares.block_of(process, g, bounds.extent_of(each.domain, split.work[g])).size() == 0)
          return true;
      }
      const framed_shape& work = split.across != 0 ? each.domain : each.part;
      return bounds.cells_of(work).empty(work.frames.size);
    });
  }

  void add_leg(id s) {
    const segment& own = program_.segment_at(s);
    leg& made = route_.legs.emplace_back();
    made.segment = s;
    exchange post(route_, made, asked_);
    segment_bounds bounds(own, asked_.shares, given_, program_.params);
    for (int other = 0; other < asked_.shares.grid.size(); ++other) {
      bounds.infer(other);
      if (other == asked_.process || is_idle(own, bounds, other)) continue;
      for (const local_input& each : own.inputs) {
        if (each.node != none) post.send(stores_[each.node], other, bounds.cells_of(each.part));
      }
    }
    bounds.infer(asked_.process);
    if (!is_idle(own, bounds, asked_.process)) add_pieces(made, post, bounds);
    for (const root& each : own.roots) {
      if (total_of_[each.node] != none && !is_started(made, total_of_[each.node]))
        made.cleared.push_back(total_of_[each.node]);
    }
  }

  static bool is_started(const leg& made, id t) {
    return std::ranges::any_of(made.pieces, [&](const work_piece& each) {
      return std::ranges::count(each.contributions, t, &contribution::total) != 0;
    });
  }

  void add_pieces(leg& made, exchange& post, segment_bounds& bounds) {
    const segment& own = program_.segment_at(made.segment);
    const std::vector<portions> parts =
        piece_cutter(whole_, own, stores_, asked_, bounds).run(whole_.segments[made.segment].grid_axes);
    made.overlaps = parts.size() > 1;
    auto supplies = checked_vector<std::vector<supply>>::filled(own.inputs.size());
    bounds.infer(asked_.process);
    for (id k = 0; made.overlaps && k < own.inputs.size(); ++k) {
      if (own.inputs[k].node != none)
        supplies[k] = post.receive(stores_[own.inputs[k].node], bounds.cells_of(own.inputs[k].part));
    }
    for (const portions& part : parts) {
      bounds.infer(asked_.process, part);
      work_piece next{bounds.unknowns(), {}, {}, {}, bounds.cells_of(own.roots[0].domain)};
      for (id k = 0; k < own.inputs.size(); ++k) {
        const local_input& each = own.inputs[k];
        const box cells = bounds.cells_of(each.part);
        if (each.node == none || cells.empty(each.part.frames.size)) {
          next.inputs.push_back(zeros(cells, each.part.frames.size));
          continue;
        }
        const store& from = stores_[each.node];
        const bool in_place = post.holds(from, cells) && (made.pieces.empty() || !from.overwritten);
        next.inputs.push_back({in_place ? from.slab : post.add_slab(cells, from), cells});
        if (!in_place)
          made.overlaps ? post.assemble(next.inputs.back(), supplies[k])
                        : post.fetch(from, next.inputs.back());
      }
      for (const root& each : own.roots) add_results(each, bounds, made, post, next);
      made.pieces.push_back(std::move(next));
    }
  }

  slab_part zeros(const box& cells, int rank) {
    route_.slabs.push_back({slab::kind::zeros, 0, cells, rank});
    return {static_cast<id>(route_.slabs.count() - 1), cells};
  }

  void add_results(const root& own, const segment_bounds& bounds, const leg& made, exchange& post,
                   work_piece& next) {
    const box cells = bounds.cells_of(own.part);
    const id t = total_of_[own.node];
    if (t == none) return next.results.push_back({stores_[own.node].slab, cells});
    const total& sum = route_.totals[t];
    const int rank = own.part.frames.size;
    const index_t counted = counted_terms(own, bounds);
    id values = sum.slab;
    if (counted == 0 || is_started(made, t)) {
      const id bytes = post.add_slab({{{0, sum.layout.bytes() - 1}}}, 1, 1);
      values = route_.add_slab_in(bytes, 0, cells, rank, sum.layout.value_size());
    }
    next.results.push_back({values, cells});
    if (has_companion(sum.layout.how)) {
      next.results.push_back({route_.add_slab_in(values, sum.layout.companion_offset(), cells, rank,
                                                 sum.layout.companion_size()),
                              cells});
    }
    if (counted != 0) next.contributions.push_back({t, values, counted});
  }

  /// How many terms of each element are this process's. All compute an axis of extent 1, and one of them
  /// counts.
  index_t counted_terms(const root& own, const segment_bounds& bounds) const {
    const node_split& split = whole_.splits[own.node];
    const box domain = bounds.cells_of(own.domain);
    if (domain.empty(own.domain.frames.size)) return 0;
    index_t count = 1;
    for (int a = 0; a < own.domain.frames.size; ++a) {
      if (value_axis(whole_, whole_.nodes[own.node], a) != none) continue;
      const int g = split.work.grid_axis_of(a);
      const bool is_shared = g != none && bounds.extent_of(own.domain, a) == 1;
      count *= (is_shared ? asked_.shares.block_of(asked_.process, g, 1) : domain[a]).size();
    }
    return count;
  }

  /// The cells of result `r` that are broadcast to the block that `process` has of its destination.
  box delivered_cells(id r, int process) const {
    const distribution &to = asked_.destinations[r].blocks, &from = stores_[whole_.results[r]].blocks;
    const box block = to.block_of(process);
    box cells{};
    for (int k = 0; k < from.rank; ++k)
      cells[k] = block.empty(to.rank) ? interval{0, -1}
                 : from.shape[k] == 1 ? interval{0, 0}
                                      : block[to.rank - from.rank + k];
    return cells;
  }

  void add_delivery() {
    leg& made = route_.legs.emplace_back();
    exchange post(route_, made, asked_);
    std::vector<part_copy> late;
    for (id r = 0; r < whole_.results.size(); ++r) {
      const store& from = stores_[whole_.results[r]];
      for (int other = 0; other < asked_.shares.grid.size(); ++other) {
        if (other != asked_.process) post.send(from, other, delivered_cells(r, other));
      }
      const slab_part to{r, route_.slabs[r].cells};
      if (to.cells.empty(route_.slabs[r].rank)) continue;
      if (has_shape_of(r, from) && !from.overwritten && asked_.aliases[r].empty()) {
        post.fetch(from, to);
      } else if (from.slab != r) {
        const box cells = delivered_cells(r, asked_.process);
        const bool is_here = post.holds(from, cells) && !from.overwritten;
        late.push_back({to, {is_here ? from.slab : post.add_slab(cells, from), cells}});
        if (!is_here) post.fetch(from, late.back().from);
      }
    }
    made.unpacking.insert(made.unpacking.end(), late.begin(), late.end());
  }

  const divided_program& program_;
  const divided_graph& whole_;
  const route_request& asked_;
  const arguments& given_;
  const index_values& values_;
  route route_;
  checked_vector<store> stores_;  ///< by node
  checked_vector<id> total_of_;
  checked_vector<id> last_use_;  ///< for each operand, the last segment that reads it
};

inline route make_route(const divided_program& program, const route_request& asked, const arguments& given,
                        const index_values& values) {
  return router(program, asked, given, values).run();
}

}  // namespace einloom::detail::sharding
