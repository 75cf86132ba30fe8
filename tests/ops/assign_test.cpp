// The rules of assignment, and the ways to evaluate.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <sstream>
#include <tuple>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <einloom/io/npy.hpp>

#include "support/arrays.hpp"

// The sanitizers have their own malloc.
#if defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif
#if defined(__GLIBC__) && !SANITIZED && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define COUNTS_ALLOCATIONS
static std::atomic<long> allocations;
extern "C" void* __libc_malloc(std::size_t) noexcept;
extern "C" void* __libc_calloc(std::size_t, std::size_t) noexcept;
extern "C" void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
extern "C" void* calloc(std::size_t count, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}
#endif

namespace {

using namespace support;
using el::_;
using el::axis;
using el::range;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a tensor takes the shape of a result of its rank, and anything else is broadcast") {
  const matrix row{{1, 2}};
  matrix y = el::zeros<float>(2, 2);
  y += row;
  CHECK(contents(y) == grid(2, 2, {1, 2, 1, 2}));
  y.slice(_, _) = row * 2;
  CHECK(contents(y) == grid(2, 2, {2, 4, 2, 4}));
  y = row.slice(0) * 3;
  CHECK(contents(y) == grid(2, 2, {3, 6, 3, 6}));
  y = 7;
  CHECK(contents(y) == grid(2, 2, {7, 7, 7, 7}));
  y = row * 2;
  CHECK(contents(y) == grid(1, 2, {2, 4}));
  const float* const before = y.data();
  y = y * 2;
  CHECK(y.data() == before);
}

TEST_CASE("views and spans of any strides are written in place") {
  for (const index_t n : lengths) {
    const vector x = sample(1, n);
    vector y = el::ones<float>(2 * n + 1);
    const auto odd = y.slice(range(1, _, 2));
    odd = x * 3;
    CHECK(contents(y) == line_of(2 * n + 1, [&](auto i) { return i % 2 == 1 ? x(i / 2) * 3 : 1; }));
    el::assign(el::borrow(y.data() + 1, n), el::flip(x));
    CHECK(contents(y.slice(range(n + 1))) == line_of(n + 1, [&](auto i) { return i == 0 ? 1 : x(n - i); }));
  }
}

TEST_CASE("a shape error names the operation and both shapes, and nothing is written") {
  const matrix a = el::ones<float>(2, 3), b = el::ones<float>(2, 4);
  matrix y{{5, 6}};
  CHECK_THROWS_AS(y = a + b, el::shape_error);
  CHECK_THROWS_WITH(y = a + b, "add: shapes (2, 3) and (2, 4) do not broadcast");
  CHECK_THROWS_WITH(y.slice(_, _) = a * 2, ContainsSubstring("assign") && ContainsSubstring("(2, 3)") &&
                                               ContainsSubstring("(1, 2)"));
  CHECK_THROWS_AS(y += el::ones<float>(3, 2), el::shape_error);
  CHECK_THROWS_AS((a + b).shape(), el::shape_error);
  CHECK_THROWS_AS(el::tie(y, y.slice(_, _)) = el::tuple(a * 2, b * 2), el::shape_error);
  CHECK(contents(y) == grid(1, 2, {5, 6}));
}

TEST_CASE("an integer scalar must fit") {
  el::tensor<std::uint8_t, 1> y{1, 2};
  CHECK_THROWS_AS(y = 256, el::error);
  CHECK_THROWS_AS(y += -1, el::error);
  CHECK_THROWS_AS(y += 300, el::error);
  y += 255;
  CHECK(contents<std::uint8_t>(y) == line({0, 1}));
}

template <class Weight, class Bias>
struct layer {
  Weight weight;
  Bias bias;
};

constexpr auto descend = el::fuse([](auto layers, auto rate) {
  for (auto& each : layers) {
    each.weight -= rate * each.bias;
    each.bias *= 2;
  }
  return layers;
});

