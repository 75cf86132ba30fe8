// Both directions of derivative on random graphs, against differences in float64 and against each other.
#include <cmath>
#include <complex>
#include <string>

#include <catch2/catch_test_macros.hpp>

#include <einloom/graph/verify.hpp>
#include <einloom/passes/pipeline.hpp>

#include "support/random_derivative.hpp"
#include "support/random_network.hpp"
#include "support/random_stencil.hpp"

namespace einloom::detail::testing {
namespace {

using tensors = checked_vector<dense_values>;
using numbers = checked_vector<std::complex<double>>;

std::string complaint_about(const graph& g) { return verify(g) ? verify(g).text : ""; }

/// The elements of the inexact tensors, from `first` on.
numbers elements_of(const tensors& all, index_t first = 0) {
  numbers found;
  for (index_t k = first; k < all.count(); ++k) {
    for (const any_scalar& x : all[k].items) {
      if (is_inexact(all[k].type)) found.emplace_back(x.real, x.imag);
    }
  }
  return found;
}

double largest(const numbers& x) {
  double most = 0;
  for (const auto& each : x) most = std::isfinite(std::abs(each)) ? std::max(most, std::abs(each)) : HUGE_VAL;
  return most;
}

double distance(numbers a, const numbers& b) {
  REQUIRE(a.size() == b.size());
  for (index_t k = 0; k < a.count(); ++k) a[k] -= b[k];
  return largest(a);
}

/// With no conjugate, as in JAX.
double pairing(const numbers& a, const numbers& b) {
  REQUIRE(a.size() == b.size());
  double total = 0;
  for (index_t k = 0; k < a.count(); ++k) total += (a[k] * b[k]).real();
  return total;
}

/// Moves the inputs off whole numbers, where ties and steps are, and takes out NaN.
random_case jittered(random_source& random, random_case own) {
  for (dense_values& input : own.given.inputs) {
    for (any_scalar& x : input.items) {
      if (is_inexact(input.type))
        x.real = (std::isnan(x.real) ? 1 : x.real) + random.between(100000, 900000) / 1000003.0;
    }
  }
  return own;
}

numbers values_beside(const random_case& own, const numbers& direction, double step) {
  dense_arguments moved = own.given;
  index_t next = 0;
  for (dense_values& input : moved.inputs) {
    for (any_scalar& x : input.items) {
      if (!is_inexact(input.type)) continue;
      x.real += step * direction[next].real();
      x.imag += step * direction[next++].imag();
    }
  }
  return elements_of(interpret(own.traced, moved));
}

struct tally {
  int compared = 0, not_zero = 0, rough = 0, not_finite = 0, scans = 0, scatters = 0;
};

/// Returns one of the two derivatives.
std::optional<random_case> check_derivatives(random_source& random, const random_case& own, tally& seen) {
  const auto forward = derivative_of(random, own, false), backward = derivative_of(random, own, true);
  if (!forward || !backward) return {};
  REQUIRE(complaint_about(forward->traced) == "");
  REQUIRE(complaint_about(backward->traced) == "");
  const numbers v = elements_of(forward->given.inputs, own.given.inputs.count()),
                u = elements_of(backward->given.inputs, own.given.inputs.count());
  const numbers pushed = elements_of(interpret(forward->traced, forward->given)),
                pulled = elements_of(interpret(backward->traced, backward->given));
  constexpr double step = 1e-6;
  const numbers here = values_beside(own, v, 0);
  numbers ahead = values_beside(own, v, step), behind = values_beside(own, v, -step), central = here;
  if (largest(here) > 1e9 || largest(pushed) > 1e12) return {};
  for (index_t k = 0; k < here.count(); ++k) {
    ahead[k] = (ahead[k] - here[k]) / step;
    behind[k] = (here[k] - behind[k]) / step;
    central[k] = (ahead[k] + behind[k]) / 2.0;
  }
  const double scale = 1 + largest(central), noise = 1e-8 * largest(here);
  // A NaN that `where` drops still reaches a backward derivative.
  if (largest(pulled) == HUGE_VAL) {
    ++seen.not_finite;
    return {};
  }
  const bool smooth = scale * step < 0.1 && distance(ahead, behind) <= 1e-3 * scale;
  if (smooth) CHECK(distance(pushed, central) <= 1e-3 * scale + noise);
  CHECK(std::abs(pairing(u, pushed) - pairing(pulled, v)) <= 1e-9 * (1 + largest(pushed) + largest(pulled)));
  for (const random_case* made : {&*forward, &*backward}) {
    const graph optimised = optimise(made->traced);
    REQUIRE(complaint_about(optimised) == "");
    const numbers& wanted = made == &*forward ? pushed : pulled;
    CHECK(distance(elements_of(interpret(optimised, made->given)), wanted) <= 1e-9 * (1 + largest(wanted)));
    seen.scatters += has_scatter(optimised) ? 1 : 0;
  }
  ++(smooth ? seen.compared : seen.rough);
  seen.not_zero += largest(pushed) != 0 ? 1 : 0;
  seen.scans += backward->traced.scans.size() > own.traced.scans.size() ? 1 : 0;
  return random.one_in(3) ? forward : backward;
}

template <class Generate>
tally check_two_orders(std::uint64_t count, Generate generate) {
  tally seen;
  for_each_seed(count, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    const auto first = check_derivatives(random, jittered(random, in_doubles(generate(random))), seen);
    INFO("of the second order");
    if (first && seed % 3 == 0) check_derivatives(random, jittered(random, *first), seen);
  });
  CHECK(seen.rough * 8 < seen.compared);
  CHECK(seen.not_finite * 200 < seen.compared);
  CHECK(seen.not_zero * 2 > seen.compared);
  return seen;
}

TEST_CASE("the derivatives of random graphs agree with differences, to the second order") {
  const tally seen = check_two_orders(2000, [](random_source& random) { return random_graph(random); });
  CHECK(seen.compared > 1000);
  CHECK(seen.scans > 30);
  CHECK(seen.scatters > 30);
}

TEST_CASE("so do those of stencils, under every boundary rule") {
  CHECK(check_two_orders(200, [](random_source& random) { return random_stencils(random, 8, 50); }).compared >
        100);
}

TEST_CASE("so do those of networks of contractions") {
  CHECK(check_two_orders(200, [](random_source& random) { return random_network(random, 4); }).compared >
        100);
}

/// Sums under a strided window on a line or a plane, with one of four kinds of term.
random_case random_windows(random_source& random) {
  builder b;
  random_case own;
  const int rank = random.between(1, 2);
  box image{}, kernel{};
  index_t any_image[] = {-1, -1}, any_kernel[] = {-1, -1};
  for (int k = 0; k < rank; ++k) {
    kernel[k] = {0, random.between(0, 4)};
    image[k] = {0, kernel[k].high + random.between(0, 6)};
    if (random.one_in(2)) any_kernel[k] = kernel[k].size();
  }
  const id x = b.input(dtype::f64, rank, any_image), w = b.input(dtype::f64, rank, any_kernel);
  for (const box& region : {image, kernel}) {
    for (any_scalar& item : own.given.inputs.emplace_back(dtype::f64, rank, region).items)
      item.real = random.between(-3, 3);
  }
  dims domain{2 * rank}, index;
  ix strides[2]{};
  for (int k = 0; k < rank; ++k) {
    strides[k] = b.number(random.between(1, 4));
    domain[rank + k] = b.shape_of(w)[k];
    domain[k] =
        b.maximum(b.add(b.divide(b.subtract(b.shape_of(x)[k], domain[rank + k]), strides[k]), one), zero);
  }
  for (int k = 0; k < rank; ++k)
    index.push(b.add(b.multiply(b.identity(domain)[k], strides[k]), b.identity(domain)[rank + k]));
  id terms = b.reindex(x, domain, index);
  if (random.one_in(2)) terms = b.map(op::sin, terms);
  if (random.one_in(2)) terms = b.map(op::multiply, terms, w);
  b.results.push(b.reduce(reducer::sum, terms, all_axes(rank) << rank, false));
  own.traced = b.finish();
  return own;
}

TEST_CASE("so do those of windows with any stride") {
  CHECK(check_two_orders(200, random_windows).compared > 150);
}

TEST_CASE("every operation has the slope that differences give") {
  random_source random(1);
  tally seen;
  int cases = 0;
  for (int k = static_cast<int>(op::add); k < static_cast<int>(op::cis); ++k) {
    for (const dtype type : {dtype::f64, dtype::c128}) {
      const auto operation = static_cast<op>(k);
      if (!accepts(operation, type) || row_of(operation).result == yields::boolean) continue;
      if (operation == op::sign && type == dtype::c128) continue;  // JAX takes it for a step.
      CAPTURE(row_of(operation).name, name_of(type));
      builder b;
      random_case own;
      const index_t unknown[] = {-1};
      for (int operand = 0; operand < 2; ++operand) {
        b.input(type, 1, unknown);
        dense_values values(type, 1, {{{0, 11}}});
        for (any_scalar& x : values.items) {
          const bool positive = type == dtype::c128 || operation == op::pow || operation == op::sqrt ||
                                (operation >= op::log && operation <= op::log10) || operation == op::acosh;
          x.real = random.between(100, 900) / (positive || random.one_in(2) ? 1001.0 : -1001.0) +
                   (operation == op::acosh ? 1 : 0);
          x.imag = type == dtype::c128 ? random.between(100, 900) / -1001.0 : 0;
        }
        own.given.inputs.push_back(values);
      }
      b.results.push(b.map(operation, 0, 1));
      own.traced = b.finish();
      const auto first = check_derivatives(random, own, seen);
      REQUIRE(first.has_value());
      check_derivatives(random, first.value_or(own), seen);
      cases += 2;
    }
  }
  CHECK(seen.compared == cases);
}

}  // namespace
}  // namespace einloom::detail::testing
