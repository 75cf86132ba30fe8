// Gathers consecutive nests into one cooperative launch, for as long as they fit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <einloom/cuda/subprogram/grid.hpp>
#include <einloom/cuda/subprogram/hazards.hpp>

namespace einloom::detail::gpu {

/// Calls `visit(join, stage, is_fused)` for the parts of a nest, in order, until one returns false. Returns
/// whether there were bodies for all, and all were visited.
template <class Visit>
bool for_each_joiner(const execution& run, id n, Visit visit) {
  const subprogram_table* const table = run.table->subprograms;
  if (table == nullptr || !run.limits.cooperates || run.limits.threads_per_block < subprogram_threads ||
      run.bound.nests[n].ragged)
    return false;
  const list_range stages = run.program().nests[n].stages;
  const phase* const places = run.table->nests[n].places;
  const bool by_stages =
      !run.bound.nests[n].interleaved && places == nullptr && table->stages[stages.first] != nullptr;
  const joiner fused = by_stages ? nullptr : table->nests[n];
  for (const phase when : {phase::before, phase::during, phase::after}) {
    if (when == phase::during && fused != nullptr && !visit(fused, stages.first, true)) return false;
    for (id s = stages.first; s < stages.end() && when != phase::during; ++s) {
      const phase own = fused == nullptr    ? phase::before
                        : places == nullptr ? phase::during
                                            : places[s - stages.first];
      if (own == when && (table->stages[s] == nullptr || !visit(table->stages[s], s, false))) return false;
    }
  }
  return true;
}

/// What a nest needs in a subprogram.
inline index_t joined_workspace_bytes(const execution& run, id n) {
  index_t most = 0;
  const bool joins = for_each_joiner(run, n, [&](joiner join, id s, bool) {
    const index_t bytes = join(run, run.whole_stage(s), nullptr);
    most = larger(most, bytes);
    return bytes != none;
  });
  return joins ? most : 0;
}

constexpr bool is_written_in(const plan& p, id buffer, list_range nests) {
  for (id s = p.nests[nests.first].stages.first; s < p.nests[nests.end() - 1].stages.end(); ++s) {
    for (id a = p.stages[s].accesses.first + p.stages[s].read_count; a < p.stages[s].accesses.end(); ++a) {
      if (p.root_of(p.accesses[a].buffer) == p.root_of(buffer)) return true;
    }
  }
  return false;
}

class subprogram {
 public:
  /// It is for all the steps of `repeat`, if that is given.
  explicit subprogram(const execution& run, id repeat = none) : run_(run), repeat_(repeat) {}

  void clear() { shrink_to({}); }

  /// Returns false, and changes nothing, if the nest is better alone or there is no room for it.
  bool add(id n) {
    const sizes before = {head().piece_count, head().lookahead_count, head().argument_bytes, address_count_,
                          hazards_.size()};
    full_ = false;
    if (for_each_joiner(run_, n,
                        [&](joiner join, id s, bool is_fused) { return add_part(join, s, is_fused); }))
      return true;
    shrink_to(before);
    return false;
  }

  /// For joiners. The pieces of one call are to run one after another.
  template <class Body>
  void start(const launch_shape& shape, const typename Body::arguments& given, index_t kept_bytes = 0) {
    const int offset = add_piece(&tag_of<Body>, shape, &given, sizeof(given), kept_bytes);
    for_each_address(given, [&](const void* address) {
      full_ = full_ || address_count_ == most_addresses;
      if (!full_)
        addresses_[address_count_++] = offset + static_cast<int>(static_cast<const std::byte*>(address) -
                                                                 reinterpret_cast<const std::byte*>(&given));
    });
  }

  /// Whether it is for a scan, whose steps all find the same values in `buffer`.
  bool is_invariant(id buffer) const {
    const plan& p = run_.program();
    return repeat_ != none && p.buffers[buffer].repeat != repeat_ &&
           !is_written_in(p, buffer, p.repeats[repeat_].nests);
  }

