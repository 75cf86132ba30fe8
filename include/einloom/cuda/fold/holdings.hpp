// Decides what a chain keeps in registers, and so how much of a row a thread takes at once.
#pragma once

#include <cstdint>

#include <einloom/cuda/fold/chain.hpp>

namespace einloom::detail::gpu {

constexpr reducer reducer_at(const plan& p, const stage& s, id slot) {
  return slot < s.read_count ? reducer::nothing : p.writer_of(s, s.accesses.first + slot).how;
}

/// What a thread keeps for one lane of a fold, in whole words.
constexpr int state_bytes(const plan& p, const stage& s, id slot, int index_bytes) {
  const reducer how = reducer_at(p, s, slot);
  if (how == reducer::nothing) return 0;
  const int size = larger(size_of(p.writer_of(s, s.accesses.first + slot).type), 4);
  return how == reducer::deviation ? 4 * size : finds_position(how) ? 2 * larger(size, index_bytes) : size;
}

/// Whether two steps are likely to read the same elements. Binding makes sure.
constexpr bool read_alike(const plan& p, const access& a, const chain_step& of_a, const access& b,
                          const chain_step& of_b) {
  if (a.buffer != b.buffer || !p.is_regular(a) || !p.is_regular(b)) return false;
  for (int d = 0; d < p.tuples[a.index].size; ++d) {
    const ix first = p.tuples[a.index][d], second = p.tuples[b.index][d];
    const axis_set axes = of_a.in_frame(p.terms[first].axes);
    const bool plain_a = p.plain_axis(first) != none, plain_b = p.plain_axis(second) != none;
    const bool grouped = (axes & (axes - 1)) != 0 && (plain_a || plain_b);
    if (axes != of_b.in_frame(p.terms[second].axes) || !(first == second || (plain_a && plain_b) || grouped))
      return false;
  }
  return true;
}

/// The holding that serves an access, or `none`.
constexpr id holding_of(const plan& p, const chain& c, id step, id slot) {
  const access& used = c.access_at(p, step, slot);
  const bool reads = slot < c.stage_at(p, step).read_count;
  for (id h = 0; h < c.holding_count; ++h) {
    const holding& own = c.holdings[h];
    if (own.step == step && own.slot == slot) return h;
    if (own.step >= step || !reads) continue;
    const access& maker = c.access_at(p, own.step, own.slot);
    if (own.slot >= c.stage_at(p, own.step).read_count
            ? maker.buffer == used.buffer
            : own.each == grain::term && read_alike(p, maker, c.steps[own.step], used, c.steps[step]))
      return h;
  }
  return none;
}

class holding_planner {
 public:
  constexpr holding_planner(const plan& p, chain& c) : p_(p), c_(c) {}

  /// Returns false if the registers would not do.
  constexpr bool plan_all() {
    choose_lanes();
    for (id step = 0; step < c_.stages.count; ++step) {
      if (c_.holding_count + max_writes + most_reads > chain::most_holdings) return false;
      hold_reads(step);
      hold_writes(step);
    }
    for (id step = 0; step < c_.stages.count; ++step) find_renewals(step);
    c_.splits = c_.running != reducer::nothing || (c_.passes == 1 && !writes_early_);
    return choose_strands();
  }

 private:
  static constexpr int most_reads = 12, most_lane_bytes = 64, most_state_bytes = 96, most_work = 2048;

  constexpr axis_set axes_of(id step, const access& a) const {
    return c_.steps[step].in_frame(p_.axes_of(p_.tuples[a.index]) | p_.terms[a.guard].axes);
  }

  /// What all rows share, such as a norm's weights, comes from the cache when it is needed.
  constexpr bool is_streamed(id step, const access& a) const {
    const axis_set axes = axes_of(step, a);
    return a.buffer != none && c_.is_in_memory(p_, a) && (axes & c_.terms) != 0 &&
           (c_.rows == 0 || (axes & c_.rows) != 0);
  }

  /// A strand is 16 bytes of the widest elements in memory, so that a warp's accesses have no gaps.
  constexpr void choose_lanes() {
    int streamed = 1, widest = 1, states = 1;
    for (id step = 0; step < c_.stages.count; ++step) {
      const stage& s = c_.stage_at(p_, step);
      if (c_.steps[step].each != grain::term) continue;
      int own_states = 0;
      for (id slot = 0; slot < s.accesses.count; ++slot) {
        const access& used = c_.access_at(p_, step, slot);
        if (is_streamed(step, used)) streamed = larger(streamed, size_of(used.type));
        own_states += state_bytes(p_, s, slot, 4);
        work_ += is_stepped(p_, used) && used.looked_up == 0 ? 2 : 48;
      }
      for (id k = s.code.first; k < s.code.end(); ++k) widest = larger(widest, size_of(p_.code[k].type));
      states = larger(states, own_states);
      work_ += s.cost;
    }
    c_.lanes = (c_.rows | c_.terms) == 0 ? 1 : smaller(16 / streamed, most_lane_bytes / larger(widest, 8));
    while (c_.lanes > 1 && (c_.lanes * states > most_state_bytes || c_.lanes * work_ > most_work))
      c_.lanes /= 2;
    is_light_ = work_ * larger(widest, 4) <= 256 && c_.lanes * states <= 80;
  }

