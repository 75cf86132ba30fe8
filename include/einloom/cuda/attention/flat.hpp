// The outline of a chunked nest as one flat type, which is all that its kernel is a template of.
#pragma once

#include <einloom/cuda/attention/relay.hpp>
#include <einloom/cuda/limits.hpp>
#include <einloom/cuda/tile/rules.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::attention {

/// Homes are `none` for what is not in registers.
template <id Home, id ShiftHome>
struct flat_slot {
  static constexpr id home = Home, shift = ShiftHome;
};

template <dtype Type, breadth Kept, bool Published>
struct flat_home {
  using type = type_of<Type>;
  static constexpr breadth kept = Kept;
  static constexpr bool published = Published;
};

/// `Code` is that of `Flat`, with the relay taken. `Along` is its axis of columns or else of keys, if it has
/// one.
template <class Flat, class Code, id Relayed, breadth Swept, bool After, int Along, class Roles,
          class... Slots>
struct flat_step {
  using flat = Flat;
  using code = Code;
  using roles = Roles;
  static constexpr breadth swept = Swept;
  static constexpr bool after = After;
  static constexpr int along = Along < 0 ? 0 : Along;
  static constexpr id relayed = Relayed;
  template <std::size_t Slot>
  using slot = typename nth_type<static_cast<int>(Slot), Slots...>::type;
};

/// `Value` is the instruction whose values go into a panel, and `Direct` its slot if it only loads them. A
/// panel's lines lie along axis `Down` of the step.
template <std::size_t Step, id Value, id Scale, id Direct, std::uint64_t Reads, int Down, int Across>
struct flat_factor {
  static constexpr std::size_t step = Step, value = Value;
  static constexpr id scale = Scale, direct = Direct;
  static constexpr std::uint64_t reads = Reads;
  static constexpr int down = Down, across = Across;
};

/// `End` is `void` if the range has none.
template <id Step, class Begin, class End>
struct flat_range {
  static constexpr id step = Step;
  using begin = Begin;
  using end = End;
};

template <dtype Sum, dtype Panel, int Loops, int Knowns, class Range, class Factors, class Homes, class Steps>
struct flat_nest;

template <dtype Sum, dtype Panel, int Loops, int Knowns, class Range, class... Factors, class... Homes,
          class... Steps>
struct flat_nest<Sum, Panel, Loops, Knowns, Range, flat_list<Factors...>, flat_list<Homes...>,
                 flat_list<Steps...>> {
  using sum = type_of<Sum>;
  using panel = type_of<Panel>;
  using range = Range;
  static constexpr int loops = Loops, knowns = Knowns;
  static constexpr std::size_t home_count = sizeof...(Homes), step_count = sizeof...(Steps);
  template <int F>
  using factor_at = typename nth_type<F, Factors...>::type;
  template <std::size_t H>
  using home_at = typename nth_type<static_cast<int>(H), Homes...>::type;
  template <std::size_t S>
  using step_at = typename nth_type<static_cast<int>(S), Steps...>::type;
};

template <class Program, id Nest>
struct outline_step {
  static constexpr id room = 2 * Program::value.nests[Nest].stages.count;
  static constexpr nest_outline make() {
    return recogniser(Program::value, Program::value.nests[Nest]).run();
  }
};

template <class Program, id Nest>
constexpr bool is_recognised() {
  if constexpr (Program::value.nests[Nest].chunk_extent == none) {
    return false;
  } else {
    return !compact<outline_step<Program, Nest>>.places.empty();
  }
}

template <class Program, id Nest>
struct nest_source {
  static constexpr const auto& p = Program::value;
  static constexpr const auto& outline = compact<outline_step<Program, Nest>>;
  static constexpr nest own = p.nests[Nest];
  static constexpr dtype sum =
      p.accesses[p.stages[outline.steps[outline.products[1]].stage].accesses.end() - 1].type;
  static constexpr dtype panel = builds_for_tensor_cores() ? panel_type(p, own, outline) : sum;

