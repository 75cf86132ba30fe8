// Sizes the grid of a subprogram by what can be resident, and deals out its virtual blocks and kept tiles.
#pragma once

#include <einloom/cuda/subprogram/itinerary.hpp>

namespace einloom::detail::gpu {

/// What a piece asks of shared memory.
struct piece_needs {
  index_t shared_bytes;
  index_t kept_bytes;  ///< for each virtual block; it can do without
};

class grid_planner {
 public:
  /// `needs` has an item for each piece.
  grid_planner(const execution& run, itinerary_head& head, const piece_needs* needs)
      : run_(run), head_(head), needs_(needs) {}

  /// It has no blocks if none can be resident. The pieces are left in the order of their levels.
  launch_shape plan_all(bool repeats) {
    index_t bytes = 0, widths[itinerary_head::most_pieces]{};
    for (int k = 0; k < head_.piece_count; ++k) {
      bytes = larger(bytes, needs_[k].shared_bytes);
      widest_ = larger(widest_, widths[head_.pieces[k].level] += head_.pieces[k].blocks);
    }
    head_.shared_arguments = static_cast<int>(round_up(bytes, 16));
    head_.shared_kept = head_.shared_arguments + (repeats ? head_.argument_bytes : 0);
    launch_shape shape{0, subprogram_threads};
    // Where not all the tiles fit, the last pieces fetch theirs in every step.
    int keepers = head_.piece_count;
    for (; keepers > 0; --keepers) {
      if (needs_[keepers - 1].kept_bytes != 0 && (shape = keeping(keepers)).blocks != 0) break;
    }
    if (keepers == 0)
      shape = {smaller(widest_, resident(head_.shared_kept)), subprogram_threads, head_.shared_kept};
    if (shape.blocks != 0) deal(shape.blocks, keepers);
    return shape;
  }

 private:
  index_t resident(index_t shared_bytes) const {
    if (shared_bytes > run_.limits.shared_per_block) return 0;
    return index_t{run_.table->subprograms->resident_blocks(shared_bytes)} * run_.limits.multiprocessors;
  }

  /// The largest grid in which the first `keepers` pieces keep their tiles.
  launch_shape keeping(int keepers) {
    index_t tiles = 0, slot_bytes = 0;
    for (int k = 0; k < keepers; ++k) {
      tiles += needs_[k].kept_bytes == 0 ? 0 : head_.pieces[k].blocks;
      slot_bytes = larger(slot_bytes, round_up(needs_[k].kept_bytes, 16));
    }
    head_.kept_slot_bytes = static_cast<int>(slot_bytes);
    for (index_t most = resident(head_.shared_kept + slot_bytes); most > 0;
         most -= run_.limits.multiprocessors) {
      const index_t blocks = smaller(most, larger(widest_, tiles)),
                    bytes = head_.shared_kept + divide_up(tiles, blocks) * slot_bytes;
      if (resident(bytes) >= blocks) return {blocks, subprogram_threads, bytes};
    }
    return {0, subprogram_threads};
  }

  /// Each piece starts where the last has ended, so independent ones spread over the grid as one would.
  void deal(index_t blocks, int keepers) {
    piece sorted[itinerary_head::most_pieces];
    int count = 0;
    index_t tiles = 0;
    for (int level = 0; count < head_.piece_count; ++level) {
      index_t dealt = tiles;
      for (const bool keeps : {true, false}) {
        for (int k = 0; k < head_.piece_count; ++k) {
          piece own = head_.pieces[k];
          if (own.level != level || keeps != (k < keepers && needs_[k].kept_bytes != 0)) continue;
          own.first_block = static_cast<unsigned>(dealt % blocks);
          own.kept_slot = keeps ? static_cast<int>(dealt / blocks) : none;
          sorted[count++] = own;
          dealt += own.blocks;
          if (keeps) tiles = dealt;
        }
      }
    }
    for (int k = 0; k < count; ++k) head_.pieces[k] = sorted[k];
  }

  const execution& run_;
  itinerary_head& head_;
  const piece_needs* needs_;
  index_t widest_ = 0;  ///< the virtual blocks of a level
};

}  // namespace einloom::detail::gpu
