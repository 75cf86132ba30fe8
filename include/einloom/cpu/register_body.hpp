// The body of a fold in register tiles. The stage's code is repeated for each state of the tile, with no
// store in between, so the compiler shares whatever does not vary along a row or a column.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cpu/fold_body.hpp>
#include <einloom/cpu/register_tile.hpp>

namespace einloom::detail {

/// Calls `f` on each constant from 0 up to `Count`. Unlike a loop, it leaves no array in memory.
template <int Count, class F>
EINLOOM_INLINE void each_constant(F f) {
  [&]<std::size_t... K>(std::index_sequence<K...>) EINLOOM_LAMBDA_INLINE {
    [[maybe_unused]] const bool in_order[] = {(f(std::integral_constant<std::size_t, K>{}), true)..., true};
  }
  (std::make_index_sequence<std::size_t{Count}>{});
}

/// Whether instruction `at` of some code is a product of reals that nothing but one later instruction reads.
constexpr bool is_private_product(const word* words, std::size_t size, std::size_t at) {
  const instruction own = decode(words[at]);
  int uses = 0;
  for (std::size_t k = at + 1; k != size; ++k) {
    const instruction later = decode(words[k]);
    for (int a = 0; a < later.arity; ++a) uses += later.arguments[a] == static_cast<id>(at) ? 1 : 0;
  }
  return uses == 1 && own.kind == code_kind::apply && own.operation == op::multiply &&
         kind_of(own.type) == kind::real;
}

/// Runs the code before the folds, at one row and one vector of a block.
template <class Form, std::size_t Slots, register_shape Shape>
struct register_reader {
  register_operand operands[Slots];
  const any_scalar* uniforms;
  index_t read_row = 0, column = 0;

  template <class Code>
  EINLOOM_INLINE auto read() const {
    using T = typename Code::type;
    if constexpr (Code::kind == code_kind::uniform) {
      return Form::splat(from_scalar<T>(uniforms[Code::slot]));
    } else {
      const register_operand& from = operands[Code::slot];
      const std::byte* const at = from.data + (Shape.varies_along_rows(Code::slot) ? read_row * from.row : 0);
      if constexpr (Shape.varies_along_columns(Code::slot)) {
        return load<typename Form::template value<T>>(reinterpret_cast<const T*>(at) + column);
      } else if constexpr (std::is_same_v<T, bool>) {
        return Form::splat(*at != std::byte{0});
      } else {
        return Form::splat(*reinterpret_cast<const T*>(at));
      }
    }
  }

  template <class Reduction, class State, class Value>
  EINLOOM_INLINE void fold(State&, const Value&) const {}
};

template <class Code, register_shape Shape, class Target>
class register_body {
 public:
  static EINLOOM_INLINE void run(const register_block& work) {
    const index_t row_tiles = (work.rows + rows - 1) / rows,
                  column_tiles = Shape.folds_columns ? 1 : (work.columns + width - 1) / width;
    const index_t outer = work.rows_outside ? row_tiles : column_tiles,
                  inner = work.rows_outside ? column_tiles : row_tiles;
    for (index_t a = 0; a < outer; ++a) {
      for (index_t b = 0; b < inner; ++b) {
        register_body tile(work, (work.rows_outside ? a : b) * rows);
        if constexpr (Shape.folds_columns) {
          tile.fold_columns(work);
        } else {
          tile.fold_depth(work, (work.rows_outside ? b : a) * width);
        }
      }
    }
  }

 private:
  using form = form_for<Code, Target>;
  using file = registers<Code, form>;
  static constexpr int rows = Shape.rows, vectors = Shape.vectors,
                       reads = static_cast<int>(summary_of<Code>.slots - Code::count(code_kind::fold));
  static constexpr index_t lanes = form::lanes, width = lanes * vectors;
  using reader = register_reader<form, summary_of<Code>.slots, Shape>;

  /// Rows past the block's end repeat its last.
  EINLOOM_INLINE register_body(const register_block& work, index_t top) : top_(top) {
    machine_.uniforms = work.uniforms;
    machine_.base = work.position;
    machine_.across = !Shape.folds_columns;
    each_constant<reads>([&](auto a) EINLOOM_LAMBDA_INLINE { machine_.operands[a] = work.operands[a]; });
    each_constant<rows>([&](auto r) EINLOOM_LAMBDA_INLINE {
      rows_[r] = smaller(top + index_t{r}, work.rows - 1);
      each_constant<vectors>([&](auto v) EINLOOM_LAMBDA_INLINE {
        files_[r][v].start(machine_);
        files_[r][v].each_fold([](auto, auto how, auto& state)
                                   EINLOOM_LAMBDA_INLINE { state = blank_state<decltype(how)>(); });
      });
    });
  }

  template <bool Careful>
  EINLOOM_INLINE void step(file& own, index_t row, index_t column) {
    machine_.read_row = row;
    machine_.column = column;
    machine_.careful = Careful;
    own.run(static_cast<reader&>(machine_));
    own.each_fold([&]<class Fold, class How>(Fold, How, auto& state) EINLOOM_LAMBDA_INLINE {
      if constexpr (!(Careful && Shape.folds_columns) && Shape.fuses_products && Fold::how == reducer::sum &&
                    is_private_product(Code::words, Code::size, Fold::a)) {
        using product = decoded<Code::words[Fold::a]>;
        state.total = apply<op::fma>(register_at<product::a>(own), register_at<product::b>(own), state.total);
      } else {
        machine_.template fold<How>(state, register_at<Fold::a>(own));
      }
    });
  }

