// The kernel of an element-wise stage whose operands are contiguous along another axis than its results. It
// transposes them through shared memory.
#pragma once

#include <utility>

#include <einloom/cuda/strands.hpp>

namespace einloom::detail::gpu {

#ifdef EINLOOM_KERNELS

/// Square tiles, in which crossed reads are stored as they are read, and read as the results are written.
template <class Stage>
struct crossing {
  template <std::size_t Slot, class Access = typename Stage::template access<Slot>>
  static constexpr bool may_cross = int{Slot} < Stage::reads&& Access::stored&& Access::looked_up == 0 &&
                                    (Access::axes & (Access::axes - 1)) != 0;

  template <std::size_t... Slot>
  static constexpr int count_crossable(std::index_sequence<Slot...>) {
    return (0 + ... + int{may_cross<Slot>});
  }

  /// A warp takes `abreast` strands of each of four rows. Where few tiles must fit, a thread has four
  /// strands.
  static constexpr int lanes = Stage::lanes, abreast = 8;
  static constexpr bool is_roomy =
      lanes == 4 && count_crossable(std::make_index_sequence<std::size_t{Stage::reads}>{}) <= 2;
  static constexpr int side = is_roomy ? 64 : larger(abreast * lanes, warp_size),
                       steps = side * side / lanes / map_threads;
  /// Its padding puts a warp's elements in different banks, along either axis.
  template <std::size_t Slot>
  static constexpr int pitch = side + larger(4 / int{sizeof(typename Stage::template access<Slot>::type)}, 1);

  struct arguments {
    stage_arguments<Stage, narrow> stage;
    walk<narrow, Stage::width> tiles;
    int axes[2];  ///< along which the results are contiguous, and the crossed reads
    narrow extents[2];
    int starts[std::size_t{Stage::accesses}];  ///< in shared memory, or `none`
  };

  template <class, std::size_t Slot>
  static constexpr bool holds = may_cross<Slot>;

  const arguments& given;
  narrow origin[std::size_t{Stage::width}];
  narrow rest[2];  ///< of the extents, from the origin
  int row, column;

  EINLOOM_DEVICE void place(narrow number) {
    given.tiles.place(number, origin);
    EINLOOM_DEVICE_UNROLL
    for (int along = 0; along < 2; ++along) {
      rest[along] = given.extents[along];
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < Stage::width; ++k) {
        const narrow own = unit(along, k) * origin[k];
        origin[k] += own * (side - 1);
        rest[along] -= own * side;
      }
    }
  }

  EINLOOM_DEVICE int unit(int along, int k) const { return (1 << given.axes[along]) >> k & 1; }

  EINLOOM_DEVICE void choose(int step) {
    const unsigned number = static_cast<unsigned>(step * map_threads) + threadIdx.x % map_threads;
    row = static_cast<int>(number / abreast % side);
    column = static_cast<int>(number / (abreast * side) * abreast + number % abreast) * lanes;
  }

