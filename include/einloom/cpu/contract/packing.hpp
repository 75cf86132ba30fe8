// Brings a block of one factor into the layout that the kernels read fastest, with its element-wise work
// done. Packed blocks are kept, as the next tiles may need them again.
#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include <einloom/cpu/contract/arrange.hpp>
#include <einloom/cpu/contract/offsets.hpp>

namespace einloom::detail::contracting {

/// The packed blocks of one factor. When it is full it starts again.
class block_store {
 public:
  /// Unless it `keeps` them, it holds only the last.
  void start(std::byte* memory, index_t bytes, bool keeps) {
    memory_ = memory;
    bytes_ = bytes;
    room_ = keeps ? most : 1;
    clear();
  }

  void clear() { used_ = count_ = 0; }

  /// A block is known by the box that it is counted in, on the axes that the factor uses, and by its place
  /// there.
  struct key {
    box region;
    stretch block[group_count];
    index_t vectors;
  };

  /// Returns whether `place` already holds the block.
  bool find(const key& wanted, index_t bytes, std::byte*& place) {
    for (index_t k = count_; k-- > 0;) {
      place = entries_[k].place;
      if (std::memcmp(&entries_[k].name, &wanted, sizeof wanted) == 0) return true;
    }
    if (bytes > bytes_) __builtin_trap();  // The planner has left no room.
    if (count_ == room_ || used_ + bytes > bytes_) clear();
    place = memory_ + used_;
    entries_[count_++] = {wanted, place};
    used_ += round_up(bytes, cache_line);
    return false;
  }

 private:
  static constexpr index_t most = 48;
  struct entry {
    key name;
    std::byte* place;
  } entries_[most];
  std::byte* memory_;
  index_t bytes_, room_, used_, count_;
};

/// One side of the product.
class factor {
 public:
  operand* reads;

  /// `take(bytes)` gives memory that lasts.
  template <class Take>
  void start(const job& j, const strategy& how, const product_kernels& kernels, int side, Take take,
             std::byte* passing) {
    const auto take_offsets = [&](index_t count) { return reinterpret_cast<index_t*>(take(count * 8)); };
    how_ = &how;
    element_ = kernels.element;
    kernel_ = kernels.factors + how.factors[side];
    uniforms_ = j.work.uniforms;
    side_ = side;
    lines_ = side == left ? rows : columns;
    inner_ = how.lane_group == group_absent_from(side) ? terms : how.lane_group;
    reads = reinterpret_cast<operand*>(take(kernel_->read_count * index_t{sizeof(operand)}));
    used_ = 0;
    from_scratch_ = false;
    for (int k = 0; k < kernel_->read_count; ++k) {
      const plan& p = *j.bound->program;
      used_ |= (new (reads + k) operand(j, how, kernel_->reads[k], side, take_offsets))->walk.used;
      from_scratch_ = from_scratch_ || p.is_scratch(p.accesses[j.own->accesses.first + kernel_->reads[k]]);
      raw_[k] = std::exchange(passing, passing + raw_bytes(how, *kernel_));
      lane_from_[k] = take_offsets(how.lane_room());
    }
    for (int g = 0; g < group_count; ++g) layout_[g] = {take_offsets(how.room(g))};
    lane_to_ = take_offsets(how.lane_room());
    vector_places_ = take_offsets(how.lane_room());
    store_.start(how.outlives[side] ? take(how.store_bytes[side]) : passing, how.store_bytes[side],
                 how.keeps[side]);
  }

  /// What `start` takes, with every part rounded up to a cache line.
  static index_t bytes_for(const strategy& how, const factor_kernel& kernel, int side) {
    index_t offsets = how.lane_room() + 8;
    for (int g = 0; g < group_count; ++g) offsets += how.room(g) + 8;
    return (kernel.read_count + 2) * (offsets * 8 + index_t{sizeof(operand)}) +
           (how.outlives[side] ? how.store_bytes[side] : 0) + cache_line;
  }

  static index_t passing_bytes_for(const strategy& how, const factor_kernel& kernel, int side) {
    return kernel.read_count * raw_bytes(how, kernel) + (how.outlives[side] ? 0 : how.store_bytes[side]);
  }