  /// Makes this, which has the first step of a scan, take so many `steps`. The `second` and `third` show how
  /// its addresses move. Returns false if they differ in more than that, or there is no room to say it.
  bool repeat_like(const subprogram& second, const subprogram& third, index_t steps) {
    if (!is_like(second) || !is_like(third)) return false;
    head().steps = steps;
    head().relocation_offset = head().argument_bytes;
    for (int k = 0; k < address_count_; ++k) {
      const relocation moved{motion_of(address(k), second.address(k), third.address(k)), addresses_[k]};
      if (!moved.address.moves()) continue;
      if (append(&moved, sizeof(moved)) == none) return false;
      ++head().relocation_count;
    }
    int last_level = 0;
    for (int k = 0; k < head().piece_count; ++k) last_level = larger(last_level, head().pieces[k].level);
    for (int k = 0; k < head().lookahead_count; ++k) {
      lookahead& own = head().lookaheads[k];
      own.from = motion_of(own.from.at(0), second.head().lookaheads[k].from.at(0),
                           third.head().lookaheads[k].from.at(0));
      own.is_for_next_step = own.level == none;
      if (own.is_for_next_step) own.level = static_cast<short>(last_level);
    }
    return true;
  }

  /// Returns false if the device has no room for it. It must be cleared before it is used again.
  bool launch() {
    if (head().piece_count == 0) return true;
    const subprogram_table& table = *run_.table->subprograms;
    const launch_shape shape = grid_planner(run_, head(), needs_).plan_all(table.repeats);
    if (shape.blocks == 0) return false;
    const cudaError_t status = table.launch(shape, run_.stream, &made_);
    // The query does not know if other processes have a part of the device.
    if (!succeeded(status) && status != cudaErrorCooperativeLaunchTooLarge)
      fail_launch(status, shape, "cudaLaunchCooperativeKernel");
    return status == cudaSuccess;
  }

 private:
  static constexpr int most_addresses = 512;

  struct sizes {
    int pieces, lookaheads, argument_bytes, addresses, touches;
  };

  itinerary_head& head() { return made_.head; }
  const itinerary_head& head() const { return made_.head; }

  std::byte* address(int k) const {
    std::byte* found = nullptr;
    std::memcpy(&found, made_.arguments + addresses_[k], sizeof(found));
    return found;
  }

  bool is_like(const subprogram& other) const {
    bool same = head().piece_count == other.head().piece_count &&
                head().lookahead_count == other.head().lookahead_count;
    for (int k = 0; same && k < head().piece_count; ++k)
      same = head().pieces[k].body == other.head().pieces[k].body &&
             head().pieces[k].level == other.head().pieces[k].level;
    return same;
  }

  /// Returns where they are among the arguments, or `none` if there is no room.
  int append(const void* given, index_t bytes) {
    const int offset = head().argument_bytes;
    if (offset + bytes > run_.table->subprograms->argument_bytes) return none;
    std::memcpy(made_.arguments + offset, given, static_cast<std::size_t>(bytes));
    head().argument_bytes += static_cast<int>(round_up(bytes, 16));
    return offset;
  }

  void shrink_to(const sizes& kept) {
    head().piece_count = kept.pieces;
    head().lookahead_count = kept.lookaheads;
    head().argument_bytes = kept.argument_bytes;
    address_count_ = kept.addresses;
    hazards_.shrink_to(kept.touches);
  }

  int add_piece(const char* tag, const launch_shape& shape, const void* given, index_t bytes,
                index_t kept_bytes) {
    const int offset = head().piece_count == itinerary_head::most_pieces ? none : append(given, bytes);
    full_ = full_ || offset == none;
    if (full_) return none;
    int body = 0;
    while (run_.table->subprograms->bodies[body] != tag) ++body;
    needs_[head().piece_count] = {shape.shared_bytes, kept_bytes};
    head().pieces[head().piece_count++] = {body, 0, offset, static_cast<unsigned>(shape.blocks), 0, none};
    return offset;
  }

