// Random graphs, with arguments that pass their checks. Every value is NaN or a whole number small enough
// for its type, so no order of evaluation changes a result, and tests need no tolerance.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include <einloom/graph/boundary.hpp>
#include <einloom/graph/domain.hpp>
#include <einloom/graph/interpret.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {

struct random_case {
  graph traced;
  dense_arguments given;
};

class graph_generator {
 public:
  /// One extent may reach `longest`, and no value has many more than `most` elements.
  graph_generator(random_source& random, index_t longest, index_t most) : random_(random), most_(most) {
    palette_[0] = random.between(longest / 4 + 1, longest);
    palette_[1] = random.between<index_t>(2, larger<index_t>(smaller(most / palette_[0], longest), 2));
    palette_[2] = random.one_in(12) ? 0 : random.between<index_t>(1, 5);
  }

  random_case generate() {
    const int flags = random_.below(6);
    with_nan_ = flags > 1 && random_.one_in(4);
    values_.push_back(input(random_shape(random_.pick({1, 2, 2, 2, 3, 3, 4})), random_type()));
    const int steps = random_.between(1, random_.pick({3, 8, 16}));
    for (int k = 0; k < steps; ++k) {
      if ((flags == 0 && k == 0) || (flags == 1 && random_.one_in(2))) b_.allowed = random_techniques();
      values_.push_back(step(recent()));
    }
    b_.results.push((random_.one_in(6) ? joined(values_.back()) : values_.back()).node);
    while (b_.results.size() < 5 && random_.one_in(2)) b_.results.push(recent().node);
    return {b_.finish(), given_};
  }

 private:
  using extents = checked_vector<index_t>;

  struct value {
    id node = 0;
    double bound = 0;  ///< of its magnitude
  };

  /// The product of two such values, plus a third, is exact in a float.
  static constexpr double tame_bound = 2000, input_bound = 9;
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  technique_set random_techniques() {
    const technique_set some = random_.below(2 * only(technique::relaxed_arithmetic));
    return random_.one_in(2) ? some : some | random_.below(default_techniques + 1);
  }

  dtype random_type() {
    if (random_.one_in(3)) return static_cast<dtype>(random_.below(dtype_count));
    return random_.pick({dtype::f32, dtype::f32, dtype::f64, dtype::i32});
  }

  dtype type(value x) const { return b_.nodes[x.node].type; }
  int rank(value x) const { return b_.rank_of(x.node); }

  extents shape(value x) const {
    const extents all = given_.uniform_values(b_);
    extents own;
    for (int k = 0; k < rank(x); ++k) own.push_back(all[b_.shape_of(x.node)[k]]);
    return own;
  }

  /// An extent of 0 counts as 1, since a reduction may remove it.
  static index_t size(const extents& of) {
    index_t count = 1;
    for (const index_t n : of) count *= larger<index_t>(n, 1);
    return count;
  }

  /// An extent by which `count` elements may be multiplied.
  index_t random_extent(index_t count) {
    const index_t n = random_.one_in(10) ? 1 : palette_[random_.below(3)];
    return n * count <= most_ ? n : 2 * count <= most_ ? 2 : 1;
  }

  extents random_shape(int axes) {
    extents own;
    while (own.count() < axes)
      own.insert(own.begin() + random_.below(own.count() + 1), random_extent(size(own)));
    return own;
  }

  value recent() {
    const index_t back = random_.below(random_.pick<index_t>({1, 1, 2, 4, 100}));
    return values_[values_.count() - 1 - back % values_.count()];
  }

  value input(const extents& of, dtype own) {
    index_t declared[max_rank]{};
    box region{};
    const int statics = random_.pick({1, 4, 100, 100, 100}), axes = static_cast<int>(of.size());
    for (int k = 0; k < axes; ++k) {
      declared[k] = random_.one_in(statics) ? of[k] : -1;
      region[k] = {0, of[k] - 1};
    }
    dense_values data(own, axes, region);
    for (any_scalar& x : data.items) {
      x = {.real = static_cast<double>(random_.between(is_unsigned(own) ? 0 : -6, 6))};
      if (kind_of(own) == kind::complex) x.imag = random_.between(-6, 6);
      if (kind_of(own) == kind::boolean) x.real = random_.below(2);
      if (with_nan_ && kind_of(own) == kind::real && random_.below(data.items.count() + 4) < 2) x.real = NAN;
      x = convert_dynamic(x, dtype::c128, own);
    }
    given_.inputs.push_back(data);
    return {b_.input(own, axes, declared), input_bound};
  }

