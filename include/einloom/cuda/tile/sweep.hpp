// A block's sweep over the box of one stage: patches in the interior, and then single points around it.
#pragma once

#include <einloom/cuda/tile/access.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::tiled {

template <int Loops>
struct swept_axis {
  tile_form<Loops> shift;
  narrow low, high, last;
  narrow origin;  ///< of the first patch
  narrow interior_low, interior_high;
  divisor<narrow> count;  ///< of the threads that a row of patches takes
};

template <int Loops, int Width>
struct swept_box {
  swept_axis<Loops> axes[std::size_t{Width}];
  narrow patches, terms;
  bool exact;

  EINLOOM_NOINLINE void describe(const tile_geometry& shape, id s) {
    constexpr index_t phase = 8;  // the threads whose 16-byte accesses are served together
    const stage& own = shape.stage_at(s);
    const stage_geometry& found = shape.stages[s];
    const patch_shape& patch = shape.outline.patches[s];
    exact = patch.exact || stores_whole(shape.p, own);
    for (id k = 0; k < shape.p.buffers.size(); ++k) exact = exact || shape.run.bound.buffers[k].in_place;
    patches = found.patched ? 1 : 0;
    terms = 1;
    for (int k = 0; k < shape.p.rank_of(own); ++k) {
      const patch_side side = patch.side(k);
      index_t count = found.covered[k].size() / side.span() * side.bunch;
      if (k == patch.columns.axis && side.bunch == 1 && 4 * round_up(count, phase) <= 5 * count)
        count = round_up(count, phase);
      axes[k] = {{},
                 static_cast<narrow>(found.needed[k].low),
                 static_cast<narrow>(found.needed[k].high),
                 static_cast<narrow>(shape.extents_of(s)[k] - 1),
                 static_cast<narrow>(found.covered[k].low),
                 static_cast<narrow>(found.interior[k].low),
                 static_cast<narrow>(found.interior[k].high),
                 count};
      axes[k].shift.add(found.needed[k], 1);
      if (has(own.reduced, k)) terms *= axes[k].last + 1;
      if (!has(own.reduced, k)) patches = static_cast<narrow>(patches * count);
    }
  }
};

template <class Stage, int Loops>
struct sweep_arguments {
  stage_arguments<typename Stage::flat, narrow> operands;
  swept_box<Loops, Stage::flat::width> swept;
};

/// Reads of one element, such as a filter's weights, are made once for all the patches of a thread.
template <int N>
struct patch_form : lane_form<N> {
  static constexpr bool hoists = true;
};

template <class Stage, int Loops, class View>
class sweep {
 public:
  EINLOOM_DEVICE sweep(const sweep_arguments<Stage, Loops>& given, const View& view)
      : operands_(given.operands), swept_(given.swept), view_(view) {}

