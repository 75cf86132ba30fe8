// Turns the refusal of a schedule into one compile error, whose backtrace has the value's name.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/graph/custom.hpp>
#include <einloom/graph/frozen.hpp>
#include <einloom/plan/directives.hpp>

namespace einloom::detail {

constexpr std::size_t length_of(const char* text) {
  std::size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

// A name is spelled in the way that each compiler prints best.
#ifdef __clang__
template <char... Letters>
struct value_named {};
template <class Step, std::size_t... K>
value_named<frozen<Step>.refusals[0].name[K]...> spell_refused(std::index_sequence<K...>);
#else
template <static_text Name>
struct value_named {};
template <class Step, std::size_t... K>
constexpr auto spell_refused(std::index_sequence<K...>) {
  constexpr char letters[] = {frozen<Step>.refusals[0].name[K]..., 0};
  return value_named<static_text<sizeof(letters)>(letters)>{};
}
#endif

template <class Value, objection Why>
struct refused {};

/// The first refusal in the value of `Step`, as a type.
template <class Step>
using first_refusal = refused<decltype(spell_refused<Step>(
                                  std::make_index_sequence<length_of(frozen<Step>.refusals[0].name)>{})),
                              frozen<Step>.refusals[0].why>;

constexpr bool accept_schedule(std::true_type) { return true; }

template <class Value, objection Why>
constexpr bool accept_schedule(refused<Value, Why>) {
  static_assert(Why != objection::too_many_directives,
                "einloom: this schedule has more than el::schedule::capacity directives");
  static_assert(Why != objection::unknown_name,
                "einloom: the schedule addresses a name that the function does not give; use el::named");
  static_assert(Why != objection::no_such_axis,
                "einloom: the schedule addresses an axis that this value does not have");
  static_assert(Why != objection::repeated_axis, "einloom: reorder and fuse take each axis once");
  static_assert(Why != objection::bad_factor,
                "einloom: a tile needs a size of 1 or more, as do threads; unroll needs a factor from 1 to "
                "16, and cache_factors 1 or 2 buffers");
  static_assert(
      Why != objection::split_twice,
      "einloom: an axis is split twice; each has one tile loop, and all the reduced axes share one");
  static_assert(Why != objection::contradiction,
                "einloom: two directives for this value contradict each other");
  static_assert(
      Why != objection::reduced_axis,
      "einloom: a reduced axis carries a dependence, so it has no tile loop to share, fuse or compute at");
  static_assert(
      Why != objection::unrolled_reduction,
      "einloom: a reduced axis is unrolled only if it is vectorized, or by the whole of a constant extent");
  static_assert(Why != objection::running_axis,
                "einloom: the axis of a running sum carries a dependence, so it cannot be tiled, shared, "
                "vectorized or unrolled");
  static_assert(Why != objection::reduction_outermost,
                "einloom: the blocks of a reduced axis cannot be outside the tile loops; put a kept axis "
                "first in reorder");
  static_assert(Why != objection::not_neighbours,
                "einloom: loops that are fused, or parallel together, must be neighbours; use reorder");
  static_assert(Why != objection::two_jammed_axes,
                "einloom: only one axis besides the vectorized one can be unrolled");
  static_assert(Why != objection::no_tile_loops,
                "einloom: a value under compute_at has no tile loops of its own; split, fuse or share those "
                "of its consumer");
  static_assert(Why != objection::inlined_with_loops,
                "einloom: an inlined value has no loops to schedule, or to compute another value at");
  static_assert(Why != objection::inlined_reduction,
                "einloom: a reduction cannot be inlined; use compute_at");
  static_assert(Why != objection::result,
                "einloom: a result is stored whole, so it cannot be inlined or computed at a loop");
  static_assert(Why != objection::gathered,
                "einloom: a gather needs this value in memory, and its source whole; use compute_root");
  static_assert(Why != objection::scalar,
                "einloom: this value is a scalar that is computed once, before any loop");
  static_assert(Why != objection::unfused,
                "einloom: the fusion_traits of this value, or of its reader, forbid the fusion that the "
                "schedule needs");
  static_assert(Why != objection::not_read,
                "einloom: the consumer in compute_at, store_at or cache_read does not read this value");
  static_assert(Why != objection::no_such_loop,
                "einloom: no tile loop around the consumer moves that axis; compute this value at a loop of "
                "the outermost consumer");
  static_assert(Why != objection::reader_outside,
                "einloom: this value has a reader outside the loop that it is computed at; choose an outer "
                "loop, or compute_root");
  static_assert(Why != objection::store_without_compute,
                "einloom: store_at and store_root need a compute_at for the same value");
  static_assert(Why != objection::store_inside_compute,
                "einloom: store_at names a loop inside the one that the value is computed at");
  static_assert(Why != objection::window_does_not_advance,
                "einloom: the part of this value that is needed does not move forward with its loop, so no "
                "window can slide; drop store_at or store_root");
  static_assert(Why != objection::only_on_cpu,
                "einloom: reorder, fuse, vectorize, serial, store_at, store_root and unroll, unless it "
                "writes a sum out, are only for el::cpu");
  static_assert(Why != objection::only_on_gpu,
                "einloom: threads, virtual_threads and cache_factors are only for el::cuda::gpu");
  static_assert(Why != objection::too_many_threads,
                "einloom: the schedule is past CUDA's limit of 1024 threads in a block");
  static_assert(Why != objection::too_many_registers,
                "einloom: a thread's part of this product's tile is past CUDA's limit of 255 registers for a "
                "thread, or of 65536 for a block; give it a smaller tile");
  static_assert(
      Why != objection::uneven_threads,
      "einloom: along each axis the tile must be a multiple of its threads times its virtual threads");
  static_assert(
      Why != objection::not_a_product,
      "einloom: cache_factors needs a sum of products that is tiled along two axes, one of each factor");
  static_assert(
      Why != objection::opaque_operand,
      "einloom: an opaque function reads this value whole, so it cannot be inlined or computed at a "
      "loop; use compute_root");
  static_assert(Why != objection::opaque_result,
                "einloom: an opaque function writes this value whole, with its own loops; the only directive "
                "for it is compute_root");
  return false;
}

}  // namespace einloom::detail
