// The first step of lowering: the buffer of each node that has one.
#pragma once

#include <einloom/plan/plan.hpp>

namespace einloom::detail {

/// Fills `buffers`, and returns the one that holds each node, or `none`.
constexpr list<id> assign_homes(const graph& g, const resolved_schedule& s, id input_count,
                                list<plan_buffer>& buffers) {
  list<id> homes(g.nodes.size(), none);
  buffers = list<plan_buffer>(input_count + g.results.size());
  for (id k = 0; k < input_count; ++k) buffers[k].slot = k;
  for (id k = 0; k < g.results.size(); ++k) {
    homes[g.results[k]] = input_count + k;
    buffers[input_count + k] = {.kind = buffer_kind::result, .slot = k};
    if (const node& result = g.nodes[g.results[k]]; result.kind == node_kind::scatter)
      homes[result.arguments[scatter_start]] = input_count + k;
  }
  for (id n = 0; n < g.nodes.size() && !g.scans.empty(); ++n) {
    const node& value = g.nodes[n];
    if (value.kind != node_kind::stacked) continue;
    if (homes[n] == none) homes[n] = buffers.push({.kind = buffer_kind::temporary});
    homes[value.arguments[0]] =
        buffers.push({.kind = buffer_kind::slice, .repeat = value.slot, .whole = homes[n]});
  }
  for (id n = 0; n < g.nodes.size(); ++n) {
    const node& value = g.nodes[n];
    const placement& placed = s.nodes[n];
    const id first = value.arity == 0 ? none : homes[value.arguments[0]];
    if (value.kind == node_kind::feedback) {
      const id carry = homes[value.arguments[1]];
      buffers[carry].twin = first;
      buffers[first].twin = carry;
      buffers[carry].repeat = buffers[first].repeat = value.slot;
    }
    if (value.kind == node_kind::carry || value.kind == node_kind::last) {
      homes[n] = first;
      continue;
    }
    if (value.kind == node_kind::input) homes[n] = value.slot;
    if (value.kind == node_kind::scatter) homes[n] = homes[value.arguments[scatter_start]];
    if (value.kind == node_kind::slice) {
      homes[n] = buffers.push({.kind = buffer_kind::slice,
                               .repeat = value.slot,
                               .whole = first,
                               .along = __builtin_ctz(value.axes)});
    }
    if (placed.stage != none && homes[n] == none)
      homes[n] = buffers.push({.kind = placed.whole ? buffer_kind::temporary : buffer_kind::scratch});
    if (homes[n] == none) continue;
    plan_buffer& home = buffers[homes[n]];
    home.type = value.type;
    home.shape = value.shape;
    home.why = value.is_of_scan() ? reason::scanned : placed.why;
    home.name = value.name;
    home.innermost = placed.row_major ? none : value.innermost;
    home.reusable = value.allows(technique::memory_planning);
  }
  return homes;
}

}  // namespace einloom::detail
