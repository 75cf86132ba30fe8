// Index expressions against brute force: their simplification, their bounds, and their affine forms.
#include <algorithm>
#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include <einloom/core/slice.hpp>
#include <einloom/graph/interpret.hpp>
#include <einloom/graph/movement.hpp>
#include <einloom/plan/patch.hpp>
#include <einloom/plan/tile_walk.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {
namespace {

constexpr int rank = 3;

/// A random expression, in a pool and also as its values at every point of a small domain.
struct sample {
  random_source random;
  index_pool pool;
  index_t extents[max_rank]{};
  box domain{};
  tensor_data input{};
  any_scalar params[2];
  ix root = zero;
  checked_vector<index_t> table, uniform;

  explicit sample(std::uint64_t seed) : random(seed) {
    pool.start();
    for (int k = 0; k < rank; ++k) {
      extents[k] = input.shape[k] = random.between(1, k == 0 ? 12 : 4);
      domain[k] = {0, extents[k] - 1};
    }
    for (any_scalar& param : params) param.whole = random.between(-5, 6);
    root = grow(random.between(1, 4), true, table);
    uniform = checked_vector<index_t>::filled(pool.terms.size());
    evaluate_uniform(pool, {&input, params}, uniform.data());
  }

  index_values values() const { return {&pool, uniform.data()}; }
  index_t at(const index_t* point) const {
    return table[(point[0] * extents[1] + point[1]) * extents[2] + point[2]];
  }

  template <class Truth>
  bool throughout(const box& region, Truth truth) const {
    bool all = true;
    for_each_point(region, rank, [&](const index_t* point) { all = all && truth(point); });
    return all;
  }

 private:
  static index_t by_definition(ix_kind kind, index_t a, index_t b) {
    const auto quotient =
        b == 0 ? 0 : static_cast<index_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
    switch (kind) {
      case ix_kind::add: return a + b;
      case ix_kind::subtract: return a - b;
      case ix_kind::multiply: return a * b;
      case ix_kind::divide: return quotient;
      case ix_kind::modulo: return b == 0 ? 0 : a - quotient * b;
      case ix_kind::minimum: return std::min(a, b);
      case ix_kind::maximum: return std::max(a, b);
      case ix_kind::mirror:
        while (b > 0 && (a < 0 || a > b / 2)) a = a < 0 ? -a - b % 2 : b - a;
        return b > 0 ? a : 0;
      case ix_kind::less: return a < b ? 1 : 0;
      case ix_kind::equal: return a == b ? 1 : 0;
      default: return b == 1 ? 0 : a;
    }
  }

  ix leaf(bool varies, checked_vector<index_t>& to) {
    const int choice = random.below(varies ? 8 : 4), k = random.below(rank), slot = random.below(2);
    const index_t number = random.between(-2, 6);
    for_each_point(domain, rank, [&](const index_t* point) {
      to.push_back(choice < 2    ? number
                   : choice == 2 ? extents[k]
                   : choice == 3 ? params[slot].whole
                                 : point[k]);
    });
    return choice < 2    ? pool.number(number)
           : choice == 2 ? pool.extent(0, k)
           : choice == 3 ? pool.param(slot)
                         : pool.axis(k);
  }

  ix grow(int depth, bool varies, checked_vector<index_t>& to) {
    if (depth == 0 || random.one_in(8)) return leaf(varies, to);
    const ix_kind kind =
        random.pick({ix_kind::add, ix_kind::add, ix_kind::subtract, ix_kind::multiply, ix_kind::multiply,
                     ix_kind::divide, ix_kind::modulo, ix_kind::minimum, ix_kind::maximum, ix_kind::mirror,
                     ix_kind::less, ix_kind::equal, ix_kind::stretch});
    const bool second_varies = varies && kind != ix_kind::stretch && random.one_in(2);
    checked_vector<index_t> second;
    const ix a = grow(depth - 1, varies, to), b = grow(second_varies ? depth - 1 : 0, second_varies, second);
    for (index_t k = 0; k < to.count(); ++k) to[k] = by_definition(kind, to[k], second[k]);
    return pool.binary(kind, a, b);
  }
};

TEST_CASE("a simplified expression keeps its values, and what it claims is true") {
  for_each_seed(10000, [](std::uint64_t seed) {
    CAPTURE(seed);
    const sample s(seed);
    const ix_node& term = s.pool.terms[s.root];
    CHECK(s.throughout(s.domain, [&](const index_t* point) {
      index_t used[rank], linear = s.table[0];
      for (int k = 0; k < rank; ++k) {
        index_t unit[rank]{};
        unit[k] = smaller<index_t>(point[k], 1);
        linear += point[k] * (s.at(unit) - s.table[0]);
        used[k] = has(term.axes, k) ? point[k] : 0;
      }
      const index_t wanted = s.at(point);
      return s.values().at(s.root, point) == wanted && s.at(used) == wanted &&
             (!term.natural || wanted >= 0) && (!term.affine || linear == wanted);
    }));
  });
}

TEST_CASE("an interval holds every value of a box, and is exact at a point") {
  for_each_seed(10000, [](std::uint64_t seed) {
    CAPTURE(seed);
    sample s(seed);
    box part{};
    for (int k = 0; k < rank; ++k) {
      part[k].low = s.random.below(s.extents[k]);
      part[k].high = s.random.between(part[k].low, s.extents[k] - 1);
    }
    const interval bounds = s.values().over(s.root, part);
    CHECK(s.throughout(part, [&](const index_t* point) {
      box single{};
      for (int k = 0; k < rank; ++k) single[k] = {point[k], point[k]};
      const index_t wanted = s.at(point);
      return bounds.low <= wanted && wanted <= bounds.high &&
             s.values().over(s.root, single) == interval{wanted, wanted};
    }));
  });
}

TEST_CASE("a slope holds for the length that it claims") {
  int cut_short = 0;
  for_each_seed(10000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    const sample s(seed);
    CHECK(s.throughout(s.domain, [&](const index_t* start) {
      index_t length = s.extents[0] - start[0];
      const slope line = follow(s.values(), s.root, start, 0, length);
      cut_short += length > 1 && length < s.extents[0] - start[0] ? 1 : 0;
      for (index_t k = 0; k < length; ++k) {
        const index_t point[rank] = {start[0] + k, start[1], start[2]};
        if (s.at(point) != line.value + k * line.step) return false;
      }
      return length >= 1;
    }));
  });
  CHECK(cut_short > 100);
}

