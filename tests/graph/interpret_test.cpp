// The graph interpreter against NumPy's values, and the verifier against planted faults.
#include <cmath>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <einloom/graph/boundary.hpp>
#include <einloom/graph/interpret.hpp>
#include <einloom/graph/movement.hpp>
#include <einloom/graph/verify.hpp>

namespace einloom::detail {
namespace {

using doubles = std::vector<double>;

/// x is [[3, 1, 4], [1, 5, 9]].
struct matrix_graph : builder {
  static constexpr index_t unknown[] = {-1, -1};
  id x = input(dtype::f64, 2, unknown);
  doubles items{3, 1, 4, 1, 5, 9};

  doubles values_of(id n) {
    dense_arguments given;
    given.inputs.push_back(dense_values(dtype::f64, 2, {{{0, 1}, {0, 2}}}));
    for (std::size_t k = 0; k < items.size(); ++k) given.inputs[0].items.at(k).real = items[k];
    results = list<id>(1, cast(n, dtype::f64));
    const checked_vector<dense_values> all = interpret(*this, given);
    doubles found;
    for (const any_scalar& item : all[0].items) found.push_back(item.real);
    return found;
  }
};

TEST_CASE_METHOD(matrix_graph, "the interpreter reduces as NumPy does") {
  CHECK(values_of(reduce(reducer::sum, x, only(0), false)) == doubles{4, 6, 13});
  CHECK(values_of(reduce(reducer::prod, x, only(1), true)) == doubles{12, 45});
  CHECK(values_of(reduce(reducer::min, x, all_axes(2), false)) == doubles{1});
  CHECK(values_of(reduce(reducer::argmin, x, only(1), false)) == doubles{1, 0});
  CHECK(values_of(reduce(reducer::deviation, x, only(0), false)) == doubles{2, 8, 12.5});
  CHECK(values_of(prefix(reducer::sum, x, 1)) == doubles{3, 4, 8, 1, 6, 15});
  CHECK(values_of(map(op::subtract, x, reduce(reducer::max, x, only(1), true))) ==
        doubles{-1, -3, 0, -8, -4, 0});
  items = {1, std::nan(""), std::nan(""), 2, 7, 7};
  CHECK(values_of(reduce(reducer::argmax, x, only(1), false)) == doubles{1, 1});
}

TEST_CASE_METHOD(matrix_graph, "the interpreter moves elements as NumPy does") {
  const id turned = permute(*this, x, {2, {1, 0}});
  CHECK(values_of(reshape_node(*this, turned, {1, {number(-1)}})) == doubles{3, 1, 1, 5, 4, 9});
  CHECK(values_of(reverse_axes(*this, x, only(1))) == doubles{4, 1, 3, 9, 5, 1});
  CHECK(values_of(roll_node(*this, x, one, 1)) == doubles{4, 3, 1, 9, 1, 5});
  const boundaries sevens{{boundary::edge, boundary::constant}, {none, constant(dtype::f64, {.real = 7})}};
  CHECK(values_of(pad_node(*this, x, {2, {zero, one}}, {2, {zero, zero}}, sevens)) ==
        doubles{7, 3, 1, 4, 7, 1, 5, 9});
  const id parts[] = {x, reduce(reducer::sum, x, only(1), true)};
  CHECK(values_of(concatenate_node(*this, parts, 2, 1, "concatenate")) == doubles{3, 1, 4, 8, 1, 5, 9, 15});
  CHECK(values_of(take_node(*this, x, iota(subtract(axis(0), one), {1, {number(2)}}), 1)) ==
        doubles{4, 3, 9, 1});
  slice_builder slice(*this, x);
  slice.pick(number(-1));
  slice.take_range(number(99), none, number(-2));
  CHECK(values_of(slice.finish()) == doubles{9, 1});
  CHECK_THROWS_AS(values_of(take_node(*this, x, iota(number(3), {}), 1)), index_error);
  CHECK_THROWS_AS(values_of(map(op::add, x, turned, 0, "add")), shape_error);
}

TEST_CASE("the verifier finds faults planted in a graph") {
  constexpr id moved = 1, added = 2, summed = 3;
  const auto after = [](auto plant) -> std::string {
    matrix_graph g;
    g.results.push(
        g.reduce(reducer::sum, g.map(op::add, g.x, reverse_axes(g, g.x, only(0))), only(1), false));
    plant(g);
    return verify(g) ? verify(g).text : "";
  };
  CHECK(after([](graph&) {}) == "");
  CHECK(after([](graph& g) { g.nodes[added].arguments[1] = summed; }) == "a node is before its argument");
  CHECK(after([](graph& g) { g.nodes[added].type = dtype::f32; }) == "an operation has the wrong type");
  CHECK(after([](graph& g) { g.nodes[added].arity = 1; }) == "an operation has the wrong number of operands");
  CHECK(after([](graph& g) { g.nodes[added].operation = op::bitwise_or; }) ==
        "an operation does not accept its operands' type");
  CHECK(after([](graph& g) { g.nodes[added].shape = no_dims; }) ==
        "an argument does not broadcast to its node");
  CHECK(after([](graph& g) { g.nodes[added].uniform = true; }) == "a node is wrongly marked as uniform");
  CHECK(after([](graph& g) { g.nodes[moved].shape = g.nodes[moved].index; }) == "a shape is malformed");
  CHECK(after([](graph& g) { g.nodes[moved].index = no_dims; }) ==
        "an index does not have its operand's rank");
  CHECK(after([](graph& g) { g.nodes[moved].guard = g.axis(2); }) ==
        "an index uses an axis that its node does not have");
  CHECK(after([](graph& g) { g.nodes[summed].keepdims = true; }) == "a reduction has the wrong shape");
  CHECK(after([](graph& g) { g.nodes[summed].axes = only(2); }) == "a reduced axis does not exist");
  CHECK(after([](graph& g) { g.checks.push({.value = g.axis(0)}); }) == "a check is malformed");
  CHECK(after([](graph& g) { g.results[0] = summed + 1; }) == "a root is not a node");
}

}  // namespace
}  // namespace einloom::detail