  EINLOOM_DEVICE void run() {
    bool any = true, patched = has_patches && swept_.patches != 0, ragged = false;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < flat::rank; ++k) {
      if (!is_kept(k)) continue;
      const swept_axis<Loops>& along = swept_.axes[k];
      const narrow shift = along.shift.at(view_.tile);
      low_[k] = larger(shift + along.low, 0);
      end_[k] = smaller(shift + along.high, along.last) + 1;
      origin_[k] = shift + along.origin;
      const narrow span = k == columns::axis ? int{columns::span} : k == rows::axis ? int{rows::span} : 1;
      const narrow from = larger(along.interior_low, swept_.exact ? low_[k] : origin_[k]) - origin_[k];
      const narrow to =
          smaller(along.interior_high + 1, swept_.exact ? end_[k] : end_[k] + span - 1) - origin_[k];
      patched_low_[k] = origin_[k] + (from + span - 1) / span * span;
      patched_end_[k] = origin_[k] + larger(to, 0) / span * span;
      any = any && low_[k] < end_[k];
      patched = patched && larger(patched_low_[k], low_[k]) < smaller(patched_end_[k], end_[k]);
      ragged = ragged || patched_low_[k] > low_[k] || patched_end_[k] < end_[k];
    }
    if (!any) return;
    if constexpr (has_patches) {
      if (patched) run_patches();
    }
    if (!patched || ragged) run_points(patched);
  }

 private:
  using flat = typename Stage::flat;
  using rows = typename Stage::rows;
  using columns = typename Stage::columns;
  static constexpr bool has_patches = Stage::strands * columns::run > 1;
  static constexpr std::size_t width = flat::width;

  static EINLOOM_DEVICE bool is_kept(int axis) { return (flat::reduced >> axis & 1) == 0; }

  template <class Side>
  static EINLOOM_DEVICE narrow start_of(narrow number) {
    return number / Side::bunch * Side::span + number % Side::bunch * Side::run;
  }

  /// Runs the stage's code at `point` for each of `Count` strands, over all the terms if it folds.
  template <int Count, class Machine, class File, class Aim>
  EINLOOM_DEVICE void compute(Machine& self, File& started, narrow* point, Aim aim) const {
    if constexpr (!Stage::folds) {
      EINLOOM_DEVICE_UNROLL
      for (int strand = 0; strand < Count; ++strand) {
        aim(strand, true);
        started.run(self);
      }
    } else {
      File files[std::size_t{Count}];
      started.each_fold([](auto, auto reduction, auto& state) { state = reduction.open({}, {}); });
      EINLOOM_DEVICE_UNROLL
      for (int strand = 0; strand < Count; ++strand) files[strand] = started;
      for (self.local.term = 0; self.local.term < swept_.terms; ++self.local.term) {
        EINLOOM_DEVICE_UNROLL
        for (int strand = 0; strand < Count; ++strand) {
          aim(strand, true);
          files[strand].run(self);
        }
        bool carries = true;
        EINLOOM_DEVICE_UNROLL
        for (int k = flat::rank - 1; k >= 0; --k) {
          if (is_kept(k)) continue;
          point[k] += carries ? 1 : 0;
          carries = point[k] > swept_.axes[k].last;
          if (carries) point[k] = 0;
        }
      }
      EINLOOM_DEVICE_UNROLL
      for (int strand = 0; strand < Count; ++strand) {
        aim(strand, false);
        files[strand].each_fold([&](auto code, auto reduction, const auto& state) {
          self.template write<decltype(code)>(reduction.finish(state));
        });
      }
    }
  }

  EINLOOM_DEVICE void run_patches() const {
    constexpr int lanes = columns::run;
    machine<flat, narrow, lanes, patch_access<Stage, View>> self{
        operands_, {{}, 1, larger(int{columns::axis}, 0), lanes}, {{view_, 0}, 0, {}}};
    registers<typename flat::code, patch_form<lanes>> file{};
    file.start(self);
    for (auto number = static_cast<narrow>(threadIdx.x); number < swept_.patches;
         number += static_cast<narrow>(blockDim.x)) {
      narrow point[width]{}, rest = number;
      bool inside = true;
      EINLOOM_DEVICE_UNROLL
      for (int k = flat::rank - 1; k >= 0; --k) {
        if (!is_kept(k)) continue;
        const narrow next = k == 0 ? 0 : swept_.axes[k].count.quotient(rest);
        rest -= next * swept_.axes[k].count.value;
        point[k] = origin_[k] + (k == columns::axis ? start_of<columns>(rest)
                                 : k == rows::axis  ? start_of<rows>(rest)
                                                    : rest);
        inside = inside && point[k] >= patched_low_[k] && point[k] < patched_end_[k];
        rest = next;
      }
      if (!inside) continue;
      compute<Stage::strands>(self, file, point, [&](int strand, bool reads) {
        const int row = strand / columns::groups, column = strand % columns::groups * lanes * columns::bunch;
        EINLOOM_DEVICE_UNROLL
        for (int k = 0; k < flat::rank; ++k) {
          self.at.point[k] =
              point[k] + (k == columns::axis ? column
                          : k == rows::axis  ? row / rows::run * rows::run * rows::bunch + row % rows::run
                                             : 0);
        }
        self.local.strand = strand;
        if (reads) self.local.pieces.load_for(strand, view_, point);
      });
    }
  }

  /// What the patches leave is one slab for each axis: outside them along it, and inside along earlier ones.
  EINLOOM_DEVICE void run_points(bool patched) const {
    machine<flat, narrow, 1, point_access<Stage, View>> self{operands_, {{}, 1, 0, 1}, {view_, 0}};
    typename decltype(self)::file file{};
    file.start(self);
    unsigned number = threadIdx.x;
    EINLOOM_DEVICE_LOOP
    for (int slab = patched ? 0 : -1; slab < (patched ? int{flat::rank} : 0); ++slab) {
      if (patched && !is_kept(slab)) continue;
      narrow firsts[width]{}, holes[width]{}, skips[width]{};
      unsigned sizes[width]{}, total = 1;
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < flat::rank; ++k) {
        if (!is_kept(k)) continue;
        holes[k] = larger(patched_low_[k], low_[k]);
        const narrow inside = smaller(patched_end_[k], end_[k]) - holes[k];
        firsts[k] = k < slab ? holes[k] : low_[k];
        skips[k] = k == slab ? inside : 0;
        sizes[k] = static_cast<unsigned>(k < slab ? inside : end_[k] - low_[k] - skips[k]);
        total *= sizes[k];
      }
      for (; number < total; number += blockDim.x) {
        unsigned rest = number;
        EINLOOM_DEVICE_UNROLL
        for (int k = flat::rank - 1; k >= 0; --k) {
          self.at.point[k] = 0;
          if (!is_kept(k)) continue;
          const unsigned next = k == 0 ? 0 : rest / sizes[k];
          const narrow along = firsts[k] + static_cast<narrow>(rest - next * sizes[k]);
          self.at.point[k] = along + (along >= holes[k] ? skips[k] : 0);
          rest = next;
        }
        compute<1>(self, file, self.at.point, [](int, bool) {});
      }
      number -= total;
    }
  }

  const stage_arguments<flat, narrow>& operands_;
  const swept_box<Loops, flat::width>& swept_;
  const View& view_;
  narrow low_[width]{}, end_[width]{}, origin_[width]{}, patched_low_[width]{}, patched_end_[width]{};
};

}  // namespace einloom::detail::gpu::tiled

#endif
