// Random pipelines of stencils, with arguments that pass their checks. As in random_graph.hpp, every value is
// a whole number that its type holds exactly, or that wraps.
#pragma once

#include "support/random_graph.hpp"

namespace einloom::detail::testing {

class stencil_generator {
 public:
  /// One extent may reach `longest`, and no value has many more than `most` elements.
  stencil_generator(random_source& random, index_t longest, index_t most)
      : random_(random), most_(most), rank_(random.pick({1, 2, 2, 2, 3, 3})) {
    type_ = random.pick(
        {dtype::f32, dtype::f32, dtype::f32, dtype::f64, dtype::i32, dtype::u8, dtype::i16, dtype::c128});
    const dims order = random.permutation(rank_);
    const bool wide = !random.one_in(3);
    index_t room = most;
    for (int k = 0; k < rank_; ++k) {
      const index_t limit = smaller(longest, k + 1 < rank_ ? larger<index_t>(room / 8, 3) : room);
      index_t& extent = shape_[wide ? rank_ - 1 - k : order[k]];
      extent = random.one_in(10) ? random.below(4) : random.between(limit / 8 + 1, limit);
      room /= larger<index_t>(extent, 1);
    }
  }

  /// The inputs are matrices of this type and shape.
  stencil_generator& with_inputs(dtype type, index_t rows, index_t columns) {
    type_ = type;
    rank_ = 2;
    shape_[0] = rows;
    shape_[1] = columns;
    return *this;
  }

  random_case generate() {
    const id first = input();
    checked_vector<id> alike{first};  // the values that have the latest shape
    for (int stages = random_.between(1, 4); stages > 0; --stages) {
      const bool keeps_shape = random_.one_in(2);
      id x = stage(alike.back(), keeps_shape);
      if (!keeps_shape) alike.clear();
      if (random_.one_in(6)) alike.push_back(input());
      if (!alike.empty() && random_.one_in(3))
        x = b_.map(op::subtract, x, alike[random_.below(alike.count())]);
      alike.push_back(x);
      if (stages > 1 && random_.one_in(10)) b_.results.push(x);
    }
    const bool folds = random_.one_in(4);
    if (!folds || random_.one_in(3)) b_.results.push(alike.back());
    if (folds) b_.results.push(fold(alike.back()));
    return {b_.finish(), given_};
  }

 private:
  /// How a stage's extent along an axis follows from its operand's.
  enum class sampling { same, valid, down, up };

  id input() {
    const index_t unknown[] = {-1, -1, -1};
    box region{};
    for (int k = 0; k < rank_; ++k) region[k] = {0, shape_[k] - 1};
    dense_values data(type_, rank_, region);
    for (any_scalar& x : data.items)
      x = convert_dynamic({.whole = random_.between(0, 12)}, dtype::i64, type_);
    given_.inputs.push_back(data);
    return b_.input(type_, rank_, random_.one_in(8) ? shape_ : unknown);
  }

  id constant(index_t n) { return b_.constant(type_, convert_dynamic({.whole = n}, dtype::i64, type_)); }

  id combine(op operation, id x, id y) {
    typed_node operands[] = {{x, {type_, false}}, {y, {type_, false}}};
    return elementwise_node(b_, operation, "map", type_, operands);
  }

  /// Only a constant can extend an empty axis.
  boundaries random_boundaries() {
    const bool alike = !random_.one_in(3);
    boundaries outside;
    for (int k = 0; k < rank_; ++k) {
      const auto rule = random_.one_in(4) ? boundary::edge : static_cast<boundary>(random_.below(5));
      outside.rules[k] = shape_[k] == 0 ? boundary::constant : alike && k > 0 ? outside.rules[0] : rule;
      outside.fills[k] = alike && k > 0 ? outside.fills[0] : constant(random_.pick({0, 0, 3}));
    }
    return outside;
  }

