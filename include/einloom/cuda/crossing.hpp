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
  static constexpr int lanes = Stage::lanes, side = larger(8 * lanes, warp_size),
                       strands = side * side / lanes;
  /// Its padding puts a warp's elements in different banks, along either axis.
  template <std::size_t Slot>
  static constexpr int pitch = side + larger(4 / int{sizeof(typename Stage::template access<Slot>::type)}, 1);

  template <std::size_t Slot, class Access = typename Stage::template access<Slot>>
  static constexpr bool may_cross = int{Slot} < Stage::reads&& Access::stored&& Access::looked_up == 0 &&
                                    (Access::axes & (Access::axes - 1)) != 0;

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
  int row, column;

  /// Makes `to` the tile's strand `number`, with its lanes along `given.axes[Along]`.
  template <int Along>
  EINLOOM_DEVICE void aim(int number, strand<narrow, Stage::width>& to) {
    row = number / (side / lanes);
    column = number % (side / lanes) * lanes;
    to.gap = 1;
    to.axis = given.axes[Along];
    to.count = lanes;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Stage::width; ++k) {
      to.point[k] = origin[k];
      if (k == given.axes[Along]) {
        to.point[k] = origin[k] * side + column;
        to.count = smaller(to.count, larger(given.extents[Along] - to.point[k], 0));
      } else if (k == given.axes[1 - Along]) {
        to.point[k] = origin[k] * side + row;
        if (to.point[k] >= given.extents[1 - Along]) to.count = 0;
      }
    }
  }

  template <std::size_t Slot>
  EINLOOM_DEVICE auto* tile() const {
    using T = typename Stage::template access<Slot>::type;
    return reinterpret_cast<register_type<T>*>(shared_memory() + given.starts[Slot]);
  }

  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE void fetch([[maybe_unused]] Machine& self) const {
    if constexpr (may_cross<Slot>) {
      if (given.starts[Slot] == none) return;
      const auto value = self.template read_plain<Slot>();
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < lanes; ++l) store(tile<Slot>() + (column + l) * pitch<Slot> + row, value.at[l]);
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
  machine<Stage, narrow, tile::lanes, tile> self{given.stage, {}, {given, {}, 0, 0}};
  typename decltype(self)::file file;
  file.start(self);
  given.tiles.place(static_cast<narrow>(blockIdx.x), self.local.origin);
  constexpr int steps = tile::strands / map_threads;
  EINLOOM_DEVICE_UNROLL
  for (int step = 0; step < steps; ++step) {
    self.local.template aim<1>(step * map_threads + static_cast<int>(threadIdx.x), self.at);
    (self.local.template fetch<Slot>(self), ...);
  }
  __syncthreads();
  for (auto at = static_cast<int>(threadIdx.x); at < tile::strands; at += map_threads) {
    self.local.template aim<0>(at, self.at);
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
