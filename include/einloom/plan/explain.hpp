// The text of `explain`: a plan with real extents and tiles, what it stores and why, and what it costs.
#pragma once

#include <cstddef>
#include <string>

#include <einloom/plan/bind.hpp>
#include <einloom/plan/explain_loops.hpp>
#include <einloom/plan/print.hpp>

namespace einloom::detail {

inline constexpr const char* body_names[] = {"map", "fold", "contract", "call"};

inline constexpr const char* phase_names[] = {", with the first chunk", ", for each chunk",
                                              ", after the last chunk"};

constexpr const char* reason_text(reason why) {
  switch (why) {
    case reason::result: return "it is a result";
    case reason::reduction: return "a reduction ends before it is read";
    case reason::repeated: return "it is broadcast, and costs more than a load";
    case reason::shared: return "it has several readers, and costs more than a load";
    case reason::indexed: return "a gather needs it in memory";
    case reason::shift: return "an online softmax rescales by it";
    case reason::factor: return "a contraction cannot pack it as it goes";
    case reason::scattered: return "a scatter needs it in memory";
    case reason::opaque: return "an opaque function needs it in memory";
    case reason::scanned: return "a scan needs it in memory";
    case reason::hoisted: return "it changes less often than its readers";
    case reason::packed: return "a contraction reads these panels in every step or run";
    case reason::unfused: return "fusion_traits forbid fusion";
    case reason::unused: return "fusion_traits keep dead code";
    case reason::scheduled: return "the schedule says so";
  }
  return "";
}

/// "4096 B" or "12.3 kB"
inline std::string amount_text(index_t amount, const char* unit) {
  if (amount < 10000) return text_of({amount, " ", unit});
  const char* prefix = "kMGTPE";
  for (; amount >= 999950; amount /= 1000) ++prefix;
  const index_t tenths = (amount + 50) / 100;
  return text_of({tenths / 10, ".", tenths % 10, " ", std::string(1, *prefix), unit});
}

/// A kernel moves each element that is not scratch once, and repeats no work between tiles.
struct kernel_cost {
  index_t read = 0, written = 0, flops = 0;