  static constexpr id home_at(id s, id slot) {
    return slot == none ? none : outline.home_of(p.accesses[p.stages[s].accesses.first + slot].buffer);
  }

  template <id S>
  struct relayed_words {
    using source = code_source<Program, outline.steps[S].stage>;
    static constexpr auto take() {
      auto all = source::words;
      take_relay(p, outline, S, all.at);
      return all;
    }
    static constexpr auto value = take();

    template <class Customs, word... Words, std::size_t... K>
    static code<Customs, value.at[K]...> spell(code<Customs, Words...>, std::index_sequence<K...>);
    using type = decltype(spell(typename source::type{}, std::make_index_sequence<source::size>{}));
  };

  template <id S, int... K, id... Slot>
  static constexpr auto spell_step(std::integer_sequence<int, K...>, std::integer_sequence<id, Slot...>) {
    constexpr step each = outline.steps[S];
    constexpr id s = each.stage;
    return flat_step < stage_of<Program, s>, typename relayed_words<S>::type, relayed_by(p, outline, S),
           each.swept, p.stages[s].when == phase::after,
           each.axis_of(column_axis) != none ? each.axis_of(column_axis) : each.axis_of(key_axis),
           std::integer_sequence<int, each.roles[K]...>,
           flat_slot<home_at(s, Slot), home_at(s, p.accesses[p.stages[s].accesses.first + Slot].shift)>... >
               {};
  }
  template <id S>
  static constexpr auto step_at() {
    return spell_step<S>(std::make_integer_sequence<int, outline.steps[S].roles.size>{},
                         std::make_integer_sequence<id, p.stages[outline.steps[S].stage].accesses.count>{});
  }

  template <int F>
  static constexpr auto factor_at() {
    constexpr factor each = outline.factors[F];
    constexpr step product = outline.steps[outline.products[F / 2]];
    constexpr bool halves = panel != sum && F != weights;
    constexpr id value = halves ? each.half : each.value;
    constexpr instruction source = p.code[p.stages[product.stage].code.first + value];
    constexpr bool loads = source.kind == code_kind::load &&
                           p.accesses[p.stages[product.stage].accesses.first + source.slot].buffer != none;
    return flat_factor < outline.products[F / 2], value, halves ? each.scale : none,
           loads ? source.slot : none, each.reads, product.axis_of(F == queries ? row_axis : key_axis),
           product.axis_of(F == values ? column_axis : depth_axis) > {};
  }

  static constexpr id masked_step() {
    id found = none;
    for (id k = 0; k < outline.steps.size(); ++k)
      found = outline.steps[k].stage == own.masked_stage ? k : found;
    return found;
  }
  template <ix Expression>
  static constexpr auto bound_at() {
    if constexpr (Expression != none) return tiled::spell_in_nest<nest_source, Expression>();
  }

  template <id... H, id... S>
  static constexpr auto spell(std::integer_sequence<id, H...>, std::integer_sequence<id, S...>) {
    constexpr bool masked = masked_step() != none;
    return flat_nest<sum, panel, own.loops.count, outline.knowns.size(),
                     flat_range<masked_step(), decltype(bound_at < masked ? own.unmasked.begin : none > ()),
                                decltype(bound_at < masked ? own.unmasked.end : none > ())>,
                     flat_list<decltype(factor_at<queries>()), decltype(factor_at<keys>()),
                               decltype(factor_at<weights>()), decltype(factor_at<values>())>,
                     flat_list<flat_home<p.buffers[outline.homes[H].buffer].type, outline.homes[H].kept,
                                         outline.homes[H].published>...>,
                     flat_list<decltype(step_at<S>())...>>{};
  }
};

template <class Program, id Nest>
using flat_nest_of = decltype(nest_source<Program, Nest>::spell(
    std::make_integer_sequence<id, nest_source<Program, Nest>::outline.homes.size()>{},
    std::make_integer_sequence<id, nest_source<Program, Nest>::outline.steps.size()>{}));

}  // namespace einloom::detail::gpu::attention

#endif