  /// Makes `to` this thread's strand for `step`, with its lanes along `given.axes[Along]`.
  template <int Along>
  EINLOOM_DEVICE void aim(int step, strand<narrow, Stage::width>& to) {
    choose(step);
    to.gap = 1;
    to.axis = given.axes[Along];
    to.count = row < rest[1 - Along] ? lanes_left(rest[Along] - column, lanes) : 0;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Stage::width; ++k)
      to.point[k] = origin[k] + unit(Along, k) * column + unit(1 - Along, k) * row;
  }

  template <std::size_t Slot>
  EINLOOM_DEVICE auto* tile() const {
    using T = typename Stage::template access<Slot>::type;
    return reinterpret_cast<register_type<T>*>(shared_memory() + given.starts[Slot]);
  }

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE void fetch([[maybe_unused]] Machine& self) {
    if constexpr (may_cross<Slot>) {
      if (given.starts[Slot] == none) return;
      // A store waits for its load, so several loads come first.
      constexpr int batch = smaller(steps, 4);
      EINLOOM_DEVICE_LOOP
      for (int first = 0; first < steps; first += batch) {
        typename Machine::template value_at<Slot> values[std::size_t{batch}];
        EINLOOM_DEVICE_UNROLL
        for (int k = 0; k < batch; ++k) {
          aim<1>(first + k, self.at);
          values[k] = self.template read_plain<Slot>();
        }
        EINLOOM_DEVICE_UNROLL
        for (int k = 0; k < batch; ++k) {
          choose(first + k);
          EINLOOM_DEVICE_UNROLL
          for (int l = 0; l < lanes; ++l)
            store(tile<Slot>() + (column + l) * pitch<Slot> + row, values[k].at[l]);
        }
      }
    }
  }

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto read(Machine& self) const {
    if (given.starts[Slot] == none) return self.template read_memory<Slot>();
    typename Machine::template value_at<Slot> value;
    EINLOOM_DEVICE_UNROLL
    for (int l = 0; l < lanes; ++l) value.at[l] = load(tile<Slot>() + row * pitch<Slot> + column + l);
    return value;
  }
};

template <class Stage, std::size_t... Slot>
__global__ void __launch_bounds__(map_threads)
    crossing_kernel(const __grid_constant__ typename crossing<Stage>::arguments given) {
  using tile = crossing<Stage>;
  machine<Stage, narrow, tile::lanes, tile> self{given.stage, {}, {given, {}, {}, 0, 0}};
  typename decltype(self)::file file;
  file.start(self);
  self.local.place(static_cast<narrow>(blockIdx.x));
  (self.local.template fetch<Slot>(self), ...);
  __syncthreads();
  EINLOOM_DEVICE_LOOP
  for (int step = 0; step < tile::steps; ++step) {
    self.local.template aim<0>(step, self.at);
    file.run(self);
  }
}

/// Returns false if the tiles would be mostly empty, or too large.
template <class Stage, std::size_t... Slot>
bool launch_crossing(const execution& run, const stage_task& task, const map_shape& shape,
                     std::index_sequence<Slot...>) {
  using tile = crossing<Stage>;
  constexpr index_t most_bytes = 48 << 10;
  constexpr bool may_cross[] = {tile::template may_cross<Slot>...};
  const int places[] = {0, shape.crossed};
  typename tile::arguments given{{run, task}, {}, {}, {}, {(static_cast<void>(Slot), none)...}};
  arrangement tiles = shape.axes;
  for (int k = 0; k < 2; ++k) {
    if (tiles.extents[places[k]] < warp_size / 2) return false;
    given.axes[k] = tiles.axes[places[k]];
    given.extents[k] = static_cast<narrow>(tiles.extents[places[k]]);
    tiles.extents[places[k]] = divide_up(given.extents[k], tile::side);
  }
  given.tiles = {tiles, {}};
  index_t bytes = 0;
  for_each_trail(run, task, [&](const trail& each) {
    if (each.writes || !each.plain || !may_cross[each.slot] ||
        magnitude(each.form->steps[given.axes[1]]) != 1 || magnitude(each.form->steps[given.axes[0]]) <= 1)
      return;
    given.starts[each.slot] = static_cast<int>(bytes);
    bytes += round_up(tile::side * (tile::side * each.size + larger<index_t>(each.size, 4)), 128);
  });
  if (bytes == 0 || bytes > smaller(most_bytes, run.limits.shared_per_block)) return false;
  launch(crossing_kernel<typename unaliased<Stage>::type, Slot...>, {given.tiles.total, map_threads, bytes},
         run.stream, given);
  return true;
}

template <class Stage, std::size_t... Slot>
constexpr bool is_worth_crossing(std::index_sequence<Slot...>) {
  constexpr std::size_t most_reads = 8, most_code = 64;
  return sizeof...(Slot) <= most_reads && Stage::code::size <= most_code &&
         (crossing<Stage>::template may_cross<Slot> || ...);
}

#endif

}  // namespace einloom::detail::gpu
