// What becomes of a product's sums: the map that follows it runs on them, or they are stored as they are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/cuda/contract/arguments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class Ending>
struct ending_traits {
  using arguments = stage_arguments<Ending, narrow>;
  static constexpr int width = Ending::width, lanes = Ending::lanes;
};
template <>
struct ending_traits<void> {
  struct arguments {};
  static constexpr int width = 1, lanes = 4;
};

/// What a kept axis becomes: one of the ending's if it `fuses`, and otherwise its place among the kept.
inline int axis_in_ending(const product_survey& survey, int axis, bool fuses) {
  const axis_set reduced = survey.run.program().stages[survey.facts.stage].reduced;
  return fuses ? survey.facts.ending_axes[axis] : axis - __builtin_popcount(reduced & all_axes(axis));
}

inline digits in_ending(const product_survey& survey, digits group, bool fuses) {
  for (int k = 0; k < group.count; ++k) group.at[k].axis = axis_in_ending(survey, group.at[k].axis, fuses);
  return group;
}

/// Its points are in the ending's axes if it is `fused`, and otherwise in those of `steps`.
template <class Product>
struct ending_arguments {
  using traits = ending_traits<typename Product::ending>;
  static constexpr int width =
      larger(larger(traits::width, Product::stage::rank - __builtin_popcount(Product::stage::reduced)), 3);

  typename traits::arguments stage;
  numbering<width> items, sides[2];
  int axis = 0;         ///< of the columns' first digit
  divisor<narrow> run;  ///< and its extent
  narrow gap = 1;       ///< between lanes
  bool fused = false;
  register_type<typename Product::sum>* data = nullptr;
  narrow steps[std::size_t{width}]{}, part_step = 0;
  std::uint32_t* states = nullptr;  ///< of an ending that folds

  /// To the contraction's own buffer, or if it `fuses` to its ending.
  ending_arguments(const product_survey& survey, bool fuses) : fused(fuses) {
    const execution& all = survey.run;
    const stage_task task = fuses ? all.whole_stage(survey.facts.ending) : survey.task;
    const id write = all.program().stages[task.stage].accesses.end() - 1;
    const affine_form& form = all.bound.accesses[write].form;
    if (!fuses) {
      data = reinterpret_cast<decltype(data)>(all.address_of(all.program().accesses[write].buffer)) +
             form.offset;
      for (int k = 0; k < Product::stage::rank; ++k) {
        if (!has(Product::stage::reduced, k))
          steps[axis_in_ending(survey, k, false)] = static_cast<narrow>(form.steps[k]);
      }
    } else if constexpr (!std::is_void_v<typename Product::ending>) {
      stage = {all, task};
      states = reinterpret_cast<std::uint32_t*>(all.memory == nullptr ? nullptr : all.workspace());
    }
    const auto arranged = [&](const digits& group) {
      return in_ending(survey, group, fuses).merged([&](const digit& outer, const digit& inner) {
        return outer.scale == 1 && inner.scale == 1 &&
               (fuses ? can_merge(all, task, outer.axis, inner.axis, inner.extent)
                      : steps[outer.axis] == steps[inner.axis] * inner.extent);
      });
    };
    number(arranged(survey.items), arranged(survey.sides[row_side]), arranged(survey.sides[column_side]));
  }

  /// To a dense array of (parts, items, rows, columns).
  ending_arguments(const product_survey& survey, std::byte* partial_sums)
      : data(reinterpret_cast<decltype(data)>(partial_sums)) {
    digits groups[3];
    const index_t counts[] = {survey.items.points, survey.sides[row_side].points,
                              survey.sides[column_side].points};
    part_step = 1;
    for (int k = 3; k-- > 0;) {
      groups[k].push({k, counts[k]});
      steps[k] = part_step;
      part_step *= static_cast<narrow>(counts[k]);
    }
    number(groups[0], groups[1], groups[2]);
  }

 private:
  void number(const digits& all_items, const digits& rows, const digits& columns) {
    items = all_items;
    sides[row_side] = rows;
    sides[column_side] = columns;
    if (columns.count == 0) return;
    axis = columns.at[0].axis;
    run = columns.at[0].extent;
  }
};

/// Gives an ending the sums that it would read from scratch.
template <class T, int N>
struct held_sums {
  lanes<T, N> value;

  template <class Stage, std::size_t Slot>
  static constexpr bool holds = Stage::template access<Slot>::scratch != none;
  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE lanes<T, N> read(Machine&) const {
    return value;
  }
};

