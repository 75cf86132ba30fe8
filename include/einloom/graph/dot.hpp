// A graph in Graphviz's DOT language.
#pragma once

#include <string>

#include <einloom/graph/analysis.hpp>
#include <einloom/graph/print.hpp>

namespace einloom::detail {

/// `text` as it must stand between the quotes of a label, where `\N` and `&lt;` would have meanings.
inline std::string dot_escaped(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped.push_back('\\');
    if (c == '\n' || c == '&') {
      escaped.append(c == '&' ? "&amp;" : "\\n");
    } else {
      escaped.push_back(static_cast<unsigned char>(c) < ' ' ? ' ' : c);
    }
  }
  return escaped;
}

/// `kernels` has, for each node, the kernel that stores it or `none`. Stored nodes are filled.
inline std::string graph_dot(const graph& g, const index_t* values, const list<id>& kernels) {
  index_printer index(g, values);
  const analyser found(g, values);
  std::string text = "digraph einloom {\n  node [shape=box, fontname=\"Helvetica\"];\n";
  for (id k = 0; k < g.nodes.size(); ++k) {
    const node& n = g.nodes[k];
    std::string label = n.name == none ? std::string() : text_of({g.names[n.name], "\n"});
    label.append(action_text(g, n, index));
    if (n.has_value()) append(label, {"\n", index.type_and_shape(n.type, n.shape)});
    const char* style = n.kind == node_kind::input ? ", shape=ellipse" : n.uniform ? ", shape=plaintext" : "";
    if (kernels[k] != none) {
      append(label, {"\nstored by kernel ", kernels[k]});
      style = ", style=filled, fillcolor=lightblue";
    }
    if (found[k].is_operation)
      append(label, {"\n%", k, ": ", found[k].dependence(), ", ", found[k].character()});
    if (found[k].reuse() != nullptr) append(label, {"\n", found[k].reuse()});
    if (n.within >= 0) append(label, {"\nin scan ", n.within});
    if (n.within == set_up && !n.uniform) label.append("\nfrozen");
    append(text, {"  n", k, " [label=\"", dot_escaped(label), "\"", style, "];\n"});
    const bool ordered = n.arity > 1 && !(n.kind == node_kind::map && row_of(n.operation).commutes);
    for (int a = 0; a < n.arity; ++a) {
      append(text, {"  n", n.arguments[a], " -> n", k});
      if (ordered) append(text, {" [label=\"", a, "\"]"});
      text.append(";\n");
    }
  }
  for (id k = 0; k < g.results.size(); ++k)
    append(text, {"  y", g.destination_of(k), " [shape=ellipse];\n  n", g.results[k], " -> y",
                  g.destination_of(k), ";\n"});
  return text.append("}\n");
}

}  // namespace einloom::detail