  /// As `operand::aim`. What was packed from scratch, or for other items, is dropped.
  unsigned aim(const job& j, const box& region, axis_set moved, axis_set resized) {
    unsigned stale = 0;
    for (int k = 0; k < kernel_->read_count; ++k) stale |= reads[k].aim(j, region, moved, resized);
    axis_set batch = 0;
    for (int k = 0; k < j.bound->program->rank_of(*j.own); ++k) {
      key_.region[k] = has(used_, k) ? region[k] : interval{0, region[k].size()};
      batch |= j.bound->stages[j.own - j.bound->program->stages.begin()].largest[k] == 1 ? only(k) : 0;
    }
    const axis_group& others = how_->groups[group_absent_from(side_)];
    for (int k = 0; k < others.count; ++k) key_.region[others.axes[k]].high = 0;
    for (int k = 0; k < others.count; ++k) {
      if (has(used_, others.axes[k])) store_.clear();
    }
    if (from_scratch_ || (moved & batch & used_) != 0) store_.clear();
    return stale;
  }

  void forget_blocks() { store_.clear(); }

  bool has_lanes() const { return inner_ == how_->lane_group; }

  /// Whether, in the last view, the `count` terms are evenly spaced.
  bool has_even_terms(index_t count) const {
    return terms_->linear || count < 3 || is_evenly_spaced(terms_->at, count, terms_->at[1] - terms_->at[0]);
  }

  /// If, in the last view, the `count` terms are contiguous in runs of one length: that length. Otherwise 0.
  index_t run_of_terms(index_t count) const {
    if (terms_->linear) return terms_->step == 1 ? count : 0;
    index_t run = 1;
    while (run < count && terms_->at[run] == terms_->at[run - 1] + 1) ++run;
    for (index_t first = run; first < count; first += run) {
      if (first + run > count || !is_evenly_spaced(terms_->at + first, run, 1)) return 0;
    }
    return run;
  }

  /// Where the kernels find a block.
  EINLOOM_NOINLINE tabled view(const stretch* block, const vector_list& vectors) {
    tabled found{};
    if (has_lanes() ? vectors.in_place[side_] : how_->in_place[side_]) {
      found.data = reads->list(block);
      terms_ = reads->tables + terms;
      for (int g : {items, lines_, terms})
        found.along[g] =
            g == how_->lane_group ? vectors.offsets[side_] : reads->tables[g].entries(block[g].count);
      return found;
    }
    const index_t elements = lay_out(block, vectors);
    terms_ = layout_ + terms;
    for (int g : {items, lines_, terms}) {
      found.along[g] = g == how_->lane_group ? vector_places_ : layout_[g].entries(counts_[g]);
      key_.block[g] = block[g];
    }
    key_.vectors =
        has_lanes() ? 8 * vectors.count + 4 * vectors.in_place[result] + vectors.in_place[1 - side_] : 0;
    if (!store_.find(key_, (elements + 64) * element_->size, found.data)) pack(block, vectors, found.data);
    return found;
  }

 private:
  /// For a slab of one read, of any type, before the factor's work is done on it.
  static index_t raw_bytes(const strategy& how, const factor_kernel& kernel) {
    return kernel.work == nullptr ? 0 : round_up((how.slab + 64) * 16, cache_line);
  }

  /// A packed block is dense. Along the terms it is [item][line][term]. Along another group it is in panels:
  /// [item][panel][term][column], or [panel][line][term][item]. Returns its size in elements.
  index_t lay_out(const stretch* block, const vector_list& vectors) {
    const index_t lanes = element_->lanes;
    for (int g : {items, lines_, terms}) counts_[g] = block[g].count;
    if (has_lanes()) counts_[inner_] = vectors.count * lanes;
    width_ = inner_ == terms   ? counts_[terms]
             : inner_ == items ? lanes
                               : smaller(element_->panel(), counts_[inner_]);
    counts_[inner_] = round_up(counts_[inner_], width_);
    const index_t line = inner_ == terms ? width_ : width_ * counts_[terms];
    unit_ = inner_ == items ? line * counts_[lines_] : line;
    const index_t elements = counts_[items] * counts_[lines_] * counts_[terms];
    layout_[terms].make_linear(inner_ == terms ? 1 : width_);
    layout_[lines_].make_linear(line);
    layout_[items].make_linear(counts_[lines_] * counts_[terms]);
    for (index_t k = 0, panel = 0, at = 0; has_lanes() && k < vectors.count; ++k) {
      vector_places_[k] = panel + at;
      at = at + lanes == width_ ? 0 : at + lanes;
      panel += at == 0 ? unit_ : 0;
    }
    return elements;
  }