  /// `n`, as a constant or as a run-time integer.
  ix number(index_t n) {
    if (periodic_ || random_.one_in(2)) return b_.number(n);
    given_.params.push_back({.whole = n});
    return b_.param(b_.nodes[b_.scalar_param(dtype::i64)].slot);
  }

  value constant(dtype own, index_t n) {
    return {b_.constant(own, convert_dynamic({.whole = n}, dtype::i64, own)),
            static_cast<double>(std::abs(n))};
  }

  value scalar(value beside) {
    const dtype own = type(beside);
    const index_t n = random_.between<index_t>(is_unsigned(own) ? 0 : -2, 4);
    if (random_.one_in(2)) return constant(own, n);
    if (rank(beside) > 0 && random_.one_in(4)) {
      const int along = random_.below(rank(beside));
      return cast({b_.iota(b_.shape_of(beside.node)[along], {}), static_cast<double>(shape(beside)[along])},
                  own);
    }
    if (random_.one_in(4)) {
      const value first = scalar(beside);
      return arithmetic(first, scalar(beside));
    }
    given_.params.push_back(convert_dynamic({.whole = n}, dtype::i64, own));
    return {b_.scalar_param(own), 4};
  }

  /// A value that broadcasts with `x`.
  value partner(value x) {
    const extents own = shape(x);
    for (int tries = random_.below(8); tries > 0; --tries) {
      const value y = values_[random_.below(values_.count())];
      const extents other = shape(y);
      extents both = own.size() > other.size() ? own : other;
      bool fits = true;
      for (index_t k = 1; k <= smaller(own.count(), other.count()); ++k) {
        const index_t m = own[own.count() - k], n = other[other.count() - k];
        fits = fits && (m == n || m == 1 || n == 1);
        both[both.count() - k] = m == 1 ? n : m;
      }
      if (fits && size(both) <= larger(most_, size(own))) return y;
    }
    if (random_.one_in(3)) return scalar(x);
    extents both = own;
    if (random_.one_in(8) && rank(x) < 4) both.insert(both.begin(), 1);
    for (index_t& n : both) n = n == 1 && random_.one_in(2) ? random_extent(size(both)) : n;
    for (index_t& n : both) n = random_.one_in(5) ? 1 : n;
    if (random_.one_in(4)) both.erase(both.begin(), both.begin() + random_.below(both.count() + 1));
    values_.push_back(input(both, random_.one_in(4) ? random_type() : type(x)));
    return values_.back();
  }

  /// Inside `compute`, operands are elements.
  value apply(op operation, value x, value y, double bound) {
    const bool unary = row_of(operation).arity == 1;
    const dtype common = operand_dtype(operation, unary ? type(x) : promote(type(x), type(y)));
    typed_node operands[] = {{x.node, {type(x), false}, b_.scope.size == 0 ? rank(x) : 0},
                             {y.node, {type(y), false}, b_.scope.size == 0 ? rank(y) : 0}};
    return bounded(elementwise_node(b_, operation, "map", common, operands), bound);
  }
  value apply(op operation, value x, double bound) { return apply(operation, x, x, bound); }

  value bounded(id n, double bound) const {
    const dtype own = b_.nodes[n].type;
    if (own == dtype::boolean || size_of(own) == 1) return {n, own == dtype::boolean ? 1.0 : 255.0};
    return {n, is_unsigned(own) ? unbounded : is_half(own) ? 1.01 * bound : bound};
  }

  value ordered(value x) { return kind_of(type(x)) == kind::complex ? apply(op::real, x, x.bound) : x; }

  value tamed(value x, double bound = tame_bound) {
    if (x.bound <= bound) return x;
    x = ordered(x);
    return {apply(op::fmod, x, constant(type(x), 11), 0).node, 10};
  }

  value cast(value x, dtype to) {
    x = tamed(x);
    return to == type(x) ? x : bounded(b_.cast(x.node, to), x.bound);
  }