TEST_CASE("an incline holds throughout the patch that it claims") {
  int cut_short = 0;
  for_each_seed(10000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    const sample s(seed);
    const index_values values = s.values();
    CHECK(s.throughout(s.domain, [&](const index_t* start) {
      patch piece(values, start, 1, 0, s.extents[1] - start[1], s.extents[0] - start[0]);
      const incline found = piece.follow(s.root);
      cut_short += piece.length > 1 && piece.lines > 1 && piece.lines < s.extents[0] - start[0] ? 1 : 0;
      const box claimed{{{0, piece.lines - 1}, {0, piece.length - 1}, {0, 0}}};
      return !claimed.empty(rank) && s.throughout(claimed, [&](const index_t* by) {
        const index_t point[rank] = {start[0] + by[0], start[1] + by[1], start[2]};
        return s.at(point) == found.value + by[0] * found.line_step + by[1] * found.step;
      });
    }));
  });
  CHECK(cut_short > 100);
}

TEST_CASE("an incline holds throughout a line that is folded into runs") {
  int folded = 0;
  for_each_seed(10000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    sample s(seed);
    const index_values values = s.values();
    const index_t period = s.random.between(1, 3);
    CHECK(s.throughout(s.domain, [&](const index_t* start) {
      if (s.extents[0] - start[0] < period) return true;
      patch runs(values, start, 0, 0, period, (s.extents[0] - start[0]) / period, period);
      const incline found = runs.follow(s.root);
      folded += runs.lines > 1 && found.line_step != period * found.step ? 1 : 0;
      const box claimed{{{0, runs.lines - 1}, {0, runs.length - 1}, {0, 0}}};
      return s.throughout(claimed, [&](const index_t* by) {
        const index_t point[rank] = {start[0] + by[0] * period + by[1], start[1], start[2]};
        return s.at(point) == found.value + by[0] * found.line_step + by[1] * found.step;
      });
    }));
  });
  CHECK(folded > 10);
}

TEST_CASE("a shift that is found holds for every move within a box") {
  int moved = 0, refused = 0;
  for_each_seed(20000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    sample s(seed);
    box part{}, starts{};
    index_t shift[max_rank]{}, found = 0;
    for (int k = 0; k < rank; ++k) {
      part[k].low = s.random.below(s.extents[k]);
      part[k].high = s.random.between(part[k].low, s.extents[k] - 1);
      shift[k] = s.random.between(1 - part[k].size(), part[k].size() - 1);
      starts[k] = {part[k].low - std::min<index_t>(shift[k], 0),
                   part[k].high - std::max<index_t>(shift[k], 0)};
    }
    const bool affine = s.pool.terms[s.root].affine,
               steady = find_shift(s.values(), s.root, part, shift, found);
    moved += steady && !affine && found != 0 ? 1 : 0;
    refused += steady ? 0 : 1;
    CHECK((!steady ? !affine : s.throughout(starts, [&](const index_t* point) {
      const index_t next[rank] = {point[0] + shift[0], point[1] + shift[1], point[2] + shift[2]};
      return s.at(next) - s.at(point) == found;
    })));
  });
  CHECK(moved > 100);
  CHECK(refused > 100);
}