  /// The sum, with any signs, of up to 9 reads of `x`: a box, or taps along one axis, or scattered ones.
  id stage(id x, bool keeps_shape) {
    const boundaries outside = random_boundaries();
    const bool is_box = rank_ > 1 && random_.one_in(4);
    const int along = !is_box && random_.one_in(3) ? random_.below(rank_) : none;
    const index_t reach = is_box ? 1 : random_.pick({1, 1, 1, 1, 2, 2, 3, 5, 20, 70});
    dims sizes = b_.shape_of(x), places, centre;
    for (int k = 0; k < rank_; ++k) {
      const sampling how =
          keeps_shape || (along != none && k != along) ? sampling::same : random_sampling(k, reach);
      const ix i = b_.axis(k), two = b_.number(2);
      centre.push(how == sampling::valid  ? b_.add(i, b_.number(reach))
                  : how == sampling::down ? b_.multiply(i, two)
                  : how == sampling::up   ? b_.divide(i, two)
                                          : i);
      if (how == sampling::valid) sizes[k] = b_.subtract(sizes[k], b_.number(2 * reach));
      if (how == sampling::down) sizes[k] = b_.divide(sizes[k], two);
      if (how == sampling::up) sizes[k] = b_.multiply(sizes[k], two);
      shape_[k] = given_.uniform_values(b_)[sizes[k]];
      places.push(open_axis(b_, keys_ + k, sizes[k]));
    }
    id total = none;
    for (int taps = is_box ? 9 : random_.between(2, 5), tap = 0; tap < taps; ++tap) {
      dims index = centre;
      for (int k = 0; k < rank_; ++k) {
        const index_t offset = is_box                        ? (k == rank_ - 1   ? tap % 3 - 1
                                                                : k == rank_ - 2 ? tap / 3 - 1
                                                                                 : 0)
                               : along == none || along == k ? random_.between(-reach, reach)
                                                             : 0;
        index[k] = b_.add(index[k], b_.number(offset));
      }
      const id term = !is_box && tap == 0 && random_.one_in(6)
                          ? window(x, index, outside)
                          : read_extended_element(b_, x, {index}, outside);
      total = tap == 0 ? term : combine(random_.one_in(3) ? op::subtract : op::add, total, term);
    }
    return close_compute(b_, places, sizes, total);
  }

  sampling random_sampling(int axis, index_t reach) {
    const auto how = random_.pick({sampling::valid, sampling::valid, sampling::down, sampling::up});
    index_t count = 1;
    for (int k = 0; k < rank_; ++k) count *= larger<index_t>(shape_[k], 1);
    const bool fits =
        how == sampling::valid ? shape_[axis] >= 2 * reach : how == sampling::down || count <= most_;
    return fits ? how : sampling::same;
  }

  /// A sum whose length is known only at run time, and so stays a fold.
  id window(id x, dims index, const boundaries& outside) {
    given_.params.push_back({.whole = random_.between(1, 4)});
    const int place = open_axis(b_, keys_ + rank_, b_.param(b_.nodes[b_.scalar_param(dtype::i64)].slot));
    const int along = random_.below(rank_);
    index[along] = b_.add(index[along], b_.axis(place));
    return close_reduction(b_, reducer::sum, place, read_extended_element(b_, x, {index}, outside));
  }

  /// A reduction, which one more stencil may follow.
  id fold(id x) {
    const axis_set axes = random_.one_in(2) ? only(rank_ - 1) : random_.between<axis_set>(1, all_axes(rank_));
    const bool ordered = type_ != dtype::c128 && std::count(shape_, shape_ + rank_, 0) == 0;
    x = ordered && random_.one_in(3)
            ? b_.reduce(reducer::max, x, axes, false)
            : b_.reduce(reducer::sum, type_ == dtype::f32 ? b_.cast(x, dtype::f64) : x, axes, false);
    type_ = b_.nodes[x].type;
    rank_ = b_.rank_of(x);
    for (int k = 0; k < rank_; ++k) shape_[k] = given_.uniform_values(b_)[b_.shape_of(x)[k]];
    return rank_ != 0 && random_.one_in(2) ? stage(x, true) : x;
  }

  random_source& random_;
  index_t most_, shape_[max_rank]{};
  int rank_;
  dtype type_;
  builder b_;
  dense_arguments given_;
  char keys_[max_rank]{};
};

inline random_case random_stencils(random_source& random, index_t longest, index_t most) {
  return stencil_generator(random, longest, most).generate();
}

}  // namespace einloom::detail::testing