  value numeric(value x) { return type(x) == dtype::boolean ? cast(x, dtype::i32) : x; }

  value arithmetic(value x, value y) {
    const op operation = random_.pick({op::add, op::add, op::subtract, op::multiply, op::multiply,
                                       op::maximum, op::minimum, op::less, op::not_equal});
    const double limit =
        operation == op::multiply && (is_half(type(x)) || is_half(type(y))) ? 200 : tame_bound;
    x = tamed(operation == op::subtract ? numeric(x) : operation > op::multiply ? ordered(x) : x, limit);
    y = tamed(operation > op::multiply ? ordered(y) : y, limit);
    return apply(operation, x, y, operation == op::multiply ? x.bound * y.bound : x.bound + y.bound);
  }

  static any_scalar triple(const any_scalar* x) { return {.real = 3 * x[0].real}; }
  static constexpr custom_row triple_row{"triple", &triple};

  value unary(value x) {
    x = tamed(numeric(x));
    switch (random_.below(7)) {
      case 0: return apply(op::negative, x, x.bound);
      case 1: return apply(op::abs, ordered(x), x.bound);
      case 2: x = tamed(ordered(x), 10); return apply(op::pow, x, constant(type(x), random_.below(4)), 1000);
      case 3: {
        const value angle = cast(ordered(x), dtype::f64);
        const value sine = apply(op::sin, angle, 1), both = apply(op::add, sine, apply(op::cos, angle, 1), 2);
        return apply(op::rint, apply(op::multiply, both, constant(dtype::f64, 5), 10), 10);
      }
      case 4: {
        if (b_.customs.empty()) b_.customs.push(&triple_row);
        x = cast(ordered(x), dtype::f32);
        return {b_.map({.type = dtype::f32, .arity = 1, .arguments = {x.node}, .operation = op::custom}, ""),
                3 * x.bound};
      }
      default: return cast(x, random_type());
    }
  }

  value choice(value x) {
    const value y = cast(partner(x), type(x));
    x = tamed(x);
    const value left = ordered(x), truth = apply(op::less, left, ordered(tamed(y)), 1);
    const value condition = random_.one_in(6) ? constant(dtype::boolean, random_.below(2)) : truth;
    return {b_.map(op::where, condition.node, x.node, b_.cast(y.node, type(x)), "where"),
            is_unsigned(type(x)) ? unbounded : larger(x.bound, y.bound)};
  }

  /// `x` in a type that reducers take, and small enough to take `count` of it exactly.
  value reducible(value x, reducer how, index_t count) {
    if (how > reducer::prod) x = ordered(x);
    if (how == reducer::deviation) return cast(tamed(x, 10), dtype::f64);
    if (type(x) == dtype::boolean || is_half(type(x))) x = cast(x, is_half(type(x)) ? dtype::f32 : dtype::u8);
    if (finds_position(how) && size_of(type(x)) < 4) x = cast(x, dtype::i32);
    if (how == reducer::prod) {
      x = ordered(x);
      const value odd = apply(op::less, x, constant(type(x), 1), 1);
      const value low = constant(type(x), kind_of(type(x)) == kind::real ? -1 : 3);
      typed_node operands[] = {{odd.node, {dtype::boolean, false}, b_.scope.size == 0 ? rank(odd) : 0},
                               {low.node, {type(x), false}},
                               {constant(type(x), 1).node, {type(x), false}}};
      return {where_node(b_, type(x), operands), kind_of(type(x)) == kind::real ? 1 : unbounded};
    }
    return how == reducer::sum ? tamed(x, 4e6 / static_cast<double>(larger<index_t>(count, 1))) : x;
  }

  value reduced(id n, value from, reducer how, index_t count) const {
    const auto terms = static_cast<double>(larger<index_t>(count, 1));
    return bounded(n, finds_position(how) ? terms : how == reducer::sum ? from.bound * terms : from.bound);
  }