TEST_CASE("structs and arrays are arguments, results and destinations") {
  using dense = layer<matrix, vector>;
  std::array<dense, 2> layers{dense{{{1, 2}, {3, 4}}, {2, 4}}, dense{{{1}}, {8}}};
  const std::array<dense, 2> next = el::eval(descend(layers, 0.5));
  el::tie(layers) = descend(layers, 0.5);
  for (const auto& found : {next, layers}) {
    CHECK(contents(found[0].weight) == grid(2, 2, {0, 0, 2, 2}));
    CHECK(contents(found[0].bias) == line({4, 8}));
    CHECK(contents(found[1].weight) == grid(1, 1, {-3}));
    CHECK(contents(found[1].bias) == line({16}));
  }
}

constexpr auto sum_and_length = el::fuse([](auto pair) {
  const auto& [a, b] = pair;
  return std::tuple(a + b, a.extent(0));
});

TEST_CASE("tuples are arguments and results") {
  const vector a{1, 2}, b{10, 20};
  const std::tuple<vector, el::tensor<index_t, 0>> both = el::eval(sum_and_length(std::tie(a, b)));
  CHECK(contents(std::get<0>(both)) == line({11, 22}));
  CHECK(std::get<1>(both).item() == 2);
  const auto [total, length] = sum_and_length(el::tuple(a, b));
  CHECK(contents(total * length) == line({22, 44}));
}

constexpr auto centre = el::fuse([](auto x) { return x - el::max(x, axis<0>); });

TEST_CASE("a prepared evaluation reads the present elements and owns its buffers") {
  matrix x{{1, 5}, {2, 3}}, y;
  const auto prepared = el::prepare(y, centre(x));
  prepared.run();
  CHECK(contents(y) == grid(2, 2, {-1, 0, 0, -2}));
  x(0, 0) = 9;
  x = matrix{};
  prepared.run();
  CHECK(contents(y) == grid(2, 2, {0, 0, -7, -2}));
  CHECK_THROWS_AS(el::prepare(y.slice(_, _), centre(el::ones<float>(3, 3))), el::shape_error);
}

TEST_CASE("scratch comes from the workspace") {
  const matrix old = sample(2, 300, 300);
  matrix y = old;
  const auto e = el::transpose(y) * 2;
  std::vector<std::byte> buffer(el::workspace_bytes(y, e));
  CHECK_THROWS_AS(el::assign(y, e, el::cpu{.workspace = {buffer.data(), 8}}), el::error);
  el::assign(y, e, el::cpu{.workspace = buffer});
  CHECK(contents(y) == grid_of(300, 300, [&](auto i, auto j) { return old(j, i) * 2; }));
  CHECK(buffer != std::vector<std::byte>(buffer.size()));
}

TEST_CASE("an expression is read, printed and saved") {
  const matrix x{{1, 2}, {3, 4.25}};
  const auto e = x * 2;
  CHECK(e.size() == 4);
  CHECK(e.at(-1, 0) == 6);
  CHECK_THROWS_AS(e.at(2, 0), el::index_error);
  CHECK(static_cast<double>(el::sum(e)) == 20.5);
  CHECK(static_cast<bool>(el::all(e > x)));
  std::ostringstream text;
  text << e << ' ' << el::sum(e);
  CHECK(text.str() == "[[2.  4. ]\n [6.  8.5]] 20.5");
  el::save_npy("expression.npy", e);
  CHECK(contents(el::load_npy<float, 2>("expression.npy")) == grid(2, 2, {2, 4, 6, 8.5}));
}

#if defined(COUNTS_ALLOCATIONS)
TEST_CASE("evaluation allocates nothing after its first call, or with a workspace", "[cpu]") {
  const el::scope serial{el::cpu{.threads = 1}};
  const matrix small = sample(3, 300, 300), large = sample(4, 1500, 1500);
  matrix y, z = large;
  const auto evaluate = [&] {
    y = centre(small);
    y = el::transpose(y) * 2;
    return el::sum(y * 2).item();
  };
  const long at_first = allocations;
  evaluate();
  const auto prepared = el::prepare(y, centre(small));
  std::vector<std::byte> buffer(el::workspace_bytes(z, el::transpose(z) * 2));
  const long warm = allocations;
  evaluate();
  prepared.run();
  el::assign(z, el::transpose(z) * 2, el::cpu{.workspace = buffer});
  const long at_last = allocations;
  CHECK(warm > at_first);
  CHECK(at_last == warm);
}
#endif

}  // namespace