  static void add(index_t& total, index_t count, index_t each) {
    total = index_arithmetic(ix_kind::add, total, saturating_multiply(count, each));
  }
  std::string text() const {
    return text_of({"reads ", amount_text(read, "B"), ", writes ", amount_text(written, "B"), ", ",
                    amount_text(flops, "flop")});
  }
};

/// An FMA counts 2, a cast or a choice 0, and any other operation or step of a reduction 1.
constexpr int flops_of(const instruction& i) {
  if (i.kind != code_kind::apply) return i.kind == code_kind::fold ? 1 : 0;
  return i.operation == op::fma ? 2 : i.operation == op::cast || i.operation == op::where ? 0 : 1;
}

/// The points of stage `s` that differ along `axes`.
inline index_t points_along(const binding& b, id s, axis_set axes) {
  index_t count = 1;
  for (int k = 0; k < b.program->rank_of(b.program->stages[s]); ++k) {
    const index_t extent = b.stages[s].extents[k];
    count = saturating_multiply(count, has(axes, k) ? extent : smaller<index_t>(extent, 1));
  }
  return count;
}

/// At most how many elements an access of stage `s` touches.
inline index_t elements_touched(const binding& b, id s, const access& a) {
  if (b.program->stages[s].kind == body::opaque) return index_max;
  return points_along(b, s, a.looked_up != 0 ? ~0U : b.program->axes_of(b.program->tuples[a.index]));
}

/// A contraction does the work of each factor once for each element of that.
inline index_t flops_of(const binding& b, id s) {
  const plan& p = *b.program;
  const stage& own = p.stages[s];
  const index_t points = element_count(b.stages[s].extents, p.rank_of(own));
  index_t flops = own.running == reducer::nothing && !own.scatters ? 0 : points;
  list<axis_set> axes(own.code.count);
  for (id k = 0; k < own.code.count; ++k) {
    const instruction& i = p.code[own.code.first + k];
    if (i.kind == code_kind::load)
      axes[k] = p.axes_of(p.tuples[p.accesses[own.accesses.first + i.slot].index]);
    for (int a = 0; a < i.arity; ++a) axes[k] |= axes[i.arguments[a]];
    const bool of_factor = own.kind == body::contract && k < own.code.count - 2;
    kernel_cost::add(flops, of_factor ? points_along(b, s, axes[k]) : points, flops_of(i));
  }
  return flops;
}

inline kernel_cost cost_of_kernel(const binding& b, id n) {
  const plan& p = *b.program;
  kernel_cost cost;
  list<index_t> touched(p.buffers.size());
  for (id s = p.nests[n].stages.first; s < p.nests[n].stages.end(); ++s) {
    const stage& own = p.stages[s];
    kernel_cost::add(cost.flops, flops_of(b, s), 1);
    if (const access& last = p.accesses[own.accesses.end() - 1]; own.scatters) {
      const index_t places = element_count(b.buffers[last.buffer].place.shape, b.rank_of(last.buffer));
      touched[last.buffer] = smaller(places, elements_touched(b, s, last));
      kernel_cost::add(cost.written, touched[last.buffer], size_of(last.type));
    }
    for (id a = own.accesses.first; a < own.accesses.first + own.read_count; ++a) {
      if (p.accesses[a].buffer != none)
        kernel_cost::add(touched[p.accesses[a].buffer], elements_touched(b, s, p.accesses[a]), 1);
    }
  }
  for (id k = 0; k < p.buffers.size(); ++k) {
    const plan_buffer& own = p.buffers[k];
    if (own.kind == buffer_kind::scratch) continue;
    const tensor_data& place = b.buffers[k].place;
    index_t count = 1;
    for (int d = 0; d < b.rank_of(k); ++d)
      count = saturating_multiply(count, smaller(place.shape[d], place.strides[d] == 0 ? 1 : index_max));
    const bool writes = own.stage != none && p.stages[own.stage].nest == n;
    kernel_cost::add(writes ? cost.written : cost.read, writes ? count : smaller(count, touched[k]),
                     size_of(own.type));
  }
  return cost;
}

class explanation {
 public:
  /// `optimised` is the graph that the bound plan was made from.
  explanation(const graph& optimised, const binding& b, const any_scalar* params, bool on_gpu)
      : on_gpu_(on_gpu),
        graph_(optimised),
        bound_(b),
        plan_(*b.program),
        index_(plan_, b.values.uniform),
        code_(plan_, params, index_) {}

  std::string text() {
    std::string body = text_of({"operands: ", buffers_text(buffer_kind::input),
                                "\nresults: ", buffers_text(buffer_kind::result), "\n"});
    const std::string fired = fired_text(graph_), inlined = unstored_names(), once = code_.prelude("  ");
    append(body, {"rewrites: ", fired.empty() ? "none" : fired.c_str(), "\n"});
    if (!inlined.empty()) append(body, {"named, and never stored: ", inlined, "\n"});
    if (!once.empty()) append(body, {"\nonce, before the kernels:\n", once});
    kernel_cost total;
    for (id n = 0; n < plan_.nests.size(); ++n) {
      const kernel_cost cost = cost_of_kernel(bound_, n);
      kernel_cost::add(total.read, cost.read, 1);
      kernel_cost::add(total.written, cost.written, 1);
      kernel_cost::add(total.flops, cost.flops, 1);
      append(body, {"\nkernel ", n, ": ", cost.text(), "\n", nest_text(n)});
    }
    const id kernels = plan_.nests.size(), temporaries = plan_.temporary_count();
    return text_of({kernels, kernels == 1 ? " kernel, " : " kernels, ", temporaries,
                    temporaries == 1 ? " temporary: " : " temporaries: ", total.text(), "\n", body});
  }

 private:
  std::string buffer_text(id k) {
    return text_of(
        {buffer_name(plan_, k), " ", index_.type_and_shape(plan_.buffers[k].type, plan_.buffers[k].shape)});
  }

