// A scatter into many elements, such as the rows of a table. The entries are sorted by key, and cut into
// *segments*. A thread adds each run of one key that starts in its segment. The run that it finds begun is
// left for the next launch, which does the same with one item for each segment. So no key makes any thread's
// work long.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/scatter/entries.hpp>

namespace einloom::detail::gpu {

/// An item of the sort is a key above the number of an entry in its slice. Longer scatters take several
/// slices.
inline constexpr int slice_bits = 24;
inline constexpr index_t slice_entries = index_t{1} << slice_bits, segment_length = 16;

/// Of the runs that are left over in one launch.
constexpr index_t leftover_bytes(index_t items, index_t strands, index_t strand_bytes) {
  return round_up(divide_up(items, segment_length) * strands * strand_bytes, 256);
}

#ifdef EINLOOM_KERNELS

template <class Table>
struct key_arguments {
  Table table;
  std::uint64_t* items;
  index_t first, count;  ///< of the slice's entries
};

/// A key that is out of range becomes one past the last.
template <class Table>
__global__ void __launch_bounds__(scatter_threads)
    key_kernel(const __grid_constant__ key_arguments<Table> given) {
  const index_t entry = index_t{blockIdx.x} * scatter_threads + threadIdx.x;
  if (entry >= given.count) return;
  auto at = given.table.aim(0, given.first + entry);
  at.count = 1;
  index_t key = 0;
  if (given.table.template find_keys<1>(at, &key) == 0) key = given.table.keys;
  store(given.items + entry,
        static_cast<std::uint64_t>(key) << slice_bits | static_cast<std::uint64_t>(entry));
}

template <class Table>
struct run_arguments {
  Table table;
  const std::uint64_t* items;
  index_t first, count, spacing;  ///< it takes `count` of the items, `spacing` apart
  const std::byte* earlier;       ///< their values, unless they are all the items
  std::byte* leftovers;
};

template <class Table, int N>
__global__ void __launch_bounds__(scatter_threads)
    run_kernel(const __grid_constant__ run_arguments<Table> given) {
  using type = typename Table::type;
  const Table& table = given.table;
  const index_t thread = index_t{blockIdx.x} * scatter_threads + threadIdx.x, strands = table.columns.total;
  const index_t segment = thread / strands, column = thread - segment * strands;
  const index_t begin = segment * segment_length, end = smaller(begin + segment_length, given.count);
  if (begin >= end) return;
  const auto key_of = [](std::uint64_t item) { return static_cast<index_t>(item >> slice_bits); };
  const auto item_at = [&](index_t k) { return load(given.items + k * given.spacing); };
  lanes<carry_of<type>, N> totals{};
  lanes<type, N> leftover{};
  std::uint64_t item = item_at(begin);
  bool is_begun = begin != 0 && key_of(item_at(begin - 1)) == key_of(item);
  for (index_t k = begin; k < end && key_of(item) != table.keys; ++k) {
    const std::uint64_t next = k + 1 < end ? item_at(k + 1) : ~item;
    const auto at = table.aim(column, given.first + static_cast<index_t>(item % slice_entries));
    const auto values =
        given.spacing == 1
            ? table.template values<N>(at)
            : load_lanes<type, N>(given.earlier + (k * strands + column) * index_t{sizeof(leftover)});
    totals = apply<op::add>(totals, convert<carry_of<type>>(values));
    if (key_of(next) != key_of(item)) {
      if (is_begun) leftover = convert<type>(totals);
      if (!is_begun) table.add(at, key_of(item), totals);
      totals = {};
      is_begun = false;
    }
    item = next;
  }
  if (given.count > segment_length)
    store_lanes(given.leftovers + thread * index_t{sizeof(leftover)}, leftover);
}

template <class Table, int N>
class run_launcher {
 public:
  run_launcher(const frame& f, const scatter_shape& shape) : frame_(f), shape_(shape) {
    shape_.columns.lanes = shape.columns.length() == 1 ? 1 : N;
    if (!shape.vectors) shape_.columns.stripe = power_above(divide_up(shape.columns.length(), N), warp_size);
  }

  /// Launches take turns with the two areas of leftovers.
  index_t workspace_bytes() const { return sort_bytes() + leftovers_of(0) + leftovers_of(1); }

  void launch_all() const {
    const execution& run = frame_.run();
    const Table table(frame_, shape_);
    std::byte* const areas[] = {run.workspace() + sort_bytes(),
                                run.workspace() + sort_bytes() + leftovers_of(0)};
    for (index_t first = 0; first < shape_.entries.shares(); first += slice_entries) {
      const index_t count = smaller(shape_.entries.shares() - first, slice_entries);
      const sort_pass pass(count, run.limits, run.workspace());
      launch(key_kernel<typename unaliased<Table>::type>, blocks_for(count), run.stream,
             {table, pass.from, first, count});
      const std::uint64_t* const items = launch_sort(pass, slice_bits, bits_of(shape_.keys), run.stream);
      run_arguments<Table> given{table, items, first, count, 1, nullptr, nullptr};
      for (int level = 0; level == 0 || given.count > 1; ++level) {
        const index_t segments = divide_up(given.count, segment_length);
        given.earlier = given.leftovers;
        given.leftovers = areas[level % 2];
        launch(run_kernel<typename unaliased<Table>::type, N>, blocks_for(segments * shape_.columns.shares()),
               run.stream, given);
        given.count = segments;
        given.spacing *= segment_length;
      }
    }
  }

 private:
  static launch_shape blocks_for(index_t threads) {
    return {divide_up(threads, scatter_threads), scatter_threads};
  }

  index_t longest_slice() const { return smaller(shape_.entries.shares(), slice_entries); }
  index_t sort_bytes() const { return sort_pass::bytes_for(longest_slice(), frame_.run().limits); }
  index_t leftovers_of(int level) const {
    return leftover_bytes(level == 0 ? longest_slice() : divide_up(longest_slice(), segment_length),
                          shape_.columns.shares(), sizeof(lanes<typename Table::type, N>));
  }

  const frame& frame_;
  scatter_shape shape_;
};

#endif

}  // namespace einloom::detail::gpu