TEST_CASE("a sum that settles is its affine form") {
  int cancelled = 0;
  for_each_seed(10000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    const sample s(seed);
    const index_values values = s.values();
    linear_sum sum(values, s.domain);
    sum.add(s.root, -3);
    const bool affine = s.pool.terms[s.root].affine, settled = sum.settle();
    cancelled += settled && !affine ? 1 : 0;
    CHECK((!settled ? !affine : s.throughout(s.domain, [&](const index_t* point) {
      const index_t* const steps = sum.form.steps;
      return sum.form.offset + steps[0] * point[0] + steps[1] * point[1] + steps[2] * point[2] ==
             -3 * s.at(point);
    })));
  });
  CHECK(cancelled > 100);
}

TEST_CASE("the divisions of a reshape cancel just when its operand is contiguous") {
  index_pool pool;
  pool.start();
  const ix row = pool.divide(pool.axis(0), pool.number(5)),
           column = pool.modulo(pool.axis(0), pool.number(5));
  auto uniform = checked_vector<index_t>::filled(pool.terms.size());
  evaluate_uniform(pool, {}, uniform.data());
  const index_values values{&pool, uniform.data()};
  const box region{{{0, 19}}};
  for (const index_t row_stride : {10, 11}) {
    linear_sum sum(values, region);
    sum.add(row, row_stride);
    sum.add(column, 2);
    CHECK(sum.settle() == (row_stride == 10));
    if (row_stride == 10) CHECK(sum.form.steps[0] == 2);
  }
}

TEST_CASE("a slice with symbolic bounds selects what a slice of stored data does") {
  for_each_seed(10000, [](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    builder b;
    const index_t unknown[] = {-1};
    const id x = b.input(dtype::f32, 1, unknown);
    const auto near_extent = [&] {
      const ix shifted = b.add(b.extent(0, 0), b.number(random.between(-5, 3)));
      return random.one_in(2) ? shifted : b.add(b.maximum(shifted, zero), b.number(random.between(-3, 3)));
    };
    const ix n = b.maximum(near_extent(), zero), step = b.number(random.pick({1, 1, 2, 3}));
    const ix start = random.one_in(5) ? near_extent() : b.number(random.between(-1, 4));
    const ix stop = random.one_in(5) ? b.number(random.between(-4, 4)) : near_extent();
    slice_builder slice(b, b.reindex(x, {1, {n}}, {1, {zero}}));
    slice.take_range(start, stop, step);
    const node made = b.nodes[slice.finish()];
    auto uniform = checked_vector<index_t>::filled(b.terms.size());
    bool same = true;
    for (tensor_data input{}; input.shape[0] < 12; ++input.shape[0]) {
      evaluate_uniform(b, {&input}, uniform.data());
      const index_values values{&b, uniform.data()};
      const progression wanted = resolve_range(values[start], values[stop], values[step], values[n]);
      same = same && values[b.tuples[made.shape][0]] == wanted.count;
      for (index_t k = 0; k < wanted.count; ++k)
        same = same && values.at(b.tuples[made.index][0], &k) == wanted.first + k * wanted.step;
    }
    CHECK(same);
  });
}

TEST_CASE("a tightened expression keeps its values throughout the shape") {
  int simpler = 0;
  for_each_seed(10000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    sample s(seed);
    const dims shape{rank, {s.pool.extent(0, 0), s.pool.number(s.extents[1]), s.pool.extent(0, 2)}};
    const ix tight = tightened(s.pool, s.root, shape);
    simpler += tight != s.root ? 1 : 0;
    s.uniform = checked_vector<index_t>::filled(s.pool.terms.size());
    evaluate_uniform(s.pool, {&s.input, s.params}, s.uniform.data());
    CHECK(s.throughout(s.domain,
                       [&](const index_t* point) { return s.values().at(tight, point) == s.at(point); }));
  });
  CHECK(simpler > 20);
}

TEST_CASE("extents meet in any order") {
  index_pool pool;
  pool.start();
  const ix a = pool.extent(0, 0), b = pool.extent(1, 0), c = pool.extent(2, 0);
  const ix all = pool.broadcast(pool.broadcast(a, b), c);
  CHECK(pool.broadcast(pool.broadcast(c, a), pool.broadcast(b, c)) == all);
  CHECK(pool.broadcast(all, one) == all);
  CHECK(pool.related(pool.broadcast(a, c), pool.broadcast(b, c)));
  CHECK_FALSE(pool.related(pool.broadcast(a, c), b));
}

TEST_CASE("sizes saturate") {
  CHECK(index_arithmetic(ix_kind::multiply, index_t{1} << 32, index_t{1} << 32) == index_max);
  CHECK(index_arithmetic(ix_kind::multiply, -1, index_min) == index_max);
  CHECK(index_arithmetic(ix_kind::divide, index_min, -1) == index_max);
  CHECK(index_arithmetic(ix_kind::add, index_min, -1) == index_min);
  CHECK(index_arithmetic(ix_kind::subtract, 0, index_min) == index_max);
}

}  // namespace
}  // namespace einloom::detail::testing