  std::string buffers_text(buffer_kind kind) {
    std::string text;
    for (id k = 0; k < plan_.buffers.size(); ++k) {
      if (plan_.buffers[k].kind != kind) continue;
      const bool unread = kind == buffer_kind::input && !is_accessed(k);
      append_item(text, {unread ? text_of({buffer_name(plan_, k), " (not read)"}) : buffer_text(k)});
      if (kind == buffer_kind::result) append(text, {window_text(plan_, plan_.buffers[k].slot, index_)});
    }
    return text.empty() ? "none" : text;
  }

  bool is_accessed(id buffer) const {
    for (const access& a : plan_.accesses) {
      if (a.buffer == buffer) return true;
    }
    return false;
  }

  std::string unstored_names() const {
    list<bool> stored(plan_.names.size());
    for (const plan_buffer& b : plan_.buffers) {
      if (b.name != none) stored[b.name] = true;
    }
    std::string text;
    for (id k = 0; k < plan_.names.size(); ++k) {
      if (!stored[k]) append_item(text, {plan_.names[k]});
    }
    return text;
  }

  std::string nest_text(id n) {
    const nest& own = plan_.nests[n];
    const bound_nest& bound = bound_.nests[n];
    std::string text;
    if (bound.ragged) text = "  (its values differ in shape, so each is computed alone)\n";
    if (bound.skips_masked) text.append("  (it skips the chunks that are masked)\n");
    if (own.serial) text.append("  (on one thread)\n");
    // One stage with one tile is a plain sweep, which its own line describes.
    const bool tiled = !bound.ragged && own.loops.count != 0 && (needs_tiles(plan_, own) || own.ordered);
    std::string indent = "  ";
    for (int depth = 0; depth <= (tiled ? own.loops.count : 0); ++depth) {
      for (id s = own.stages.first; s < own.stages.end(); ++s) {
        if (!tiled || depth_of(plan_.stages[s]) == depth) append(text, {stage_text(s, tiled, indent)});
      }
      if (!tiled || depth == own.loops.count) break;
      const auto loop_at = [&](int k) { return plan_.loops[own.loops.first + bound.order[k]]; };
      append(text, {indent, loop_at(depth).parallel ? "parallel for " : "for ",
                    tile_loop_text(bound_, n, bound.order[depth])});
      while (depth + 1 < own.loops.count && loop_at(depth + 1).fused)
        append(text, {", fused with ", tile_loop_text(bound_, n, bound.order[++depth])});
      text.append(":\n");
      indent.append("  ");
    }
    return text;
  }

  int depth_of(const stage& s) const {
    return s.compute_at == none ? 0 : s.compute_at + 1 - plan_.nests[s.nest].loops.first;
  }

