// The map body: element-wise work on a block.
#pragma once

#include <type_traits>

#include <einloom/cpu/fetcher.hpp>
#include <einloom/cpu/machine.hpp>

namespace einloom::detail {

/// Up to this cost a body takes its math functions inline. Beyond it that would only slow the build.
inline constexpr int most_flattened_cost = 200;
/// Up to this cost, counting and branching would be much of a loop.
inline constexpr int most_unrolled_cost = 12;

template <class Code>
using fetcher_for =
    std::conditional_t<(summary_of<Code>.cost > most_unrolled_cost), steady_fetcher, burst_fetcher>;

template <class Code, class Target>
EINLOOM_INLINE void map_block(block& work) {
  using form = form_for<Code, Target>;
  pack_machine<form, summary_of<Code>.slots> machine(work);
  machine.streams = work.streams;
  fetcher_for<Code> ahead(work);
  registers<Code, form> file;
  file.start(machine);
  const index_t columns = work.columns, last = larger<index_t>(columns - form::lanes, 0);
  for (index_t row = work.rows; row > 0; --row, machine.move_down(1)) {
    index_t column = 0;
    if constexpr (summary_of<Code>.cost <= most_unrolled_cost) {
      for (; column + 4 * form::lanes <= columns; column += 4 * form::lanes) {
        ahead.count(4);
        EINLOOM_UNROLL
        for (index_t k = 0; k < 4; ++k) {
          machine.column = column + k * form::lanes;
          file.run(machine);
        }
      }
    }
    for (; column < columns; column += form::lanes) {
      machine.column = smaller(column, last);
      ahead.count(1);
      file.run(machine);
    }
  }
  ahead.finish(work);
}

template <void (*Body)(block&)>
EINLOOM_NOINLINE EINLOOM_FLATTEN void flattened(block& work) {
  Body(work);
}
template <void (*Body)(block&)>
EINLOOM_NOINLINE void outlined(block& work) {
  Body(work);
}

template <class Code, void (*Body)(block&)>
constexpr auto entry_point() {
  if constexpr (summary_of<Code>.cost <= most_flattened_cost) {
    return &flattened<Body>;
  } else {
    return &outlined<Body>;
  }
}

template <class Code, class Target>
inline constexpr auto map_body = entry_point<Code, &map_block<Code, Target>>();

}  // namespace einloom::detail
