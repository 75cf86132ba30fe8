// Lists where the columns of an irregular read lie, when that is the same for every row. A margin under a
// boundary rule, or an up-sampled row, is then copied with no index arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/job.hpp>

namespace einloom::detail {

/// The conditions that `e` multiplies: those on `axis` alone, or else all the others. It is followed `along`.
inline bool conditions_hold(const index_values& values, ix e, int axis, bool own, const index_t* point,
                            int along, index_t& length) {
  const ix_node& term = values.pool->terms[e];
  if (term.kind == ix_kind::multiply && has(term.axes, axis) && term.axes != only(axis)) {
    const bool first = conditions_hold(values, term.a, axis, own, point, along, length);
    return conditions_hold(values, term.b, axis, own, point, along, length) && first;
  }
  if (has(term.axes, axis) != own) return true;
  const slope found = follow(values, e, point, along, length);
  if (found.step != 0) length = 1;
  return found.value != 0;
}

inline bool conditions_separate(const index_pool& pool, ix e, int axis) {
  const ix_node& term = pool.terms[e];
  if (!has(term.axes, axis) || term.axes == only(axis)) return true;
  return term.kind == ix_kind::multiply && conditions_separate(pool, term.a, axis) &&
         conditions_separate(pool, term.b, axis);
}

/// The pattern of one read of a job. A mask is taken as a read of `true` that it guards.
class pattern_reader {
 public:
  pattern_reader(job& j, id slot)
      : job_(j),
        b_(*j.bound),
        p_(*b_.program),
        slot_(slot),
        route_(j.walk->routes[slot]),
        access_(p_.accesses[j.own->accesses.first + slot]),
        bound_(b_.accesses[j.own->accesses.first + slot]),
        axis_(j.walk->lead[column_dimension]),
        pattern_(*reinterpret_cast<column_pattern*>(j.areas + route_.pattern)),
        offsets_(reinterpret_cast<std::int32_t*>(&pattern_ + 1)) {}

  /// Lists the columns of the job's box, unless that is done, and returns whether they can be listed.
  bool prepare() {
    if (route_.pattern_room == 0) return false;
    if (!job_.cursors[slot_].has_pattern || pattern_.columns != job_.region[axis_]) list_columns();
    job_.cursors[slot_].has_pattern = true;
    return pattern_.usable;
  }

  /// With `may_point`, the operand may be the read's own memory.
  lane_operand read(const irregular_block& request, bool may_point) const {
    index_t point[max_rank + 1]{};
    corner_of(job_, request.position, point);
    const int down = job_.walk->lead[row_dimension] == none ? max_rank : job_.walk->lead[row_dimension];
    const index_t first = request.position[column_dimension], size = route_.size;
    for (index_t row = 0, rows = 0; row < request.rows; row += rows, point[down] += rows) {
      rows = request.rows - row;
      std::byte* const to = request.to + row * request.row_bytes;
      slope place{};
      if (!find_rows(request, point, down, rows, place)) {
        static constexpr std::byte nothing[sizeof(any_scalar)]{};
        job_.table->movers_for(route_.size)
            .copy({to, request.row_bytes, size, nothing, 0, 0, rows, request.columns});
        continue;
      }
      const int side = first + request.columns <= pattern_.left ? 0
                       : first >= width() - pattern_.right      ? 1
                                                                : none;
      if (may_point && rows == request.rows && side != none && pattern_.straight[side])
        return {address_of(place.value + offsets_[entry_of(first)]), place.step * size, -1};
      copy_rows({to, request.row_bytes, address_of(place.value), place.step * size, rows, request.columns,
                 nullptr, nullptr},
                first);
    }
    return {request.to, request.row_bytes, -1};
  }

