// Cuts one block of a product into tiles of the shapes that have kernels, and calls those.
#pragma once

#include <cstdint>

#include <einloom/cpu/contract/packing.hpp>

namespace einloom::detail::contracting {

class tile_dispatcher {
 public:
  /// `sides` are the left and the right, whose last views the block has.
  tile_dispatcher(const strategy& how, const element_kernels& element, const factor* sides)
      : how_(how), element_(element), sides_(sides) {}

  /// With `wraps`, the next block has the first columns again, and the next terms.
  void run(tile_block& work, bool wraps) const {
    const int lanes = how_.lane_group;
    work.lanes_in_left = lanes == items;
    if (how_.sweeps && (lanes == columns || work.counts[terms] == most_swept_terms))
      return element_.in_sweeps(work);
    if (how_.chains) return element_.in_chains(work);
    // Rows make tiles of two heights that differ by one, so that none is left with very few.
    const tile_kernels& shapes = element_.along(lanes);
    const index_t count = work.counts[rows];
    index_t tile_count = divide_up(count, shapes.rows);
    const bool by_panels = how_.columns_outside && count >= least_panel_rows;
    // Each line of the next panel needs a tile to fetch it.
    if (by_panels && count % least_panel_rows == 0 && tile_count < panel_lines())
      tile_count = count / least_panel_rows;
    const index_t low = count / tile_count, tall_count = count - low * tile_count,
                  tall_rows = tall_count * (low + 1);
    const index_t regular = lanes == columns && count >= least_panel_rows ? regular_vectors(work) : 0;
    const index_t vectors = work.counts[columns],
                  width = by_panels ? element_.panel() / element_.lanes : vectors;
    for (index_t first = 0; first < vectors; first += width) {
      const stretch taken{first, smaller(width, vectors - first)};
      if (by_panels) work.later = panel_after(work, taken, tile_count, wraps);
      if (tall_rows != 0) run_rows(work, low + 1, {0, tall_rows}, taken, regular);
      work.fetches_items = work.fetches_items && tall_rows == 0;
      work.later.first_tile = tall_count;
      run_rows(work, low, {tall_rows, count - tall_rows}, taken, regular);
    }
  }

 private:
  index_t panel_lines() const { return larger<index_t>(element_.panel() * element_.size / cache_line, 1); }

  /// The panel that is read after the vectors `taken`. After a block's last, that is the first again with the
  /// next terms if it `wraps`, and is otherwise guessed to follow on.
  later_panel panel_after(const tile_block& work, stretch taken, index_t tile_count, bool wraps) const {
    const tabled& side = work.sides[right];
    const index_t* const offsets = side.along[columns];
    const index_t count = work.counts[terms], vectors = work.counts[columns], size = element_.right_size;
    const index_t in_line = larger<index_t>(cache_line / element_.size / element_.lanes, 1);
    const index_t step = count > 1 ? magnitude(side.along[terms][1] - side.along[terms][0]) : 0,
                  gap = vectors > in_line ? offsets[in_line] - offsets[0] : 0;
    const index_t parts = larger<index_t>(tile_count / panel_lines(), 1);
    const index_t next = taken.end() < vectors ? offsets[taken.end()]
                         : wraps               ? offsets[0] + count * step
                                               : offsets[vectors - 1] + larger<index_t>(gap, element_.lanes);
    return {reinterpret_cast<std::uintptr_t>(side.data) +
                static_cast<std::uintptr_t>((side.along[items][0] + side.along[terms][0] + next) * size),
            gap * size, divide_up(step * size, parts), 0, parts * panel_lines()};
  }

  /// How many of the first vectors are in whole panels that the quicker kernels can take. It sets the `run`.
  index_t regular_vectors(tile_block& work) const {
    const index_t* const from = work.sides[right].along[columns];
    const index_t* const to = work.sides[result].along[columns];
    const index_t count = work.counts[terms], lanes = element_.lanes, width = element_.panel() / lanes;
    if (work.counts[columns] < width) return 0;
    work.run = sides_[left].run_of_terms(count);
    if (work.run < 4 || !sides_[right].has_even_terms(count)) return 0;
    const index_t across = lanes * element_.size >= cache_line ? from[1] - from[0] : lanes;
    index_t k = 0;
    while (k < work.counts[columns] && work.repeated[k] == 0 &&
           ((k & (width - 1)) == 0 || (to[k] == to[k - 1] + lanes && from[k] == from[k - 1] + across)))
      ++k;
    return k & -width;
  }

  EINLOOM_NOINLINE void run_rows(tile_block work, index_t height, stretch part, stretch vectors,
                                 index_t regular) const {
    const tile_kernels& shapes = element_.along(how_.lane_group);
    work.sides[left].along[rows] += part.first;
    work.sides[result].along[rows] += part.first;
    work.counts[rows] = part.count;
    int width = shapes.widest(height);
    if (how_.lane_group != columns) return shapes.at[height - 1][width](work);
    index_t rest = vectors.end();
    const auto skip = [&](index_t count) {
      work.sides[right].along[columns] += count;
      work.sides[result].along[columns] += count;
      work.repeated += count;
      rest -= count;
    };
    skip(vectors.first);
    const auto call = [&](void (*kernel)(const tile_block&), index_t taken) {
      if (taken <= 0) return;
      work.counts[columns] = taken;
      kernel(work);
      work.fetches_items = false;
      skip(taken);
    };
    if (height >= least_panel_rows)
      call(element_.in_panels[height - least_panel_rows], smaller(regular - vectors.first, rest));
    for (; width >= 0; --width) {
      if (shapes.at[height - 1][width] != nullptr) call(shapes.at[height - 1][width], rest >> width << width);
    }
  }

  const strategy& how_;
  const element_kernels& element_;
  const factor* sides_;
};

}  // namespace einloom::detail::contracting