  value reduction(value x, bool total = false) {
    auto how = random_.one_in(3) ? reducer::sum : static_cast<reducer>(random_.between(1, 7));
    axis_set axes = random_.one_in(2) ? only(rank(x) - 1) : only(random_.below(rank(x)));
    if (!finds_position(how) && random_.one_in(3)) axes = random_.below(only(rank(x)));
    if (total && !finds_position(how)) axes = all_axes(rank(x));
    const extents own = shape(x);
    index_t count = 1;
    for (int k = 0; k < rank(x); ++k) count *= has(axes, k) ? own[k] : 1;
    if ((count == 0 && how > reducer::prod && how != reducer::deviation) || count > 100000)
      how = reducer::sum;
    const value from = reducible(x, how, count);
    const bool keepdims = random_.one_in(2);
    const value result = reduced(b_.reduce(how, from.node, axes, keepdims), from, how, count);
    if (how == reducer::deviation) {
      // The deviation of whole numbers is a whole number divided by their count.
      return apply(op::rint, apply(op::multiply, result, constant(dtype::f64, count), 0), unbounded);
    }
    if (!keepdims || random_.one_in(2)) return result;
    values_.push_back(result);
    return arithmetic(x, result);
  }

  value running(value x) {
    const reducer how = random_.one_in(4) ? reducer::prod : reducer::sum;
    const int along = random_.below(rank(x));
    const index_t count = shape(x)[along];
    x = reducible(x, how, count);
    return reduced(b_.prefix(how, x.node, along), x, how, count);
  }

  id slice(value x) {
    slice_builder sliced(b_, x.node);
    int axes = rank(x);
    for (const index_t n : shape(x)) {
      if (axes < 5 && random_.one_in(12)) {
        sliced.new_axis();
        ++axes;
      }
      if (n > 0 && random_.one_in(6)) {
        sliced.pick(number(random_.between(-n, n - 1)));
        continue;
      }
      const bool wild = random_.one_in(8);
      const index_t step = random_.pick({1, 1, 1, 1, 2, 3, -1, -2});
      const index_t near = wild ? random_.between(-n - 2, n + 2) : random_.between(0, 1);
      const index_t far = wild ? random_.between(-n - 2, n + 2) : -random_.between(1, 2);
      const ix start = random_.one_in(3) ? number(step > 0 ? near : far) : none;
      const ix stop = random_.one_in(4) ? number(step > 0 ? far : near) : none;
      sliced.take_range(start, stop, step == 1 ? none : number(step));
    }
    return sliced.finish();
  }

  id reshape(value x) {
    const extents own = shape(x);
    const dims from = b_.shape_of(x.node);
    const int at = random_.below(rank(x));
    const dims order = random_.one_in(4) ? random_.permutation(rank(x)) : dims{};
    index_t factor = random_.between(2, 4);
    while (own[at] % factor != 0) --factor;
    const bool merges = at + 1 < rank(x) && (rank(x) > 3 || random_.one_in(2));
    const bool open = std::count(own.begin(), own.end(), 0) == 0 && random_.one_in(2);
    dims wanted;
    for (int k = 0; k < rank(x); ++k) {
      if (order.size != 0 || k != at || (!merges && rank(x) > 4)) {
        wanted.push(from[order.size != 0 ? order[k] : k]);
      } else if (merges) {
        wanted.push(open ? number(-1) : b_.multiply(from[k], from[k + 1]));
        ++k;
      } else {
        wanted.push(number(open ? -1 : own[k] / factor));
        wanted.push(number(factor));
      }
    }
    return reshape_node(b_, x.node, wanted);
  }

  /// Only a constant can extend an empty axis. The constants are 0 and 3.
  boundaries random_boundaries(value x) {
    const id fills[] = {constant(type(x), 0).node, constant(type(x), 3).node};
    const bool alike = random_.one_in(2);
    boundaries outside;
    for (int k = 0; k < rank(x); ++k) {
      const auto rule = periodic_ && !random_.one_in(5) ? boundary::wrap
                                                        : static_cast<boundary>(smaller(random_.below(7), 4));
      outside.rules[k] = shape(x)[k] == 0 ? boundary::constant : alike && k > 0 ? outside.rules[0] : rule;
      outside.fills[k] = alike && k > 0 ? outside.fills[0] : fills[random_.below(2)];
    }
    return outside;
  }