  std::string stage_text(id s, bool tiled, const std::string& indent) {
    const stage& own = plan_.stages[s];
    const bound_stage& bound = bound_.stages[s];
    const std::string inner = indent + "  ";
    std::string axes;
    index_.letters = letters_of_stage(plan_, own, tiled);
    for (int k = 0; k < plan_.rank_of(own); ++k) {
      if ((tiled && sweeps_tile(own, k)) || plan_.tuples[own.domain][k] == one) continue;
      append_item(axes, {axis_letter(index_.letters[k]), " < ", bound.extents[k]});
      if (bound.largest[k] < bound.extents[k])
        append(axes, {" (", bound.largest[k], k == own.chunked ? " a chunk)" : " a tile)"});
    }
    std::string text =
        text_of({indent, body_names[static_cast<int>(own.kind)], axes.empty() ? "" : " ", axes});
    const std::string swept = sweep_text(own.sweep, index_.letters);
    if (!swept.empty()) append(text, {" (", swept, ")"});
    const bool in_chunks =
        on_gpu_ ? plan_.nests[own.nest].chunk_extent != none : bound_.nests[own.nest].in_chunks();
    if (in_chunks) append(text, {phase_names[static_cast<int>(own.when)]});
    append(text, {":\n", code_.code(own, inner)});
    for (id a = own.accesses.first + own.read_count; a < own.accesses.end(); ++a) {
      const id k = plan_.accesses[a].buffer;
      const plan_buffer& stored = plan_.buffers[k];
      if (in_chunks && own.carries() && plan_.writer_of(own, a).kind == code_kind::fold) {
        append(text, {inner, "# ", buffer_name(plan_, k), " is carried from chunk to chunk"});
        if (const id shift = plan_.accesses[a].shift; shift != none)
          append(text, {", and rescaled as ",
                        buffer_name(plan_, plan_.accesses[own.accesses.first + shift].buffer), " grows"});
        text.append("\n");
      }
      if (stored.kind == buffer_kind::result || own.scatters) continue;
      const tensor_data& place = bound_.buffers[k].place;
      std::string extents;
      for (int d = 0; d < bound_.rank_of(k); ++d) append_item(extents, {place.shape[d]});
      append(text, {inner, "# ", buffer_name(plan_, k), " is ", name_of(stored.type)});
      const bool on_chip = on_gpu_ && stored.kind == buffer_kind::scratch;
      if (!on_chip) append(text, {"(", extents, ")"});
      if (on_chip) {
        text.append(" scratch, on chip if it fits");
      } else if (stored.kind == buffer_kind::scratch) {
        text.append(" of scratch");
        if (tiled && own.slides && depth_of(own) != 0) {
          const int around = bound_.nests[own.nest].order[depth_of(own) - 1];
          append(text, {", sliding along ", axis_letter(letter_of_loop(plan_, own.nest, around))});
        }
      } else {
        append(text, {", kept whole until kernel ", stored.last_nest});
      }
      if (const int axis = innermost_axis(bound_, k); axis != none)
        append(text, {", axis ", axis, " innermost"});
      append(text, {": ", reason_text(stored.why), "\n"});
    }
    return text;
  }

  bool on_gpu_;
  const graph& graph_;
  const binding& bound_;
  const plan& plan_;
  index_printer index_;
  code_printer code_;
};

/// Cuts only the tiles that a schedule asks for. A GPU's kernels choose the others.
inline void bind_scheduled_tiles(binding& b, id n, const cache_budget&) {
  const plan& p = *b.program;
  for (int k = 0; k < p.nests[n].loops.count; ++k) {
    const index_t step = p.loops[p.nests[n].loops.first + k].step;
    if (step != 0) b.nests[n].tile[k] = smaller(b.nests[n].tile[k], step);
  }
  for (id k = 0; k < p.buffers.size(); ++k) {
    if (p.buffers[k].kind == buffer_kind::scratch && p.buffers[k].last_nest == n) make_dense(b, k);
  }
}

/// Explains `p` as it would run into new tensors: on a CPU with those caches, or without on a GPU. Its checks
/// have passed.
[[gnu::cold]] inline std::string explain_plan(const graph& optimised, const plan& p,
                                              const index_values& values, const arguments& given,
                                              const cache_budget* caches) {
  // No result has this rank, so `bind` lays each one out itself, in row-major order.
  const list<destination> nowhere(p.count_of(buffer_kind::result), destination{{}, none});
  list<std::max_align_t> storage(
      static_cast<id>(binding::bytes_for(p) / index_t{sizeof(std::max_align_t)} + 1));
  carver memory{reinterpret_cast<std::byte*>(storage.begin())};
  const bind_options tiles = caches == nullptr ? bind_options{{}, &bind_scheduled_tiles, &plan_memory<false>}
                                               : bind_options{*caches, &bind_tiles<true>, &plan_memory<true>};
  const binding b = bind(p, values, given.inputs, nowhere.begin(), tiles, memory);
  return explanation(optimised, b, given.params, caches == nullptr).text();
}

/// For each node, the kernel that stores it or `none`.
constexpr list<id> storing_kernels(const resolved_schedule& s) {
  list<id> kernels(s.nodes.size(), none);
  for (id n = 0; n < s.nodes.size(); ++n) {
    if (s.nodes[n].stage != none) kernels[n] = s.stages[s.nodes[n].stage].nest;
  }
  return kernels;
}

}  // namespace einloom::detail
