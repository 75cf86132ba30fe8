// The sums that one thread keeps in registers. They lie in strided groups, as if it were several threads, so
// that a warp reads a group from shared memory without conflicts.
#pragma once

#include <bit>
#include <cstddef>
#include <numeric>

#include <einloom/cuda/contract/arguments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// How `Threads` share one side of a block's tile.
template <int Length, int Threads, int Groups>
struct thread_share {
  static_assert(Length % (Threads * Groups) == 0);
  static constexpr int length = Length, threads = Threads, count = Length / Threads, group = count / Groups;
  /// How many of a thread's neighbouring elements one instruction moves.
  template <class T>
  static constexpr int vector = std::gcd(group, 16 / int{sizeof(T)});

  /// Of a thread's element `k`.
  static EINLOOM_DEVICE int place(int thread, int k) {
    return k / group * (Length / Groups) + thread * group + k % group;
  }
};

template <class T>
EINLOOM_DEVICE register_type<T> multiply_add(register_type<T> a, register_type<T> b, register_type<T> total) {
  if constexpr (complex_float<T>) {
    using part = typename T::value_type;
    struct pair {
      part real, imaginary;
    } x, y, z;
    memcpy(&x, &a, sizeof(x));
    memcpy(&y, &b, sizeof(y));
    memcpy(&z, &total, sizeof(z));
    z = {multiply_add<part>(-x.imaginary, y.imaginary, multiply_add<part>(x.real, y.real, z.real)),
         multiply_add<part>(x.imaginary, y.real, multiply_add<part>(x.real, y.imaginary, z.imaginary))};
    memcpy(static_cast<void*>(&total), &z, sizeof(z));
    return total;
  } else if constexpr (std::is_floating_point_v<T>) {
    return apply<op::fma>(a, b, total);
  } else {
    return apply<op::add>(total, apply<op::multiply>(a, b));
  }
}

template <class T, class Layout>
class sum_tile {
  using rows = typename Layout::template side<row_side>;
  using columns = typename Layout::template side<column_side>;
  using value = register_type<T>;
  static constexpr int most_unrolled = 1024 / (rows::count * columns::count) * 4 / int{sizeof(T)},
                       unrolled =
                           std::gcd(Layout::terms,
                                    static_cast<int>(std::bit_floor(unsigned{larger(most_unrolled, 1)})));

 public:
  static constexpr int column_lanes = columns::template vector<T>;
  int thread_row, thread_column;

  EINLOOM_DEVICE sum_tile() {
    const auto thread = static_cast<int>(threadIdx.x);
    if constexpr (columns::threads % 8 == 0 && rows::threads % 4 == 0 && column_lanes * sizeof(T) == 16) {
      // A warp is 4 x 8 threads, which read the fewest different vectors. Neighbours read one, or two by
      // turns.
      const int warp = thread / warp_size, lane = thread % warp_size;
      thread_row = warp / (columns::threads / 8) * 4 + lane / 16 * 2 + lane % 2;
      thread_column = warp % (columns::threads / 8) * 8 + lane / 2 % 8;
    } else {
      thread_row = thread / columns::threads;
      thread_column = thread % columns::threads;
    }
  }

  EINLOOM_DEVICE void add_outer_product(const value* left, const value* right) {
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < rows::count; ++r) {
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns::count; ++c) sums_[r][c] = multiply_add<T>(left[r], right[c], sums_[r][c]);
    }
  }

  /// Of two tiles in shared memory.
  template <int RowPitch, int ColumnPitch>
  EINLOOM_DEVICE void add_products(const value* row_tile, const value* column_tile) {
    EINLOOM_DEVICE_LOOP
    for (int first = 0; first < Layout::terms; first += unrolled) {
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < unrolled; ++k) {
        value left[std::size_t{rows::count}], right[std::size_t{columns::count}];
        read_line<rows>(row_tile + (first + k) * RowPitch, thread_row, left);
        read_line<columns>(column_tile + (first + k) * ColumnPitch, thread_column, right);
        add_outer_product(left, right);
      }
    }
  }

  /// Where `put_down` leaves a block's sums.
  static constexpr int pitch = static_cast<int>(tile_pitch(columns::length, sizeof(T)) / index_t{sizeof(T)});
  static EINLOOM_DEVICE value* at(int row, int column) {
    return reinterpret_cast<value*>(shared_memory()) + row * pitch + column;
  }

  /// To shared memory, which no one may be reading.
  EINLOOM_DEVICE void put_down() const {
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < rows::count; ++r) {
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns::count; c += column_lanes) {
        lanes<T, column_lanes> some;
        EINLOOM_DEVICE_UNROLL
        for (int l = 0; l < column_lanes; ++l) some.at[l] = sums_[r][c + l];
        store_lanes(at(rows::place(thread_row, r), columns::place(thread_column, c)), some);
      }
    }
    __syncthreads();
  }

  /// The sums move up through the registers, so that there is one copy of the ending's code.
  template <class Writer>
  EINLOOM_DEVICE void write(const Writer& writer, const product_block& block) {
    EINLOOM_DEVICE_LOOP
    for (int c = 0; c < columns::count; c += column_lanes) {
      const auto aimed = writer.aim(block.starts[column_side] + columns::place(thread_column, c));
      EINLOOM_DEVICE_LOOP
      for (int r = 0; r < rows::count; ++r) {
        lanes<T, column_lanes> first;
        EINLOOM_DEVICE_UNROLL
        for (int l = 0; l < column_lanes; ++l) {
          first.at[l] = sums_[0][l];
          EINLOOM_DEVICE_UNROLL
          for (int later = 1; later < rows::count; ++later) sums_[later - 1][l] = sums_[later][l];
        }
        writer.put(block.starts[row_side] + rows::place(thread_row, r), aimed, first);
      }
      EINLOOM_DEVICE_UNROLL
      for (int r = 0; r < rows::count; ++r) {
        EINLOOM_DEVICE_UNROLL
        for (int l = column_lanes; l < columns::count; ++l) sums_[r][l - column_lanes] = sums_[r][l];
      }
    }
  }

 private:
  template <class Share>
  static EINLOOM_DEVICE void read_line(const value* line, int thread, value* to) {
    constexpr int width = Share::template vector<T>;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Share::count; k += width) {
      const auto some = load_lanes<T, width>(line + Share::place(thread, k));
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < width; ++l) to[k + l] = some.at[l];
    }
  }

  value sums_[std::size_t{rows::count}][std::size_t{columns::count}]{};
};

}  // namespace einloom::detail::gpu

#endif
