// A route as text: each message and its bytes, and what is computed meanwhile.
#pragma once

#include <string>

#include <einloom/mpi/router.hpp>
#include <einloom/plan/explain_program.hpp>

namespace einloom::detail::sharding {

/// What one process hands to MPI in one evaluation.
struct traffic {
  index_t messages = 0, bytes = 0;  ///< that it sends to single processes
  index_t collectives = 0, collective_bytes = 0;
};

inline traffic traffic_of(const route& path, const grid_shape& grid) {
  traffic found;
  for (const leg& own : path.legs) {
    for (const parcel& each : own.sends) {
      ++found.messages;
      found.bytes += each.bytes;
    }
    for (const joint_reduction& each : own.reductions) {
      if (!each.needs_others(grid)) continue;
      ++found.collectives;
      found.collective_bytes += each.bytes;
    }
  }
  return found;
}

class route_explanation {
 public:
  route_explanation(const divided_program& program, const route_request& asked, const route& path)
      : program_(program), whole_(*program.whole), asked_(asked), route_(path) {}

  /// `local` gives the text of a segment's plan.
  std::string text(const any_scalar* params, std::string (*local)(id, const arguments&)) const {
    const grid_shape& grid = asked_.shares.grid;
    std::string text = text_of({"rank ", asked_.process, " of a grid of ", grid.extents[0]});
    for (int g = 1; g < grid.rank; ++g) append(text, {" x ", grid.extents[g]});
    const traffic all = traffic_of(route_, grid);
    append(text, {": sends ", counted(all.messages, "message"), " of ", all.bytes, " bytes, and joins ",
                  counted(all.collectives, "reduction"), " of ", all.collective_bytes, " bytes\n"});
    for (const leg& own : route_.legs) {
      if (own.segment == none && own.sends.empty() && own.receives.empty()) continue;
      append(text,
             {own.segment == none ? "results" : text_of({"segment ", own.segment}), ":\n", leg_text(own)});
    }
    for (const leg& own : route_.legs) {
      if (own.pieces.empty()) continue;
      std::vector<any_scalar> scalars;
      own.pieces[0].list_params(params, program_.params, scalars);
      std::vector<tensor_data> inputs;
      for (const slab_part& each : own.pieces[0].inputs) inputs.push_back(route_.layout_of(each));
      append(text, {"\nthe plan of segment ", own.segment, ", for its first piece:\n",
                    local(own.segment, {inputs.data(), scalars.data()})});
    }
    return text;
  }

 private:
  static std::string counted(index_t count, const char* noun) {
    return text_of({count, " ", noun, count == 1 ? "" : "s"});
  }

  std::string label(id n) const {
    const node& own = whole_.nodes[n];
    if (own.name != none) return whole_.names[own.name];
    if (own.kind == node_kind::input) return text_of({"x", own.slot});
    const char* const what = own.kind == node_kind::reduce    ? name_of(own.how)
                             : own.kind == node_kind::gather  ? "take"
                             : own.kind == node_kind::scatter ? "scatter_add"
                                                              : "value";
    return text_of({what, " %", n});
  }

  static std::string cells_text(const box& cells, int rank) {
    std::string text;
    for (int k = 0; k < rank; ++k) append_item(text, {cells[k].low, ":", cells[k].high + 1});
    return text_of({"[", text, "]"});
  }

  std::string leg_text(const leg& own) const {
    std::string text;
    const auto add_parcels = [&](const std::vector<parcel>& parcels, const char* verb, const char* side) {
      for (const parcel& each : parcels) {
        append(text, {"  ", each.purpose, ": ", verb, label(each.node),
                      cells_text(each.cells, whole_.rank_of(each.node)), side, each.peer, ", ", each.bytes,
                      " bytes\n"});
      }
    };
    add_parcels(own.sends, "send ", " to rank ");
    add_parcels(own.receives, "receive ", " from rank ");
    for (const work_piece& each : own.pieces) {
      const bool is_interior = own.overlaps && &each == own.pieces.data();
      append(text, {"  compute ",
                    cells_text(each.work, program_.segment_at(own.segment).roots[0].domain.frames.size),
                    is_interior    ? ", the interior, overlapped with the messages\n"
                    : own.overlaps ? ", an edge\n"
                                   : "\n"});
    }
    for (const joint_reduction& each : own.reductions) {
      if (!each.needs_others(asked_.shares.grid)) continue;
      const int count = asked_.shares.grid.size(each.across);
      std::string totals;
      for (const id t : each.totals) append_item(totals, {label(route_.totals[t].node)});
      append(text, {each.dealt_axis == none ? "  all-reduce" : "  reduce-scatter", " of ", totals, " among ",
                    count, " ranks, ", each.bytes, " bytes\n"});
    }
    return text;
  }

  const divided_program& program_;
  const divided_graph& whole_;
  const route_request& asked_;
  const route& route_;
};

}  // namespace einloom::detail::sharding