  template <bool Careful>
  EINLOOM_INLINE void step_all(const index_t (&columns)[std::size_t{vectors}]) {
    each_constant<rows>([&](auto r) EINLOOM_LAMBDA_INLINE {
      each_constant<vectors>([&](auto v) EINLOOM_LAMBDA_INLINE {
        this->template step<Careful>(files_[r][v], rows_[r], columns[v]);
      });
    });
  }

  static constexpr bool opens_on_element() {
    bool any = false;
    for (std::size_t k = 0; k != Code::size; ++k) {
      const instruction i = decode(Code::words[k]);
      any = any || (i.kind == code_kind::fold && (finds_position(i.how) || i.how == reducer::deviation));
    }
    return any;
  }

  /// Wraps, as the last move may leave the operand.
  EINLOOM_INLINE void move_deeper() {
    ++machine_.row;
    each_constant<reads>([&](auto a) EINLOOM_LAMBDA_INLINE {
      register_operand& own = machine_.operands[a];
      own.data = reinterpret_cast<const std::byte*>(reinterpret_cast<std::uintptr_t>(own.data) +
                                                    static_cast<std::uintptr_t>(own.depth));
    });
  }

  /// A state for each row and column. Vectors past the block's end repeat its last.
  EINLOOM_INLINE void fold_depth(const register_block& work, index_t left) {
    index_t columns[std::size_t{vectors}], steps = work.depth;
    each_constant<vectors>([&](auto v) EINLOOM_LAMBDA_INLINE {
      columns[v] = smaller(left + index_t{v} * lanes, larger<index_t>(work.columns - lanes, 0));
    });
    if constexpr (opens_on_element()) {
      machine_.opening = true;
      step_all<true>(columns);
      move_deeper();
      --steps;
    }
    for (; steps > 0; --steps, move_deeper()) step_all<false>(columns);

    std::byte* const first = work.states;
    const index_t pitch = work.pitch, row_states = work.row_states, corner = top_ * row_states + left;
    each_constant<rows>([&](auto r) EINLOOM_LAMBDA_INLINE {
      each_constant<vectors>([&](auto v) EINLOOM_LAMBDA_INLINE {
        std::byte* states = first;
        const index_t at = corner + index_t{r} * row_states + index_t{v} * lanes;
        files_[r][v].each_fold([&]<class How>(auto, How, auto& state) EINLOOM_LAMBDA_INLINE {
          store_state<How>(state, states, pitch, at);
          states += max_state_size * pitch;
        });
      });
    });
  }

  /// A state for each row. The ragged vector comes first, and then single ones until whole tiles remain.
  EINLOOM_INLINE void fold_columns(const register_block& work) {
    const index_t count = work.columns;
    index_t column = 0, taken = (count - 1) % lanes + 1;
    machine_.opening = true;
    do {
      machine_.live = first_lanes<lanes, Target>(static_cast<int>(taken));
      each_constant<rows>(
          [&](auto r) EINLOOM_LAMBDA_INLINE { this->template step<true>(files_[r][0], rows_[r], column); });
      column += taken;
      taken = lanes;
      machine_.opening = false;
    } while ((count - column) % width != 0);

    each_later_vector([](auto, auto how, auto& first, auto& later)
                          EINLOOM_LAMBDA_INLINE { later = how.fork(first); });
    for (; column < count; column += width) {
      index_t columns[std::size_t{vectors}];
      each_constant<vectors>([&](auto v) EINLOOM_LAMBDA_INLINE { columns[v] = column + index_t{v} * lanes; });
      step_all<false>(columns);
    }
    each_later_vector([](auto, auto how, auto& first, auto& later)
                          EINLOOM_LAMBDA_INLINE { first = how.join(first, later); });

    // A whole vector is stored, and the next row's overwrites all but its first lane.
    each_constant<rows>([&](auto r) EINLOOM_LAMBDA_INLINE {
      std::byte* states = work.states;
      const index_t at = top_ + index_t{r};
      files_[r][0].each_fold([&]<class How>(auto, How, auto& state) EINLOOM_LAMBDA_INLINE {
        store_state<How>(join_lanes<How, lanes / 2>(state), states, work.pitch, at);
        states += max_state_size * work.pitch;
      });
    });
  }

  template <class F>
  EINLOOM_INLINE void each_later_vector(F f) {
    each_constant<rows>([&](auto r) EINLOOM_LAMBDA_INLINE {
      each_constant<vectors - 1>([&](auto v)
                                     EINLOOM_LAMBDA_INLINE { files_[r][0].each_fold(f, files_[r][v + 1]); });
    });
  }

  fold_machine<form, reader> machine_;
  file files_[std::size_t{rows}][std::size_t{vectors}];
  index_t top_, rows_[std::size_t{rows}];
};

template <class Code, register_shape Shape, class Target>
EINLOOM_NOINLINE EINLOOM_FLATTEN void flattened_register_body(const register_block& work) {
  register_body<Code, Shape, Target>::run(work);
}

template <class Body>
constexpr register_kernel make_register_kernel(const register_shape& shape, const code_summary& summary,
                                               Body run) {
  // A deviation's error grows with the distance from its shift, which is its first element.
  const index_t most = summary.deviates ? 16 : index_t{1} << 16;
  return {shape, run, smaller<index_t>(most, 128), most};
}

template <class Code, register_shape Shape, class Target>
constexpr register_kernel compile_register_tile() {
  if constexpr (summary_of<Code>.cost * Shape.rows * Shape.vectors <= 4 * most_flattened_cost) {
    return make_register_kernel(Shape, summary_of<Code>, &flattened_register_body<Code, Shape, Target>);
  } else {
    return make_register_kernel(Shape, summary_of<Code>, &register_body<Code, Shape, Target>::run);
  }
}

template <class Code, register_shape Shape, class Target>
inline constexpr register_kernel register_kernel_of = compile_register_tile<Code, Shape, Target>();

}  // namespace einloom::detail
