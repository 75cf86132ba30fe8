// An ending that reduces the columns, such as the nearest of some centres. A block folds each row of its tile
// from shared memory, so only one state for each row and tile goes to global memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <einloom/cuda/contract/ending.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// The fold of one row.
template <class Product>
class row_fold {
  using ending = typename Product::ending;
  using sum = typename Product::sum;
  static constexpr std::size_t last = ending::code::size - 1;
  static constexpr word last_word = ending::code::words[last];
  static constexpr int axis = __builtin_ctz(ending::reduced);
  using reduction_type = typename register_for<lane_form<1>, last_word>::reduction_type;
  using state_type = typename reduction_type::state;

  struct counter : held_sums<sum, 1> {
    bool opens;

    template <class Reduction, class Machine, class T>
    EINLOOM_DEVICE void fold(const Machine& self, state_type& state, const lanes<T, 1>& x) const {
      const typename Reduction::position at{static_cast<position_of<T>>(self.at.point[axis])};
      state = opens ? Reduction::open(x, at) : Reduction::step(state, x, at);
    }
  };

 public:
  /// A state, as it is moved.
  using packed = lanes<std::uint32_t, (int{sizeof(state_type)} + 3) / 4>;

  EINLOOM_DEVICE row_fold(const ending_arguments<Product>& given, narrow item, narrow row)
      : self_{given.stage, {{}, 1, axis, 1}, {}} {
    narrow point[std::size_t{ending_arguments<Product>::width}]{};
    given.items.add(item, point);
    given.sides[row_side].add(row, point);
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < ending::width; ++k) self_.at.point[k] = point[k];
    file_.start(self_);
  }

  /// The first sum `opens` the fold, and is then counted like the others.
  EINLOOM_DEVICE void count(narrow column, register_type<sum> value, bool opens) {
    self_.at.point[axis] = column;
    self_.local.value.at[0] = value;
    self_.local.opens = opens;
    file_.run(self_);
  }

  EINLOOM_DEVICE packed get() {
    packed words{};
    memcpy(words.at, &register_at<last>(file_), sizeof(state_type));
    return words;
  }
  /// Goes on with the state of later columns, or if it `opens` starts with it.
  EINLOOM_DEVICE void append(const packed& words, bool opens) {
    state_type later;
    memcpy(static_cast<void*>(&later), words.at, sizeof(later));
    register_at<last>(file_) = opens ? later : reduction_type::combine(register_at<last>(file_), later);
  }

  EINLOOM_DEVICE void finish() {
    self_.template write_memory<std::size_t{ending::reads}>(reduction_type::finish(register_at<last>(file_)));
  }

 private:
  machine<ending, narrow, 1, counter> self_;
  registers<typename ending::code, lane_form<1>> file_{};
};

/// States are an array of (tiles of columns, words, items, rows).
template <class Product>
EINLOOM_DEVICE std::uint32_t* state_word(const ending_arguments<Product>& given, narrow tile, int number,
                                         narrow line) {
  constexpr index_t words = sizeof(typename row_fold<Product>::packed) / 4;
  return given.states + ((tile * words + number) * given.items.points * given.sides[row_side].points + line);
}

/// `Staged::at(row, column)` is where the block's sums are in shared memory, in aligned vectors.
template <class Product, class Layout, class Staged>
EINLOOM_DEVICE void fold_tile(const ending_arguments<Product>& given, const product_block& block) {
  using sum = typename Product::sum;
  using packed = typename row_fold<Product>::packed;
  constexpr int sharers = Layout::threads / Layout::rows, warp_rows = warp_size / sharers,
                length = Layout::columns / sharers, width = 16 / int{sizeof(sum)}, words = sizeof(packed) / 4;
  const auto thread = static_cast<int>(threadIdx.x);
  const int own = thread / warp_size * warp_rows + thread % warp_rows,
            first = thread % warp_size / warp_rows * length;
  const narrow rows = given.sides[row_side].points, row = block.starts[row_side] + own,
               column = block.starts[column_side] + first, left = given.sides[column_side].points - column;
  row_fold<Product> fold(given, block.item, smaller(row, rows - 1));
  if (left > 0) fold.count(column, load_lanes<sum, width>(Staged::at(own, first)).at[0], true);
  int done = 0;
  EINLOOM_DEVICE_LOOP
  for (; done + width <= smaller(left, length); done += width) {
    const auto some = load_lanes<sum, width>(Staged::at(own, first + done));
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < width; ++l) fold.count(column + done + l, some.at[l], false);
  }
  EINLOOM_DEVICE_LOOP
  for (; done < smaller(left, length); ++done)
    fold.count(column + done, load(Staged::at(own, first + done)), false);
  EINLOOM_DEVICE_UNROLL
  for (int apart = 1; apart < sharers; apart *= 2) {
    packed later = fold.get();
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < words; ++k)
      later.at[k] = __shfl_down_sync(~0U, later.at[k], static_cast<unsigned>(apart * warp_rows));
    if (left > apart * length) fold.append(later, false);
  }
  if (first != 0 || row >= rows) return;
  if (given.sides[column_side].points <= Layout::columns) return fold.finish();
  const packed state = fold.get();
  EINLOOM_DEVICE_UNROLL
  for (int k = 0; k < words; ++k)
    store(state_word(given, column / Layout::columns, k, block.item * rows + row), state.at[k]);
}

template <class Product>
struct states_arguments {
  ending_arguments<Product> ending;
  divisor<narrow> rows;
  narrow tiles;
};

/// Combines the states of each row, in their order.
template <class Product>
EINLOOM_DEVICE void combine_states(const states_arguments<Product>& given, unsigned block) {
  const auto line = static_cast<narrow>(block * parts_threads + threadIdx.x);
  if (line >= given.ending.items.points * given.rows.value) return;
  const narrow item = given.rows.quotient(line);
  row_fold<Product> fold(given.ending, item, line - item * given.rows.value);
  for (narrow tile = 0; tile < given.tiles; ++tile) {
    typename row_fold<Product>::packed state;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < int{sizeof(state)} / 4; ++k)
      state.at[k] = load(state_word(given.ending, tile, k, line));
    fold.append(state, tile == 0);
  }
  fold.finish();
}

template <class Product>
__global__ void __launch_bounds__(parts_threads)
    states_kernel(const __grid_constant__ states_arguments<Product> given) {
  combine_states(given, blockIdx.x);
}

}  // namespace einloom::detail::gpu

#endif
