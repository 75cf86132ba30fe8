// Bounds inference on real extents: the interval of each frame of a segment, for one process.
#pragma once

#include <einloom/mpi/blocks.hpp>
#include <einloom/mpi/segment.hpp>

namespace einloom::detail::sharding {

/// A part of a block along one axis of the grid, whose edges are `lower` and `upper` elements wide.
struct portion {
  enum class which : std::uint8_t { all, lower_edge, interior, upper_edge };
  which part = which::all;
  index_t lower = 0, upper = 0;

  interval of(interval block) const {
    if (part == which::lower_edge) return {block.low, block.low + lower - 1};
    if (part == which::upper_edge) return {block.high - upper + 1, block.high};
    return part == which::all ? block : interval{block.low + lower, block.high - upper};
  }
};

struct portions {
  portion along[max_grid_rank];
};

class segment_bounds {
 public:
  /// `given` has the shapes of the whole operands, and `params` scalars.
  segment_bounds(const segment& own, const partition& shares, const arguments& given, id params)
      : segment_(own),
        shares_(shares),
        params_(checked_vector<any_scalar>::filled(params + own.unknowns.size())),
        uniform_(checked_vector<index_t>::filled(own.terms.size())),
        values_{&own, uniform_.data()},
        hulls_(checked_vector<interval>::filled(own.frames.size())) {
    for (id k = 0; k < params; ++k) params_[k] = given.params[k];
    for (id k = 0; k < own.unknowns.size(); ++k) {
      const unknown& each = own.unknowns[k];
      if (each.what == unknown::meaning::extent)
        params_[params + k].whole = given.inputs[each.a].shape[each.b];
    }
    evaluate_uniform(own, {nullptr, params_.data()}, uniform_.data());
  }
  segment_bounds(const segment_bounds&) = delete;
  segment_bounds& operator=(const segment_bounds&) = delete;

  void infer(int process, const portions& parts = {}) {
    process_ = process;
    parts_ = parts;
    for (interval& hull : hulls_) hull = {0, -1};
    for (const reach& each : segment_.reaches) {
      const box reader = cells_of(each.reader);
      const index_t extent = values_[each.extent];
      if (extent == 0 || reader.empty(each.reader.frames.size)) continue;
      interval more = values_.over(each.index, reader);
      if (!each.wraps) more = {larger<index_t>(more.low, 0), smaller(more.high, extent - 1)};
      if (more.size() == 0) continue;
      interval& hull = hulls_[each.target];
      hull = hull.size() == 0 ? more : interval{smaller(hull.low, more.low), larger(hull.high, more.high)};
    }
  }

  index_t extent_of(const framed_shape& part, int axis) const {
    return values_[segment_.tuples[part.shape][axis]];
  }

  box cells_of(const framed_shape& part) const {
    box cells{};
    for (int k = 0; k < part.frames.size; ++k) cells[k] = along(part.frames[k], extent_of(part, k));
    return cells;
  }

  /// The values of the segment's `unknowns`.
  checked_vector<index_t> unknowns() const {
    checked_vector<index_t> found;
    for (id k = 0; k < segment_.unknowns.size(); ++k) {
      const unknown& each = segment_.unknowns[k];
      if (each.what == unknown::meaning::extent) {
        found.push_back(params_[params_.count() - segment_.unknowns.size() + k].whole);
      } else {
        const interval own = along(each.a, values_[each.b]);
        found.push_back(each.what == unknown::meaning::origin ? own.low : own.size());
      }
    }
    return found;
  }

 private:
  interval along(id f, index_t extent) const {
    if (f == none || extent <= 1) return {0, extent - 1};
    return f < max_grid_rank ? parts_.along[f].of(shares_.block_of(process_, f, extent)) : hulls_[f];
  }

  const segment& segment_;
  const partition& shares_;
  checked_vector<any_scalar> params_;
  checked_vector<index_t> uniform_;
  index_values values_;
  checked_vector<interval> hulls_;
  int process_ = 0;
  portions parts_;
};

}  // namespace einloom::detail::sharding