  constexpr void hold_reads(id step) {
    int count = 0, bytes = 0;
    for (id slot = 0; slot < c_.stage_at(p_, step).read_count; ++slot) {
      const access& read = c_.access_at(p_, step, slot);
      if (const id h = holding_of(p_, c_, step, slot); h != none) {
        c_.holdings[h].last = step;
        continue;
      }
      const bool streamed = is_streamed(step, read) && read.looked_up == 0;
      const bool steady = p_.is_regular(read) && (axes_of(step, read) & c_.terms) == 0;
      if (c_.steps[step].each != grain::term || !(streamed || steady)) continue;
      bytes += c_.lanes * size_of(read.type);
      if (++count <= most_reads && bytes <= 2 * most_lane_bytes)
        c_.holdings[c_.holding_count++] = {read.type, streamed ? grain::term : grain::row, step, slot, step};
    }
  }

  constexpr void hold_writes(id step) {
    const stage& s = c_.stage_at(p_, step);
    chain_step& own = c_.steps[step];
    bool writes_terms = false;
    for (id slot = s.read_count; slot < s.accesses.count; ++slot) {
      const access& write = c_.access_at(p_, step, slot);
      const grain each = reducer_at(p_, s, slot) != reducer::nothing ? grain::row : own.each;
      const bool leaves = c_.is_in_memory(p_, write);
      writes_terms = writes_terms || (leaves && each != grain::row);
      writes_early_ = writes_early_ || (leaves && step < c_.lead);
      c_.holdings[c_.holding_count++] = {write.type, each, step, slot, step};
    }
    own.passes = s.folds() || writes_terms;
    // A later pass computes its values again, from operands that this may have overwritten.
    c_.streams = c_.streams && !(own.passes && has_written_terms_);
    has_written_terms_ = has_written_terms_ || writes_terms;
    c_.passes += own.passes ? 1 : 0;
  }

  constexpr void find_renewals(id step) {
    chain_step& own = c_.steps[step];
    for (id h = 0; h < c_.holding_count; ++h) {
      if (c_.holdings[h].step < step && c_.holdings[h].last >= step) renew(own, h);
    }
  }

  constexpr void renew(chain_step& own, id h) const {
    const holding& held = c_.holdings[h];
    if (held.each == grain::row) return;
    own.renewed |= std::uint64_t{1} << h;
    const id reads = c_.stage_at(p_, held.step).read_count;
    if (held.slot < reads || (own.repeated >> held.step & 1) != 0) return;
    own.repeated |= std::uint64_t{1} << held.step;
    for (id slot = 0; slot < reads; ++slot) {
      if (const id source = holding_of(p_, c_, held.step, slot); source != none) renew(own, source);
    }
  }

  /// Of one strand, as a step starts or as it ends. Between the two, results take the place of operands.
  constexpr int live_bytes(id step, bool after) const {
    int bytes = 0;
    for (id h = 0; h < c_.holding_count; ++h) {
      const holding& own = c_.holdings[h];
      const bool read = own.slot < c_.stage_at(p_, own.step).read_count;
      const bool live = own.step == step ? read != after || own.last > step
                                         : own.step < step && own.last >= (after ? step + 1 : step);
      if (!live || own.each != grain::term || (own.step == step && !read && !after)) continue;
      bytes += larger(size_of(own.type) * c_.lanes, 4);
    }
    return bytes;
  }

  constexpr bool choose_strands() {
    int bytes = 4;
    for (id step = 0; step < c_.stages.count; ++step)
      bytes = larger(bytes, larger(live_bytes(step, false), live_bytes(step, true)));
    // One pass only needs enough loads in flight. Several need the whole row.
    const int room = c_.passes > 1 ? 2 * most_lane_bytes : most_lane_bytes;
    c_.strands = c_.terms == 0 ? 1 : c_.running != reducer::nothing ? 4 : 8;
    while (c_.strands > 1 && (c_.strands * bytes > room || c_.strands * c_.lanes > 32 ||
                              c_.strands * c_.lanes * work_ > most_work))
      c_.strands /= 2;
    // Light chains fit 80 or 96 registers. Left to choose, the assembler spills or takes more.
    if (is_light_) c_.residents = c_.strands * c_.lanes < 32 ? 768 : 640;
    return c_.stages.count == 1 || (bytes <= 4 * most_lane_bytes && work_ <= most_work);
  }

  const plan& p_;
  chain& c_;
  int work_ = 0;
  bool is_light_ = false, writes_early_ = false, has_written_terms_ = false;
};

/// It has no stages if they do not form one. A stage by itself always does.
constexpr chain chain_of(const plan& p, list_range stages) {
  chain c;
  c.stages = stages;
  if (stages.count > 1) {
    constexpr int most_accesses = 128, most_code = 512;
    const stage &first = p.stages[stages.first], &last = p.stages[stages.end() - 1];
    if (last.accesses.end() - first.accesses.first > most_accesses ||
        last.code.end() - first.code.first > most_code)
      return chain{};
    c.lead = none;
    for (id step = stages.count; step-- > 0;) {
      const stage& s = c.stage_at(p, step);
      if (s.kind == body::contract || s.scatters) return chain{};
      if (!s.folds() && s.running == reducer::nothing) continue;
      if (c.lead != none && !(s.folds() && c.stage_at(p, c.lead).folds())) return chain{};
      c.lead = step;
    }
    if (c.lead == none || stages.count > chain::most_steps) return chain{};
  }
  c.running = c.stage_at(p, c.lead).running;
  return frame_fitter(p, c).fit() && holding_planner(p, c).plan_all() ? c : chain{};
}

}  // namespace einloom::detail::gpu