  /// The same, for all of one margin of a read whose other coordinates are interior.
  lane_operand read_margin(const irregular_block& request, int side) const {
    const index_t size = route_.size, row = route_.steps[row_dimension],
                  entry = side == 0 ? 0 : pattern_.left;
    const index_t column = pattern_.columns.low + request.position[column_dimension];
    std::byte* const from = address_at(job_, slot_, request.position) - (pattern_.bias + column) * size;
    if (pattern_.straight[side]) return {from + offsets_[entry] * size, row, -1};
    job_.table->movers_for(route_.size)
        .pick({request.to, request.row_bytes, from, row, request.rows, request.columns, offsets_ + entry,
               windows_from(entry)});
    return {request.to, request.row_bytes, -1};
  }

 private:
  bool is_mask() const { return access_.buffer == none; }
  ix condition() const { return is_mask() ? p_.tuples[access_.index][0] : access_.guard; }
  index_t width() const { return pattern_.columns.size(); }
  index_t entry_of(index_t column) const {
    return column < pattern_.left ? column : column - (width() - pattern_.left - pattern_.right);
  }
  index_t register_lanes() const {
    return job_.table->register_bytes >> __builtin_ctz(static_cast<unsigned>(route_.size));
  }

  std::byte* address_of(index_t position) const {
    static constexpr std::byte truth{1};
    if (is_mask()) return const_cast<std::byte*>(&truth);
    const buffer_base& base = job_.bases[access_.buffer];
    return base.data + (position - base.origin) * route_.size;
  }

  /// The part of the position that depends on the column, or all the rest of it.
  slope position(bool own, const index_t* point, int along, index_t& length) const {
    const dims& index = p_.tuples[access_.index];
    axis_set parts = 0;
    for (int d = 0; d < index.size && !is_mask(); ++d)
      parts |= has(p_.terms[index[d]].axes, axis_) == own ? only(d) : 0;
    return follow_position(b_, access_, point, along, length, parts);
  }

  /// Where the next `rows` rows start, which it may make fewer. Returns false if they read nothing.
  bool find_rows(const irregular_block& request, const index_t* point, int down, index_t& rows,
                 slope& place) const {
    if (!bound_.has_interior || (route_.bounded & request.outside & ~only(axis_)) != 0 || is_mask()) {
      if (!conditions_hold(b_.values, condition(), axis_, false, point, down, rows)) return false;
      place = position(false, point, down, rows);
      return true;
    }
    place = {bound_.form.offset - pattern_.bias, down == max_rank ? 0 : bound_.form.steps[down]};
    for (int k = 0; k < p_.rank_of(*job_.own); ++k)
      place.value += k == axis_ ? 0 : bound_.form.steps[k] * point[k];
    return true;
  }

  void copy_rows(const selection& all, index_t first) const {
    const movers& move = job_.table->movers_for(route_.size);
    const index_t size = route_.size, end = first + all.columns;
    const index_t cuts[] = {first, smaller(larger(pattern_.left, first), end),
                            smaller(larger(width() - pattern_.right, first), end), end};
    for (int part = 0; part < 3; ++part) {
      selection s = all;
      s.to += (cuts[part] - first) * size;
      s.columns = cuts[part + 1] - cuts[part];
      if (s.columns == 0) continue;
      if (part == 1) {
        const index_t step = is_mask() ? 0 : bound_.form.steps[axis_];
        const index_t start = pattern_.bias + step * (pattern_.columns.low + cuts[1]);
        move.copy({s.to, s.to_row, size, s.from + start * size, s.from_row, step * size, s.rows, s.columns});
        continue;
      }
      const index_t entry = entry_of(cuts[part]);
      s.offsets = offsets_ + entry;
      s.windows = windows_from(entry);
      move.pick(s);
    }
  }

  std::int32_t* windows() const { return offsets_ + route_.pattern_room; }

  const std::int32_t* windows_from(index_t entry) const {
    const int shift = __builtin_ctz(static_cast<unsigned>(register_lanes()));
    return pattern_.windowed && (entry & (register_lanes() - 1)) == 0 ? windows() + (entry >> shift)
                                                                      : nullptr;
  }

