// What a bound plan costs: bytes moved, arithmetic and memory.
#pragma once

#include <string>

#include <einloom/graph/print.hpp>
#include <einloom/plan/memory_plan.hpp>
#include <einloom/plan/repeat.hpp>

namespace einloom::detail {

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
  void add(const kernel_cost& more, index_t times) {
    add(read, more.read, times);
    add(written, more.written, times);
    add(flops, more.flops, times);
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
    const bool writes =
        own.stage != none && p.accesses[own.write].buffer == k && p.stages[own.stage].nest == n;
    kernel_cost::add(writes ? cost.written : cost.read, writes ? count : smaller(count, touched[k]),
                     size_of(own.type));
  }
  return cost;
}

/// One run of a prepared plan.
struct plan_figures {
  id kernels = 0, temporaries = 0, subprograms = 0;
  index_t kernel_runs = 0;  ///< with those of a scan once for each step
  kernel_cost cost = {};
  index_t arena_bytes = 0, live_bytes = 0, kept_bytes = 0;
};

inline plan_figures figures_of(const binding& b) {
  const plan& p = *b.program;
  plan_figures all{.arena_bytes = b.shared_bytes - b.kept_bytes,
                   .live_bytes = peak_of_live_bytes(b),
                   .kept_bytes = b.kept_bytes};
  for (id n = p.running_nests().first; n < p.nests.size(); ++n) {
    ++all.kernels;
    all.subprograms += p.nests[n].joined ? 0 : 1;
    kernel_cost::add(all.kernel_runs, runs_of(b, n), 1);
    all.cost.add(cost_of_kernel(b, n), runs_of(b, n));
  }
  for (id k = 0; k < p.buffers.size(); ++k) {
    const plan_buffer& own = p.buffers[k];
    all.temporaries += own.kind == buffer_kind::temporary && p.nests[own.first_nest].within != set_up ? 1 : 0;
  }
  return all;
}

}  // namespace einloom::detail
