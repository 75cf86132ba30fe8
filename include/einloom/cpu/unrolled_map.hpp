// A map body's step over several rows and vectors at once. A stencil's rows read much the same elements,
// which are then loaded, and worked on, only once.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cpu/map_body.hpp>

namespace einloom::detail {

/// `NextRow` has, for each access, the read that takes in one row what it takes in the next, or `none`.
template <class Code, class Form, index_t Rows, index_t Vectors, id... NextRow>
class unrolled_stepper {
 public:
  static constexpr index_t rows = Rows, vectors = Vectors;

  template <class Machine>
  EINLOOM_INLINE void start(Machine& machine) {
    EINLOOM_UNROLL
    for (registers<Code, Form>& file : files_) file.start(machine);
  }

  template <index_t Count, class Machine>
  EINLOOM_INLINE void step(Machine& machine) {
    machines<Machine> all{machine};
    registers<Code, Form>::run_in_step(files_, all, std::make_index_sequence<Rows * Count>{});
  }

 private:
  struct source {
    std::size_t slot;
    index_t row;
  };

  /// Equal elements get one address, which lets the compiler see that they are equal.
  static constexpr source source_of(std::size_t slot, index_t row) {
    constexpr id next[] = {NextRow...};
    for (; row > 0 && next[slot] != none; --row) slot = static_cast<std::size_t>(next[slot]);
    return {slot, row};
  }

  template <class Machine, index_t Row, index_t Vector>
  struct machine_at {
    const Machine& base;

    template <class Instruction>
    EINLOOM_INLINE auto read() const {
      using T = typename Instruction::type;
      constexpr source from = source_of(Instruction::slot, Row);
      const index_t column = base.column + Vector * Form::lanes;
      return load<typename Form::template value<T>>(
          reinterpret_cast<const T*>(base.data[from.slot] + from.row * base.row_step[from.slot]) +
          (Instruction::repeats ? column & base.mask[from.slot] : column));
    }

    template <class Instruction, class Value>
    EINLOOM_INLINE void write(Value value) const {
      base.template write<Instruction>(
          value, Row * base.row_step[Instruction::slot] +
                     Vector * Form::lanes * index_t{sizeof(typename Instruction::type)});
    }
  };

  template <class Machine>
  struct machines {
    const Machine& base;

    template <std::size_t Copy>
    EINLOOM_INLINE machine_at<Machine, index_t{Copy} % Rows, index_t{Copy} / Rows> copy() const {
      return {base};
    }
  };

  registers<Code, Form> files_[Rows * Vectors];
};

/// The read of stage `s` whose index and guard are those of read `a`, one step further along `axis`, or
/// `none`.
constexpr id read_in_next_row(const plan& p, id s, id a, id axis) {
  const stage& own = p.stages[s];
  const access& read = p.accesses[own.accesses.first + a];
  if (axis == none || a >= own.read_count || read.looked_up != 0) return none;
  index_pool pool = p;
  dims moved;
  for (int k = 0; k < p.rank_of(own); ++k) moved.push(k == axis ? pool.add(pool.axis(k), one) : pool.axis(k));
  const dims index = pool.substitute(p.tuples[read.index], moved);
  const ix guard = pool.substitute(read.guard, moved);
  for (id other = 0; other < own.read_count; ++other) {
    const access& next = p.accesses[own.accesses.first + other];
    if (next.buffer == read.buffer && next.type == read.type && next.looked_up == 0 &&
        next.repeats == read.repeats && next.guard == guard && p.tuples[next.index] == index)
      return other;
  }
  return none;
}

template <class Program, id Stage, class Target, index_t Rows, id... A>
constexpr auto unrolled_map_body(std::integer_sequence<id, A...>) {
  using own_code = code_of<Program, Stage>;
  constexpr sweep_choice asked = Program::value.stages[Stage].sweep;
  return map_body<
      own_code, Target,
      unrolled_stepper<own_code, form_for<own_code, Target>, Rows, larger(asked.vectors, 1),
                       read_in_next_row(Program::value, Stage, A, Rows > 1 ? asked.jam_axis : none)...>>;
}

}  // namespace einloom::detail
