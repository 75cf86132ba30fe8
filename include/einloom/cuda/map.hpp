// The kernels of an element-wise stage: a grid-stride loop over strands, and tiles through shared memory for
// operands that are contiguous along another axis than the results.
#pragma once

#include <utility>

#include <einloom/cuda/launch.hpp>
#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu {

inline constexpr int map_threads = 256;

/// Enough blocks that the last ones to finish hardly matter; threads loop over any more work.
inline index_t most_blocks(const device_limits& limits) { return index_t{limits.multiprocessors} * 512; }

struct map_shape {
  arrangement axes;
  int crossed = none;  ///< the place of an axis along which some read is contiguous, if it is not the first
};

inline map_shape shape_map(const execution& run, const stage_task& task) {
  map_shape shape{arrange(run, task, ~0U, ordering::by_writes)};
  for_each_trail(run, task, [&](const trail& each) {
    for (int k = 1; k < shape.axes.count && !each.writes && each.plain; ++k) {
      if (magnitude(each.form->steps[shape.axes.axes[k]]) == 1 &&
          magnitude(each.form->steps[shape.axes.axes[0]]) > 1)
        shape.crossed = k;
    }
  });
  return shape;
}

inline lane_choice choose_lanes(const execution& run, const stage_task& task, const map_shape& shape,
                                int lanes) {
  const arrangement& axes = shape.axes;
  if (axes.count == 0) return {lanes};
  // One thread then reads the neighbours that share a sector.
  if (shape.crossed != none && axes.extents[shape.crossed] < warp_size) return {lanes, shape.crossed, false};
  if (axes.extents[0] >= lanes && takes_vectors(run, task, axes.axes[0], lanes)) return {lanes};
  int longest = 0;
  for (int k = 1; k < axes.count && axes.extents[longest] < index_t{warp_size} * lanes; ++k)
    longest = axes.extents[k] > axes.extents[longest] ? k : longest;
  return {lanes, longest, false};
}

#ifdef EINLOOM_KERNELS

template <class Stage, class Index>
struct map_arguments {
  stage_arguments<Stage, Index> stage;
  walk<Index, Stage::width> strands;
};

template <class Stage, class Index, int N>
__global__ void __launch_bounds__(map_threads)
    map_kernel(const __grid_constant__ map_arguments<Stage, Index> given) {
  machine<Stage, Index, N> self{given.stage, {}, {}};
  typename machine<Stage, Index, N>::file file;
  file.start(self);
  using count = std::make_unsigned_t<Index>;
  const count threads = count{gridDim.x} * map_threads;
  for (count at = count{blockIdx.x} * map_threads + threadIdx.x; at < static_cast<count>(given.strands.total);
       at += threads) {
    given.strands.place(static_cast<Index>(at), self.at);
    file.run(self);
  }
}

template <class Stage, class Index, int N>
void launch_strands(const execution& run, const stage_task& task, const map_shape& shape) {
  const map_arguments<Stage, Index> given{{run, task}, {shape.axes, choose_lanes(run, task, shape, N)}};
  launch(map_kernel<Stage, Index, N>,
         {smaller(divide_up(given.strands.total, map_threads), most_blocks(run.limits)), map_threads},
         run.stream, given);
}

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
  launch(crossing_kernel<Stage, Slot...>, {given.tiles.total, map_threads, bytes}, run.stream, given);
  return true;
}

template <class Stage, std::size_t... Slot>
constexpr bool is_worth_crossing(std::index_sequence<Slot...>) {
  constexpr std::size_t most_reads = 8, most_code = 64;
  return sizeof...(Slot) <= most_reads && Stage::code::size <= most_code &&
         (crossing<Stage>::template may_cross<Slot> || ...);
}

template <class Stage>
void launch_map(const execution& run, const stage_task& task) {
  const map_shape shape = shape_map(run, task);
  const index_t points = shape.axes.points();
  if (points == 0) return;
  if (points > most_narrow / 2 || !fits_narrow(run, task))
    return launch_strands<Stage, index_t, smaller(Stage::lanes, 2)>(run, task, shape);
  using reads = std::make_index_sequence<std::size_t{Stage::reads}>;
  if constexpr (is_worth_crossing<Stage>(reads{})) {
    if (shape.crossed != none && launch_crossing<Stage>(run, task, shape, reads{})) return;
  }
  launch_strands<Stage, narrow, Stage::lanes>(run, task, shape);
}

#endif

}  // namespace einloom::detail::gpu