  bool is_separable() const {
    const dims& index = p_.tuples[access_.index];
    for (int d = 0; d < index.size && !is_mask(); ++d) {
      const axis_set axes = p_.terms[index[d]].axes;
      if (has(axes, axis_) && axes != only(axis_)) return false;
    }
    return conditions_separate(p_, condition(), axis_) &&
           (!is_mask() ||
            (access_.type == dtype::boolean && (!bound_.has_interior || bound_.form.offset != 0)));
  }

  [[gnu::cold]] void list_columns() {
    const interval columns = job_.region[axis_];
    pattern_ = {columns, columns.size(), 0, 0, false, false, {}};
    index_t point[max_rank + 1]{}, length = 1;
    if (!is_separable()) return;
    if (bound_.has_interior) {
      const interval inside = interior_of(job_)[axis_];
      const margins outside = margins_of(job_);
      if (outside.left + outside.right < width()) {
        pattern_.left = outside.left;
        pattern_.right = outside.right;
      }
      point[axis_] = inside.low;
      pattern_.bias =
          is_mask() ? 0 : position(true, point, axis_, length).value - bound_.form.steps[axis_] * inside.low;
    }
    const index_t count = pattern_.left + pattern_.right;
    if (count > route_.pattern_room) return;
    for (index_t entry = 0; entry < count; entry += length) {
      point[axis_] = entry < pattern_.left ? columns.low + entry : columns.high + 1 - (count - entry);
      length = (entry < pattern_.left ? pattern_.left : count) - entry;
      const bool reads = conditions_hold(b_.values, condition(), axis_, true, point, axis_, length);
      const slope place = reads ? position(true, point, axis_, length) : slope{absent, 0};
      // Long runs are copied faster as runs.
      if (length > widest_margin) return;
      for (index_t k = 0; k < length; ++k) {
        const index_t offset = wrapping_add(place.value, wrapping_multiply(k, place.step));
        if (reads && (offset < -(INT32_MAX / 4) || offset > INT32_MAX / 4)) return;
        offsets_[entry + k] = static_cast<std::int32_t>(offset);
      }
    }
    pattern_.usable = true;
    pattern_.straight[0] = is_straight(0, pattern_.left);
    pattern_.straight[1] = is_straight(pattern_.left, count);
    pattern_.windowed = find_windows(count);
  }

  bool is_straight(index_t first, index_t last) const {
    for (index_t k = first; k < last; ++k) {
      if (offsets_[k] == absent || offsets_[k] != offsets_[first] + (k - first)) return false;
    }
    return !is_mask();
  }

  /// A window lies between elements that are read, along an axis with no gaps, so it touches nobody else's.
  bool find_windows(index_t count) const {
    const dims& index = p_.tuples[access_.index];
    int moving = 0;
    for (int d = 0; d < index.size && !is_mask(); ++d) {
      if (has(p_.terms[index[d]].axes, axis_))
        moving += magnitude(b_.buffers[access_.buffer].place.strides[d]) == 1 ? 1 : 2;
    }
    const auto span_of = [&](index_t first, index_t last) {
      interval span{index_max, index_min};
      for (index_t k = first; k < last; ++k)
        span = {smaller<index_t>(span.low, offsets_[k]), larger<index_t>(span.high, offsets_[k])};
      return span;
    };
    const index_t lanes = register_lanes();
    const interval all = span_of(0, count);
    if (moving != 1 || all.low == absent || all.size() < lanes) return false;
    for (index_t k = 0; k < count / lanes; ++k) {
      const interval own = span_of(k * lanes, (k + 1) * lanes);
      if (own.size() > lanes) return false;
      windows()[k] = static_cast<std::int32_t>(smaller(own.low, all.high - lanes + 1));
    }
    return true;
  }

  job& job_;
  const binding& b_;
  const plan& p_;
  id slot_;
  const operand_route& route_;
  const access& access_;
  const bound_access& bound_;
  int axis_;
  column_pattern& pattern_;
  std::int32_t* offsets_;
};

}  // namespace einloom::detail
