// Cuts a process's block into an interior, which needs no other process, and edges that wait for the halos.
// Only the edges' operands are copied beside those, so a tensor needs no room around its block.
#pragma once

#include <einloom/mpi/bounds.hpp>
#include <einloom/mpi/divide.hpp>
#include <einloom/mpi/exchange.hpp>

namespace einloom::detail::sharding {

class piece_cutter {
 public:
  /// `bounds` has been inferred for the whole block, and is left in any state.
  piece_cutter(const divided_graph& whole, const segment& own, const checked_vector<store>& stores,
               const route_request& asked, segment_bounds& bounds)
      : whole_(whole), segment_(own), stores_(stores), asked_(asked), bounds_(bounds) {}

  /// The interior and then the edges, or else the whole block alone.
  std::vector<portions> run(axis_set grid_axes) {
    portions interior;
    if (!measure_edges(grid_axes, interior) || !may_cut(grid_axes)) return {portions{}};
    // A read that moves backwards has its halo at the other edge, and a slow one needs wider edges.
    constexpr int attempts = 5;
    for (int attempt = 0; attempt < attempts && leaves_interior(interior); ++attempt) {
      bounds_.infer(asked_.process, interior);
      if (needs_no_other()) return with_edges(interior);
      for (portion& each : interior.along)
        each.lower = each.upper = larger(each.lower, each.upper) * (attempt == 0 ? 1 : 2);
    }
    return {portions{}};
  }

 private:
  /// Returns whether enough is lacking, and enough is here, to be worth it.
  bool measure_edges(axis_set grid_axes, portions& interior) {
    index_t spared = 0;
    for (const local_input& each : segment_.inputs) {
      if (each.node == none) continue;
      const distribution& blocks = stores_[each.node].blocks;
      const box needed = bounds_.cells_of(each.part), own = blocks.block_of(asked_.process);
      if (lies_within(needed, own, blocks.rank)) continue;
      spared += cell_count(overlap_of(needed, own, blocks.rank), blocks.rank) *
                size_of(whole_.nodes[each.node].type);
      for (int d = 0; d < blocks.rank; ++d) {
        const id f = each.part.frames[d], g = f == none ? none : segment_.frames[f].family;
        const int along = g != none && g < max_grid_rank ? g : blocks.split.grid_axis_of(d);
        if (along == none || !has(grid_axes, along)) continue;
        portion& edges = interior.along[along];
        edges = {portion::which::interior, larger(edges.lower, own[d].low - needed[d].low),
                 larger(edges.upper, needed[d].high - own[d].high)};
      }
    }
    return spared > 0 && spared >= asked_.least_overlapped_bytes;
  }

  /// Each piece must give a part of every element of a total, and a broadcast element cannot be cut.
  bool may_cut(axis_set grid_axes) {
    for (const root& each : segment_.roots) {
      const node_split& split = whole_.splits[each.node];
      if (split.across != 0 && split.across != grid_axes) return false;
      for (int g = 0; g < max_grid_rank; ++g) {
        if (split.work[g] == none && has(grid_axes, g)) return false;
        if (split.work[g] == none) continue;
        const index_t extent = bounds_.extent_of(each.domain, split.work[g]);
        if (extent == 1) return false;
        shortest_[g] = smaller(shortest_[g], asked_.shares.block_of(asked_.process, g, extent).size());
      }
    }
    return true;
  }

  bool leaves_interior(const portions& interior) const {
    for (int g = 0; g < max_grid_rank; ++g) {
      if (interior.along[g].lower + interior.along[g].upper >= shortest_[g]) return false;
    }
    return true;
  }

  bool needs_no_other() const {
    for (const local_input& each : segment_.inputs) {
      if (each.node == none) continue;
      const distribution& blocks = stores_[each.node].blocks;
      if (!lies_within(bounds_.cells_of(each.part), blocks.block_of(asked_.process), blocks.rank))
        return false;
    }
    return true;
  }

  /// The edges along an axis take the corners that they share with those of later axes.
  static std::vector<portions> with_edges(const portions& interior) {
    std::vector<portions> all{interior};
    portions rest;
    for (int g = 0; g < max_grid_rank; ++g) {
      portion& own = rest.along[g] = interior.along[g];
      own.part = portion::which::lower_edge;
      if (own.lower != 0) all.push_back(rest);
      own.part = portion::which::upper_edge;
      if (own.upper != 0) all.push_back(rest);
      own.part = portion::which::interior;
    }
    return all;
  }

  const divided_graph& whole_;
  const segment& segment_;
  const checked_vector<store>& stores_;
  const route_request& asked_;
  segment_bounds& bounds_;
  index_t shortest_[max_grid_rank]{index_max, index_max, index_max};
};

}  // namespace einloom::detail::sharding
