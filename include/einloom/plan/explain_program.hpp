// The parts of `explain` that are about the whole program: its analysis, its partition and its memory.
#pragma once

#include <string>

#include <einloom/graph/analysis.hpp>
#include <einloom/plan/cost.hpp>
#include <einloom/plan/print.hpp>

namespace einloom::detail {

/// "%4 add", by the number that `to_dot` gives it, and with its name if it has one.
inline std::string node_label(const graph& g, id n, index_printer& index) {
  const node& own = g.nodes[n];
  const std::string action = action_text(g, own, index);
  if (own.kind == node_kind::input) return action;
  return text_of(
      {"%", n, " ",
       own.name != none ? g.names[own.name] : action.substr(0, action.find_first_of("<[")).c_str()});
}

inline std::string analysis_text(const graph& g, const index_t* values) {
  index_printer index(g, values);
  const analyser found(g, values);
  std::string text;
  for (int kind = 0; kind < 4; ++kind) {
    const node_analysis wanted{.one_on_many = kind % 2 == 0, .compute_bound = kind < 2};
    std::string members;
    for (id n = 0; n < g.nodes.size(); ++n) {
      if (found[n].is_operation && found[n].one_on_many == wanted.one_on_many &&
          found[n].compute_bound == wanted.compute_bound)
        append_item(members, {node_label(g, n, index)});
    }
    if (!members.empty())
      append(text, {"  ", wanted.dependence(), ", ", wanted.character(), ": ", members, "\n"});
  }
  bool reuses = false;
  for (id n = 0; n < g.nodes.size(); ++n) {
    if (found[n].reuse() == nullptr) continue;
    std::string readers;
    for (const id reader : found.readers_of(n)) append_item(readers, {"%", reader});
    append(text, {"  ", found[n].reuse(), ": ", node_label(g, n, index), ", by ", readers, "\n"});
    reuses = true;
  }
  return text_of({"analysis:\n", text, reuses ? "" : "  no reuse\n"});
}

inline std::string kernels_text(list_range nests) {
  return nests.count == 1 ? text_of({"kernel ", nests.first})
                          : text_of({"kernels ", nests.first, " to ", nests.end() - 1});
}

/// Nothing for a plan of one kernel that runs once.
inline std::string partition_text(const binding& b, bool on_gpu) {
  const plan& p = *b.program;
  std::string text;
  if (const list_range first = p.set_up_nests(); first.count != 0)
    append(text, {"set-up, which prepare runs once: ", kernels_text(first), ", keeping ",
                  amount_text(b.kept_bytes, "B"), "\n"});
  for (id r = 0; r < p.repeats.size(); ++r) {
    if (p.repeats[r].nests.count != 0)
      append(text, {"scan ", r, ": ", b.values[p.repeats[r].count],
                    p.repeats[r].reversed ? " backward steps of " : " steps of ",
                    kernels_text(p.repeats[r].nests), "\n"});
  }
  if (p.nests.size() == 1) return text;
  std::string parts;
  for (id first = 0, end = 1; first < p.nests.size(); first = end++) {
    while (end < p.nests.size() && p.nests[end].joined) ++end;
    append_item(parts, {kernels_text({first, end - first})});
  }
  append(text,
         {"subprograms, each one ",
          on_gpu ? "launch if it fits the device: " : "parallel region if it fits the cache: ", parts, "\n"});
  if (b.shared_bytes == b.kept_bytes) return text;
  return text_of({text, "arena: ", amount_text(b.shared_bytes - b.kept_bytes, "B"), ", for at most ",
                  amount_text(peak_of_live_bytes(b), "B"), " of live values",
                  on_gpu ? "" : "; each thread also has its tiles and what it packs", "\n"});
}

}  // namespace einloom::detail
