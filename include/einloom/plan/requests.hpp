// Requests: all that schedules ask of one node. Directives become these before the passes run.
#pragma once

#include <cstdint>

#include <einloom/plan/named_values.hpp>
#include <einloom/plan/schedule.hpp>

namespace einloom::detail {

enum class site : std::uint8_t {
  open,  ///< the default heuristics decide
  inlined,
  root,    ///< whole, and the lead of a nest
  inside,  ///< in scratch, under the loop `compute_at`
  beside,  ///< in scratch, just before the copy that is its one reader
};

/// The tile loop that moves `axis` of the node with request `consumer`.
struct loop_name {
  id consumer = none;
  int axis = 0;
  constexpr bool operator==(const loop_name&) const = default;
};

/// The loops of a nest that a user has shaped.
struct loop_request {
  dims ranking{};         ///< every axis that may have a tile loop, outermost first
  axis_set required = 0;  ///< loops that the default heuristics may not give up
  axis_set parallel = 0;
  axis_set fused = 0;  ///< each acts as one with the loop around it
  bool ordered = false, serial = false;
  bool bound_to_blocks = false;
  index_t steps[max_rank]{};

  constexpr int position_of(int axis) const {
    int at = 0;
    while (ranking[at] != axis) ++at;
    return at;
  }
};

struct request {
  const char* name = "";
  site where = site::open;
  loop_name compute_at{}, store_at{};
  bool store_root = false;
  loop_request loops{};
  bool swept = false;  ///< it has inner loops of its own, and so a stage to itself
  sweep_choice sweep{};
};

/// The nodes that stand for one name. `inner` is `none`, or does the work that `outer` copies or converts.
struct subject {
  named_value value{};
  id outer = none, inner = none;  ///< their requests
  id unrolled = none;             ///< a reduction behind it that is to be written out
};

/// Node `reader` reads a copy of node `source`, which has request `copy`.
struct redirection {
  id reader = 0, source = 0, copy = 0, name = 0;
};

/// Nodes are those of the traced graph. Nothing else is valid if there is a refusal.
struct request_list {
  list<request> requests;
  list<subject> subjects;  ///< for each name
  list<redirection> redirections;
  list<refusal> refusals;

  using lists = members<&request_list::requests, &request_list::subjects, &request_list::redirections,
                        &request_list::refusals>;
};

}  // namespace einloom::detail
