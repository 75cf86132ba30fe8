// A chain as one flat type, which is all that a row kernel is a template of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <einloom/cuda/fold/holdings.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A fold becomes a store of its term, so that a kernel can count that in its own way.
constexpr word as_store(word w) {
  instruction own = decode(w);
  if (own.kind != code_kind::fold) return w;
  own.kind = code_kind::store;
  return encode(own, sameness::unknown);
}

template <class Customs, word... Words>
code<Customs, as_store(Words)...> without_folds(code<Customs, Words...>);

template <class Customs, word... Words>
constexpr int cost_of_code(code<Customs, Words...>) {
  int cost = 0;
  for (const word each : code<Customs, Words...>::words)
    cost += decode(each).kind == code_kind::apply ? cost_of(decode(each)) : 0;
  return cost;
}

/// `Reads` is whether a read makes it, and `Leaves` whether a write that goes to memory does. A fold's takes
/// terms of type `Term`.
template <id Number, dtype Type, grain Each, id Step, id Slot, bool Reads, bool Leaves, reducer How,
          dtype Term>
struct flat_holding {
  using type = type_of<Type>;
  using term = type_of<Term>;
  static constexpr grain each = Each;
  static constexpr reducer how = How;
  static constexpr std::size_t number = Number, step = Step, slot = Slot;
  static constexpr bool reads = Reads, leaves = Leaves;
};

template <class Stage, grain Each, bool Passes, std::uint64_t Renewed, std::uint64_t Repeated, class Axes,
          id... Holdings>
struct flat_step;

template <class Stage, grain Each, bool Passes, std::uint64_t Renewed, std::uint64_t Repeated,
          axis_set... Axes, id... Holdings>
struct flat_step<Stage, Each, Passes, Renewed, Repeated, std::integer_sequence<axis_set, Axes...>,
                 Holdings...> {
  using stage = Stage;
  using axes = std::integer_sequence<axis_set, Axes...>;
  using code = decltype(without_folds(typename Stage::code{}));
  static constexpr grain each = Each;
  static constexpr bool passes = Passes;
  static constexpr std::uint64_t renewed = Renewed, repeated = Repeated;

  static constexpr int division_cost = row_of(op::divide).cost;
  /// Then it costs less to run on a strand that has no lanes than to skip that. A division is not
  /// light: on the zeros there, it takes its slow path.
  static constexpr bool is_light = ((Holdings != none) && ...) && cost_of_code(code{}) < division_cost;

  static constexpr id holdings[sizeof...(Holdings)] = {Holdings...};
  template <std::size_t Slot>
  static constexpr id holding = holdings[Slot];
};

template <int Width, axis_set Rows, axis_set Terms, id Lead, int Residents, bool Splits, bool Streams,
          class Holdings, class... Steps>
struct flat_chain {
  using holdings = Holdings;
  static constexpr int width = Width, residents = Residents;
  static constexpr axis_set rows = Rows, terms = Terms;
  static constexpr bool splits = Splits, streams = Streams;
  static constexpr std::size_t lead = Lead, size = sizeof...(Steps);
  template <std::size_t K>
  using step = typename nth_type<static_cast<int>(K), Steps...>::type;

  static constexpr unsigned count_passes(std::size_t end) {
    const bool passes[] = {Steps::passes...};
    unsigned count = 0;
    for (std::size_t k = 0; k != end; ++k) count += passes[k] ? 1 : 0;
    return count;
  }
  template <std::size_t K>
  static constexpr unsigned passes_before = count_passes(K);
  /// Whether no pass comes after step `K`, so that only one thread of a team needs what it makes.
  template <std::size_t K>
  static constexpr bool is_finishing = count_passes(K + 1) == count_passes(size);
};

template <class Program, id First, id Count>
struct chain_source {
  static constexpr const auto& p = Program::value;
  static constexpr chain value = chain_of(p, {First, Count});

  template <id H>
  static constexpr auto spell_holding() {
    constexpr holding own = value.holdings[H];
    constexpr stage s = p.stages[First + own.step];
    constexpr bool reads = own.slot < s.read_count;
    constexpr dtype term = reads ? own.type : p.writer_of(s, s.accesses.first + own.slot).type;
    return flat_holding < H, own.type, own.each, own.step, own.slot, reads,
           !reads && value.is_in_memory(p, value.access_at(p, own.step, own.slot)),
           reducer_at(p, s, own.slot), term > {};
  }

  template <id Step, int... K, id... Slot>
  static constexpr auto spell_step(std::integer_sequence<int, K...>, std::integer_sequence<id, Slot...>) {
    constexpr chain_step own = value.steps[Step];
    return flat_step<stage_of<Program, First + Step>, own.each, own.passes, own.renewed, own.repeated,
                     std::integer_sequence<axis_set, own.axes[K]...>, holding_of(p, value, Step, Slot)...>{};
  }

  template <id Step>
  static constexpr auto step_at() {
    using own = stage_of<Program, First + Step>;
    return spell_step<Step>(std::make_integer_sequence<int, own::width>{},
                            std::make_integer_sequence<id, own::accesses>{});
  }

  template <id... H, id... Step>
  static constexpr auto spell(std::integer_sequence<id, H...>, std::integer_sequence<id, Step...>) {
    constexpr int width = larger(p.rank_of(p.stages[First + value.lead]), 1);
    return flat_chain<width, value.rows, value.terms, value.lead, value.residents, value.splits,
                      value.streams, flat_list<decltype(spell_holding<H>())...>,
                      decltype(step_at<Step>())...>{};
  }
};

template <class Source>
using flat_chain_of = decltype(Source::spell(std::make_integer_sequence<id, Source::value.holding_count>{},
                                             std::make_integer_sequence<id, Source::value.stages.count>{}));

}  // namespace einloom::detail::gpu

#endif