/// Takes the sums of one item, `N` neighbouring columns at a time.
template <class Product, int N>
class sum_writer {
  using arguments = ending_arguments<Product>;
  using sum = typename Product::sum;
  using ending = typename Product::ending;
  static constexpr int width = arguments::width;

 public:
  EINLOOM_DEVICE sum_writer(const arguments& given, narrow item, narrow part) : given_(given), part_(part) {
    given.items.add(item, origin_);
  }

  /// The first `count` columns from `column` are one strand, which in row 0 starts at `point`.
  struct columns {
    narrow column, count, point[std::size_t{width}];
  };

  EINLOOM_DEVICE columns aim(narrow column) const {
    const narrow run_end = (given_.run.quotient(column) + 1) * given_.run.value;
    columns at{column, smaller(smaller(column + N, run_end), given_.sides[column_side].points) - column, {}};
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < width; ++k) at.point[k] = origin_[k];
    if (at.count > 0) given_.sides[column_side].add(column, at.point);
    return at;
  }

  /// Whatever is past the last row or column is dropped.
  EINLOOM_DEVICE void put(narrow row, columns at, lanes<sum, N> sums) const {
    if (row >= given_.sides[row_side].points || at.count <= 0) return;
    const narrow end = smaller(at.column + N, given_.sides[column_side].points);
    EINLOOM_DEVICE_LOOP
    for (;;) {
      given_.sides[row_side].add(row, at.point);
      put_strand(at.point, 1, smaller(at.count, end - at.column), sums);
      if (at.column + at.count >= end) return;
      EINLOOM_DEVICE_LOOP
      for (int done = 0; done < at.count; ++done) {
        EINLOOM_DEVICE_UNROLL
        for (int l = 1; l < N; ++l) sums.at[l - 1] = sums.at[l];
      }
      at = aim(at.column + at.count);
    }
  }

  /// For a kernel whose items are strands.
  EINLOOM_DEVICE void put_first(int count, const lanes<sum, N>& sums) const {
    put_strand(origin_, given_.gap, count, sums);
  }

 private:
  EINLOOM_DEVICE void put_strand(const narrow* point, narrow gap, int count,
                                 const lanes<sum, N>& sums) const {
    if constexpr (!std::is_void_v<ending> && !Product::folds) {
      if (given_.fused) {
        machine<ending, narrow, N, held_sums<sum, N>> self{
            given_.stage, {{}, gap, given_.axis, count}, {sums}};
        EINLOOM_DEVICE_UNROLL
        for (int k = 0; k < ending::width; ++k) self.at.point[k] = point[k];
        typename decltype(self)::file file;
        file.start(self);
        return file.run(self);
      }
    }
    narrow position = part_ * given_.part_step;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < width; ++k) position = add_product(position, point[k], given_.steps[k]);
    store_strided(in_global(given_.data) + position, given_.steps[given_.axis] * gap, count, sums);
  }

  const arguments& given_;
  narrow part_, origin_[std::size_t{width}]{};
};

template <class Product>
struct product_arguments {
  factor_arguments<typename Product::stage> factors;
  ending_arguments<Product> ending;
};

template <class Product>
struct parts_arguments {
  ending_arguments<Product> ending;
  const register_type<typename Product::sum>* partial_sums;
  divisor<narrow> rows, columns;
  narrow results, parts;
};

inline constexpr int parts_threads = 128;

/// Adds the parts of a product whose terms were split, in their order.
template <class Product>
EINLOOM_DEVICE void add_parts(const parts_arguments<Product>& given, unsigned block) {
  const auto at = static_cast<narrow>(block * parts_threads + threadIdx.x);
  if (at >= given.results) return;
  auto total = load_lanes<typename Product::sum, 1>(given.partial_sums + at);
  for (narrow part = 1; part < given.parts; ++part)
    total = apply<op::add>(
        total, load_lanes<typename Product::sum, 1>(given.partial_sums + (part * given.results + at)));
  const narrow line = given.columns.quotient(at), item = given.rows.quotient(line);
  const sum_writer<Product, 1> writer(given.ending, item, 0);
  writer.put(line - item * given.rows.value, writer.aim(at - line * given.columns.value), total);
}

template <class Product>
__global__ void __launch_bounds__(parts_threads)
    parts_kernel(const __grid_constant__ parts_arguments<Product> given) {
  add_parts(given, blockIdx.x);
}

}  // namespace einloom::detail::gpu

#endif