  /// Calls `visit(stage, access, writes)` for the accesses of stage `s`, or of the fused kernel of its nest.
  template <class Visit>
  void for_each_access(id s, bool is_fused, Visit visit) const {
    const plan& p = run_.program();
    const list_range stages = is_fused ? p.nests[p.stages[s].nest].stages : list_range{s, 1};
    const phase* const places = is_fused ? run_.table->nests[p.stages[s].nest].places : nullptr;
    for (id k = 0; k < stages.count; ++k) {
      const stage& own = p.stages[stages.first + k];
      if (places != nullptr && places[k] != phase::during) continue;
      for (id slot = 0; slot < own.accesses.count; ++slot)
        visit(stages.first + k, p.accesses[own.accesses.first + slot], slot >= own.read_count);
    }
  }

  bool add_part(joiner join, id s, bool is_fused) {
    const int first_piece = head().piece_count, first_touch = hazards_.size();
    const index_t workspace = join(run_, run_.whole_stage(s), this);
    if (workspace == none || workspace > larger<index_t>(run_.bytes - run_.workspace_offset, 0) || full_)
      return false;
    if (head().piece_count == first_piece) return true;
    const auto touch = [&](const address_range& memory, bool writes) {
      full_ = full_ || !hazards_.has_room_for(1);
      if (!full_) hazards_.add(memory, writes, first_touch);
    };
    for_each_access(s, is_fused,
                    [&](id, const access& used, bool writes) { touch(memory_of(run_, used), writes); });
    const auto scratch = reinterpret_cast<std::uintptr_t>(run_.workspace());
    touch({scratch, scratch + static_cast<std::uintptr_t>(workspace)}, true);
    const int level = hazards_.settle(first_touch, head().piece_count - first_piece);
    for (int k = first_piece; k < head().piece_count; ++k) head().pieces[k].level = level + k - first_piece;
    for_each_access(s, is_fused, [&](id reader, const access& used, bool writes) {
      if (!writes) look_ahead(reader, used, level, first_touch);
    });
    return !full_;
  }

  /// Operands such as weights, which are probably read whole and are in no cache yet.
  void look_ahead(id reader, const access& read, int level, int earlier_touches) {
    constexpr index_t least_bytes = 16 << 10;
    const plan& p = run_.program();
    if (read.buffer == none || read.looked_up != 0 || (level == 0 && repeat_ == none)) return;
    const id root = p.root_of(read.buffer);
    if (p.buffers[root].kind != buffer_kind::input && !p.is_kept(root)) return;
    const address_range memory = memory_of(run_, read);
    const auto bytes = static_cast<index_t>(memory.end - memory.begin);
    const index_t used =
        smaller(element_count(run_.bound.stages[reader].extents, p.rank_of(p.stages[reader])),
                element_count(run_.bound.buffers[read.buffer].place.shape, run_.bound.rank_of(read.buffer)));
    if (bytes < least_bytes || bytes > run_.limits.cache_bytes / 4 || bytes / size_of(read.type) > 2 * used ||
        hazards_.first_level(memory, true, earlier_touches) != 0 ||
        head().lookahead_count == itinerary_head::most_lookaheads)
      return;
    auto* const first = reinterpret_cast<std::byte*>(memory.begin);
    if (head().lookahead_count != 0 && head().lookaheads[head().lookahead_count - 1].from.at(0) == first)
      return;
    head().lookaheads[head().lookahead_count++] = {
        {{first, first}, 0},
        static_cast<unsigned>(divide_up(bytes, prefetched_line_bytes)),
        static_cast<short>(level - 1),
        false};
  }

  const execution& run_;
  id repeat_;
  itinerary<most_subprogram_bytes> made_;
  piece_needs needs_[itinerary_head::most_pieces];
  int addresses_[most_addresses];  ///< the offset of each among the arguments
  int address_count_ = 0;
  hazards hazards_;
  bool full_ = false;
};

}  // namespace einloom::detail::gpu