  value pad(value x) {
    dims before, after;
    for (int k = 0; k < rank(x); ++k) {
      const bool padded = random_.one_in(rank(x));
      before.push(padded ? number(random_.below(4)) : zero);
      after.push(padded ? number(random_.below(3)) : zero);
    }
    return {pad_node(b_, x.node, before, after, random_boundaries(x)), larger(x.bound, 3.0)};
  }

  value concatenate(value x) {
    const int along = random_.below(rank(x)), count = random_.between(1, 3);
    id parts[3] = {x.node};
    double bound = x.bound;
    for (int k = 1; k < count; ++k) {
      extents other = shape(x);
      other[along] = random_.below(4);
      const value part = random_.one_in(2) ? input(other, type(x)) : cast(unary(x), type(x));
      parts[k] = part.node;
      bound = larger(bound, part.bound);
    }
    return {concatenate_node(b_, parts, count, along, "concatenate"), bound};
  }

  /// A result that is a concatenation or a stack, which may be nested, cast or transposed.
  value joined(value x) {
    const auto add_axis = [&] {
      x.node = insert_axes(b_, x.node, rank(x) + 1, only(random_.below(rank(x) + 1)));
    };
    if (rank(x) == 0) add_axis();
    for (int level = random_.between(1, 2); level > 0 && size(shape(x)) <= 2 * most_; --level) {
      if (rank(x) < 4 && random_.one_in(3)) add_axis();
      const int along = random_.below(rank(x));
      extents other = shape(x);
      other[along] = random_.below(3);
      id parts[] = {input(other, type(x)).node, x.node};
      if (random_.one_in(2)) std::swap(parts[0], parts[1]);
      x = random_.one_in(2)
              ? concatenate(x)
              : value{concatenate_node(b_, parts, 2, along, "concatenate"), larger(x.bound, input_bound)};
      if (random_.one_in(4)) x.node = permute(b_, x.node, random_.permutation(rank(x)));
      if (random_.one_in(4)) x = cast(x, random_type());
    }
    return x;
  }

  /// `from` as positions along an axis of `n` elements, some of them counted from its end.
  value positions(value from, index_t n) {
    const dtype own = random_.pick({dtype::i32, dtype::i64});
    if (n > 6 && kind_of(type(from)) == kind::integer && b_.nodes[from.node].kind == node_kind::input &&
        from.bound == input_bound) {
      return from;
    }
    from = cast(from, own);
    return apply(op::fmod, from, constant(own, n), static_cast<double>(n));
  }

  value take(value x) {
    const int along = random_.below(rank(x));
    const extents own = shape(x);
    if (own[along] == 0) return x;
    const index_t rest = size(own) / own[along];
    value from = random_.one_in(2) ? recent() : scalar(x);
    if (size(shape(from)) * rest > most_ || rank(from) + rank(x) > 5 || random_.one_in(3))
      from = input({random_extent(rest)}, random_.pick({dtype::i8, dtype::u16, dtype::i32, dtype::u64}));
    return {take_node(b_, x.node, positions(from, own[along]).node, along), x.bound};
  }

  /// Adds to `x` a scalar, an input, or work on what the same positions take from it.
  value scatter(value x) {
    const int along = random_.below(rank(x));
    const extents own = shape(x);
    if (own[along] == 0) return x;
    const index_t rest = size(own) / own[along];
    value from = random_.one_in(2) ? recent() : scalar(x);
    if (size(shape(from)) * rest > 4 * most_ || rank(from) + rank(x) > 5 || random_.one_in(2)) {
      const index_t count = random_.one_in(2) ? random_extent(rest) : 4 * most_ / rest;
      from = input({count}, random_.pick({dtype::i8, dtype::u16, dtype::i32, dtype::u64}));
    }
    const value at = positions(from, own[along]), taken{take_node(b_, x.node, at.node, along), x.bound};
    extents part = shape(taken);
    for (index_t& n : part) n = random_.one_in(6) ? 1 : n;
    value terms = random_.one_in(5) ? scalar(x) : random_.one_in(3) ? taken : input(part, type(x));
    if (random_.one_in(2)) terms = unary(terms);
    const index_t count = size(shape(at)) + 1;
    x = reducible(x, reducer::sum, count);
    terms = cast(reducible(terms, reducer::sum, count), type(x));
    return bounded(scatter_node(b_, x.node, at.node, terms.node, along),
                   x.bound + static_cast<double>(count) * terms.bound);
  }