  /// Lanes that are padding repeat a real element.
  void list_lanes(const vector_list& vectors) {
    const index_t lanes = element_->lanes, count = counts_[inner_];
    for (index_t k = 0, panel = 0; k < count; k += width_, panel += unit_) {
      for (index_t at = 0; at < width_; ++at) lane_to_[k + at] = panel + at;
    }
    for (int r = 0; r < kernel_->read_count; ++r) {
      const offset_table table = reads[r].tables[inner_];
      index_t* to = lane_from_[r];
      for (index_t k = 0; k * lanes < count; ++k) {
        const index_t first = vectors.starts[smaller(k, vectors.count - 1)];
        for (index_t lane = 0; lane < lanes; ++lane) *to++ = table[smaller(first + lane, vectors.length - 1)];
      }
    }
  }

  /// Copies a part of a read to where a block of that size would have it.
  void gather(int r, const std::byte* from, const stretch* part, std::byte* to) {
    table_copy c{to, from, {}, {}, {}};
    table_copy::way* way = &c.outer;
    for (int g : {items, lines_, terms}) {
      const bool lanes = g == how_->lane_group;
      *way = {lanes ? lane_to_ : layout_[g].entries(counts_[g]),
              (lanes ? lane_from_[r] : reads[r].tables[g].entries(counts_[g])) + part[g].first,
              part[g].count};
      way = way == &c.outer ? &c.middle : &c.inner;
    }
    copy_arranger(c).run(kernel_->copy[r]);
  }

  EINLOOM_NOINLINE void pack(const stretch* block, const vector_list& vectors, std::byte* to) {
    std::byte* from[most_factor_reads];
    for (int r = 0; r < kernel_->read_count; ++r) from[r] = reads[r].list(block);
    if (has_lanes()) list_lanes(vectors);
    stretch part[group_count];
    for (int g : {items, lines_, terms}) part[g] = {0, counts_[g]};
    if (kernel_->work == nullptr) return gather(0, from[0], part, to);

    // A slab is some whole items, or some of one item's lines or panels.
    const int cut = inner_ == terms ? lines_ : inner_;
    const index_t cut_step = how_->slab / unit_ * (inner_ == terms ? 1 : width_),
                  item_step = cut == items ? counts_[items] : larger<index_t>(cut_step / counts_[cut], 1);
    const bool whole_rows = inner_ == terms && width_ == block[terms].count && width_ >= kernel_->lanes;
    for (index_t item = 0; item < counts_[items]; item += item_step) {
      part[items] = {item, smaller(item_step, counts_[items] - item)};
      for (index_t first = 0; first < counts_[cut]; first += cut_step) {
        part[cut] = {first, smaller(cut_step, counts_[cut] - first)};
        to += work_on(from, part, whole_rows && part[items].count == 1, to) * element_->size;
      }
    }
  }

  /// With `by_rows`, the work takes each line apart, and reads those that are contiguous where they lie.
  /// Returns the number of elements.
  index_t work_on(std::byte* const* from, const stretch* part, bool by_rows, std::byte* to) {
    const index_t elements = part[items].count * part[lines_].count * part[terms].count;
    const index_t length = by_rows ? width_ : elements;
    lane_operand operands[most_factor_reads + 1];
    for (int r = 0; r < kernel_->read_count; ++r) {
      const offset_table* const tables = reads[r].tables;
      const index_t size = reads[r].size;
      if (by_rows && tables[terms].linear && tables[terms].step == 1 && tables[lines_].linear) {
        operands[r] = {
            from[r] + (tables[items][part[items].first] + tables[lines_][part[lines_].first]) * size,
            tables[lines_].step * size, -1};
        continue;
      }
      gather(r, from[r], part, raw_[r]);
      for (index_t k = elements; k < kernel_->lanes; ++k)
        std::memcpy(raw_[r] + k * size, raw_[r], static_cast<std::size_t>(size));
      operands[r] = {raw_[r], length * size, -1};
    }
    operands[kernel_->read_count] = {to, length * element_->size, -1};
    block work{elements / length,
               larger<index_t>(length, kernel_->lanes),
               operands,
               uniforms_,
               nullptr,
               0,
               0,
               false,
               {}};
    kernel_->work(work);
    return elements;
  }

  const strategy* how_;
  const element_kernels* element_;
  const factor_kernel* kernel_;
  const any_scalar* uniforms_;
  int side_, lines_, inner_;
  axis_set used_;
  bool from_scratch_;
  std::byte* raw_[most_factor_reads];
  index_t *lane_from_[most_factor_reads], *lane_to_, *vector_places_;
  offset_table layout_[group_count];
  const offset_table* terms_;
  index_t counts_[group_count], width_, unit_;  ///< of the packed block; a unit is a line or a panel
  block_store::key key_{};
  block_store store_;
};

}  // namespace einloom::detail::contracting