  value broadcast(value x) {
    const extents own = shape(x);
    index_t count = size(own);
    dims wanted;
    for (int k = rank(x) < 4 && random_.one_in(2) ? -1 : 0; k < rank(x); ++k) {
      const index_t n = k < 0 || own[k] == 1 ? random_extent(count) : 1;
      count *= larger<index_t>(n, 1);
      wanted.push(k < 0 || own[k] == 1 ? number(n) : b_.shape_of(x.node)[k]);
    }
    return {broadcast_node(b_, x.node, wanted), x.bound};
  }

  /// One of the ways to read an axis of extent `n` from coordinate `i`, which stops `halo` short of it.
  ix neighbour(ix i, ix n, index_t halo) {
    if (halo > 0) return b_.add(i, number(random_.between<index_t>(0, halo)));
    switch (random_.below(12)) {
      case 0: return b_.maximum(b_.subtract(i, one), zero);
      case 1: return b_.minimum(b_.add(i, one), b_.subtract(n, one));
      case 2: return b_.subtract(b_.subtract(n, one), i);
      case 3: return b_.divide(i, number(2));
      case 4: return b_.modulo(b_.multiply(i, number(3)), n);
      default: return i;
    }
  }

  /// Reads of `x` at shifted places, some in a `sum_over` of a window.
  value stencil(value x) {
    const extents own = shape(x);
    const dims from = b_.shape_of(x.node);
    extents halos;
    dims places, sizes;
    for (int k = 0; k < rank(x); ++k) {
      halos.push_back(random_.one_in(2) ? 0 : smaller<index_t>(own[k], random_.between(1, 2)));
      sizes.push(b_.subtract(from[k], number(halos[k])));
      places.push(open_axis(b_, keys_ + k, sizes[k]));
    }
    value body = x;
    for (int reads = random_.between(1, 3), r = 0; r < reads; ++r) {
      dims index;
      for (int k = 0; k < rank(x); ++k) index.push(neighbour(b_.axis(k), from[k], halos[k]));
      const int along = random_.below(rank(x));
      value term = x;
      if (random_.one_in(4)) {
        const int window = open_axis(b_, keys_ + rank(x), number(halos[along] + 1));
        index[along] = b_.add(b_.axis(along), b_.axis(window));
        const reducer how = random_.pick({reducer::sum, reducer::max});
        term = reducible({read_element(b_, x.node, {index}), x.bound}, how, 3);
        term = reduced(close_reduction(b_, how, window, term.node), term, how, 3);
      } else if (own[along] > 0 && random_.one_in(8)) {
        const value lookup = positions({read_element(b_, x.node, {index}), x.bound}, own[along]);
        index[along] = zero;
        term.node = read_element(b_, x.node, {index, only(along), {1, {lookup.node}}});
      } else if (random_.one_in(8)) {
        term = {b_.iota(index[along], element_shape(b_, b_.terms[index[along]].axes)),
                static_cast<double>(own[along])};
      } else {
        term.node = read_element(b_, x.node, {index});
      }
      body = r == 0 ? term : arithmetic(body, term);
    }
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  /// Reads of `x`, extended, at any distance. Some are in a window, and some are looked up.
  value extended_stencil(value x) {
    const boundaries outside = random_boundaries(x);
    const dims sizes = b_.shape_of(x.node);
    dims places;
    for (int k = 0; k < rank(x); ++k) places.push(open_axis(b_, keys_ + k, sizes[k]));
    const auto read = [&](const element_index& at) {
      return value{read_extended_element(b_, x.node, at, outside), larger(x.bound, 3.0)};
    };
    value body = x;
    for (int reads = random_.between(1, 3), r = 0; r < reads; ++r) {
      dims index;
      for (int k = 0; k < rank(x); ++k)
        index.push(b_.add(b_.axis(k), number(random_.pick({0, 0, 0, -1, 1, -2, 2, -9, 14}))));
      const int along = random_.below(rank(x));
      value term = x;
      if (random_.one_in(4)) {
        const int window = open_axis(b_, keys_ + rank(x), number(random_.between(1, 3)));
        index[along] = b_.add(index[along], b_.axis(window));
        const reducer how = random_.pick({reducer::sum, reducer::min});
        term = reducible(read({index}), how, 3);
        term = reduced(close_reduction(b_, how, window, term.node), term, how, 3);
      } else if (random_.one_in(8)) {
        const value lookup = positions(read({index}), 20);
        index[along] = zero;
        term = read({index, only(along), {1, {lookup.node}}});
      } else {
        term = read({index});
      }
      body = r == 0 ? term : arithmetic(body, term);
    }
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  /// A few stencils in a row, with other work between them, that wrap along most axes.
  value periodic_pipeline(value x) {
    for (int steps = random_.between(2, 3); steps > 0; --steps) {
      x = random_.one_in(3) ? arithmetic(x, partner(x)) : unary(x);
      if (random_.one_in(2)) values_.push_back(x);
      if (random_.one_in(4)) {
        const ix shift = b_.number(random_.between(-4, 4));
        x = arithmetic(x, {roll_node(b_, x.node, shift, random_.below(rank(x))), x.bound});
      } else {
        periodic_ = true;
        x = random_.one_in(4) ? stencil(pad(x)) : extended_stencil(x);
        periodic_ = false;
      }
    }
    return random_.one_in(3) ? reduction(x, true) : x;
  }

  /// A bound that depends on the index `i`, within 0 and `n`.
  ix random_bound(ix i, ix n, bool is_end) {
    if (random_.one_in(4)) return is_end ? n : zero;
    const ix moving =
        random_.one_in(3)
            ? random_.pick({b_.subtract(n, i), b_.divide(i, number(2)), b_.multiply(i, number(2))})
            : i;
    const ix shifted = b_.add(moving, number(random_.between(-3, 2) + (is_end ? 3 : 0)));
    return is_end ? b_.minimum(shifted, n) : b_.maximum(shifted, zero);
  }

  /// A sum of reads of `x`, along an axis, between bounds that depend on `outer`. `index` has the rest.
  value bounded_sum(value x, dims index, ix outer, int depth) {
    const int along = random_.below(rank(x));
    const ix n = b_.shape_of(x.node)[along], begin = random_bound(outer, n, false);
    const ix end = random_bound(outer, n, true);
    const int place = open_range(b_, keys_ + rank(x) + depth, begin, end);
    const ix k = index_at(b_, place);
    index[along] =
        cancelled(b_, random_.one_in(4) ? b_.subtract(b_.subtract(end, one), b_.subtract(k, begin)) : k);
    value term{read_element(b_, x.node, {index}), x.bound};
    const index_t length = shape(x)[along];
    if (random_.one_in(6)) term.node = read_extended_element(b_, x.node, {index}, random_boundaries(x));
    term.bound = larger(term.bound, 3.0);
    if (length > 0 && random_.one_in(8)) {
      dims rest = index;
      rest[along] = zero;
      term.node = read_element(b_, x.node, {rest, only(along), {1, {positions(term, length).node}}});
    }
    if (depth == 0 && size(shape(x)) <= 40 && random_.one_in(3))
      term = arithmetic(term, bounded_sum(x, index, k, 1));
    if (random_.one_in(2)) term = unary(term);
    term = reducible(term, reducer::sum, length);
    return reduced(close_range(b_, place, term.node), term, reducer::sum, length);
  }

  /// Triangular and banded sums.
  value affine_domain(value x) {
    const extents own = shape(x);
    if (size(own) * *std::max_element(own.begin(), own.end()) > 8 * most_) return x;
    const dims sizes = b_.shape_of(x.node);
    dims places, index;
    for (int k = 0; k < rank(x); ++k) {
      places.push(open_axis(b_, keys_ + k, sizes[k]));
      index.push(b_.axis(k));
    }
    const value body = bounded_sum(x, index, index[random_.below(rank(x))], 0);
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  /// The last axis of `x` against the first of a matrix, which may be `x` itself, transposed.
  value contraction(value x) {
    const extents own = shape(x);
    const int last = rank(x) - 1;
    const bool with_itself = rank(x) == 2 && size(own) * own[0] <= 4 * most_ && own[0] * own[0] <= most_;
    const value y = with_itself && random_.one_in(2)
                        ? value{permute(b_, x.node, {2, {1, 0}}), x.bound}
                        : input({own[last], random_extent(size(own) / 4 + 1)}, type(x));
    if (size(own) / larger<index_t>(own[last], 1) * shape(y)[1] > most_) return x;
    dims places, sizes = b_.shape_of(x.node), index;
    const ix inner = sizes[last];
    sizes[last] = b_.shape_of(y.node)[1];
    for (int k = 0; k <= last; ++k) {
      places.push(open_axis(b_, keys_ + k, sizes[k]));
      index.push(b_.axis(k < last ? k : last + 1));
    }
    const int summed = open_axis(b_, keys_ + last + 1, inner);
    const value left{read_element(b_, x.node, {index}), x.bound};
    const value right{read_element(b_, y.node, {{2, {index[last], b_.axis(last)}}}), y.bound};
    const value term = reducible(arithmetic(left, right), reducer::sum, own[last]);
    const value body =
        reduced(close_reduction(b_, reducer::sum, summed, term.node), term, reducer::sum, own[last]);
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  value rearranged(value x) {
    const int along = random_.below(rank(x));
    switch (random_.below(10)) {
      case 0:
      case 1: return {permute(b_, x.node, random_.permutation(rank(x))), x.bound};
      case 2: return {reverse_axes(b_, x.node, random_.below(only(rank(x)))), x.bound};
      case 3: return {roll_node(b_, x.node, number(random_.between(-4, 4)), along), x.bound};
      case 4:
      case 5: return {reshape(x), x.bound};
      case 6:
        if (shape(x)[along] == 1) return {remove_axes(b_, x.node, only(along)), x.bound};
        return {rank(x) < 4 ? insert_axes(b_, x.node, rank(x) + 1, only(along)) : x.node, x.bound};
      default: return {slice(x), x.bound};
    }
  }

  value step(value x) {
    const int kind = random_.below(rank(x) == 0 ? 10 : size(shape(x)) > most_ ? 24 : 28);
    if (kind < 6) return arithmetic(x, partner(x));
    if (kind < 8) return unary(x);
    if (kind < 9) return choice(x);
    if (kind < 10) return broadcast(x);
    if (kind < 15) return reduction(x);
    if (kind < 20) return rearranged(x);
    if (kind < 22 && random_.one_in(4)) return periodic_pipeline(x);
    if (kind < 22) return random_.one_in(3) ? extended_stencil(x) : stencil(x);
    if (kind < 23) return random_.one_in(2) ? affine_domain(x) : running(x);
    if (kind < 24) return random_.one_in(2) ? take(x) : scatter(x);
    if (kind < 25) return random_.one_in(2) ? pad(x) : value{slice(pad(x)), larger(x.bound, 3.0)};
    return kind < 26 ? concatenate(x) : kind < 27 ? contraction(x) : stencil(unary(x));
  }

  random_source& random_;
  index_t most_, palette_[3]{};
  bool with_nan_ = false, periodic_ = false;
  builder b_;
  dense_arguments given_;
  checked_vector<value> values_;
  char keys_[max_rank]{};
};

inline random_case random_graph(random_source& random, index_t longest = 6, index_t most = 150) {
  return graph_generator(random, longest, most).generate();
}

/// NaN is NaN, and the sign of a zero does not count.
inline bool same_value(const any_scalar& a, const any_scalar& b) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return a.whole == b.whole && same(a.real, b.real) && same(a.imag, b.imag);
}

/// Where `found` first differs from `wanted`, or nothing.
inline std::string difference(const checked_vector<dense_values>& found,
                              const checked_vector<dense_values>& wanted) {
  if (found.size() != wanted.size()) return "the number of results";
  for (index_t r = 0; r < wanted.count(); ++r) {
    const dense_values &a = found[r], &b = wanted[r];
    const std::string result = "result " + std::to_string(r);
    if (a.type != b.type || a.rank != b.rank ||
        !std::equal(a.region.along, a.region.along + a.rank, b.region.along))
      return "the type or shape of " + result;
    for (index_t k = 0; k < b.items.count(); ++k) {
      if (!same_value(a.items[k], b.items[k])) return "element " + std::to_string(k) + " of " + result;
    }
  }
  return "";
}

}  // namespace einloom::detail::testing
