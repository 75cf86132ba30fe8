// The kernels for bytes against plain loops, in random extents and layouts. A quarter of the bytes are
// extreme, so an instruction that saturates would show.
#include <cstdint>
#include <limits>

#include <catch2/catch_test_macros.hpp>

#include <einloom/nn.hpp>

#include "support/strided.hpp"

namespace {

/// A target with VNNI's instruction, done lane by lane.
struct with_byte_dot : einloom::detail::native {};

}  // namespace

template <>
struct einloom::detail::simd::byte_dot<with_byte_dot> {
  static constexpr bool exists = true, signed_left = false;

  EINLOOM_NOINLINE static words add(words sum, words left, words right) {
    for (int shift = 0; shift < 32; shift += 8)
      sum += (left >> shift & 255) * (((right >> shift & 255) ^ 128) - 128);
    return sum;
  }
};

namespace {

using namespace support;
using std::int8_t, std::uint8_t;

template <class T>
T any_byte(random_source& random) {
  using limits = std::numeric_limits<T>;
  return random.one_in(4) ? random.pick({limits::min(), limits::max()}) : static_cast<T>(random.below(256));
}

template <class T, std::size_t Rank>
strided<T, Rank> any_bytes(random_source& random, const std::array<index_t, Rank>& shape) {
  strided<T, Rank> made(random, shape);
  for (T& x : made.memory) x = any_byte<T>(random);
  return made;
}

/// `expected` gets the sums of `term(g, h, i, j, n, k, l)`.
template <class T, class Term>
void sum_terms(strided<T, 5>& expected, index_t ks, index_t ls, Term term) {
  const auto [gs, hs, is, js, ns] = expected.shape;
  for (index_t row = 0; row < gs * hs * is; ++row) {
    for (index_t column = 0; column < js * ns; ++column) {
      const index_t g = row / is / hs, h = row / is % hs, i = row % is, j = column / ns, n = column % ns;
      T sum{};
      for (index_t k = 0; k < ks; ++k) {
        for (index_t l = 0; l < ls; ++l) sum += term(g, h, i, j, n, k, l);
      }
      expected(g, h, i, j, n) = sum;
    }
  }
}

/// Its zero points vary with one axis of the rows, and one of the columns.
constexpr auto centred = el::fuse([](auto a, auto a_zero, auto b, auto b_zero) {
  const auto less = [](auto x, auto zero) { return el::cast<int>(x) - el::cast<int>(zero); };
  return el::einsum<"ghikl,gkljn->ghijn">(less(a, el::expand_dims(a_zero, el::axes<1, 2>)), less(b, b_zero));
});

template <class Target>
void check_integers(std::uint64_t seed) {
  random_source random(seed);
  const auto [gs, hs, is, js, ns, ks, ls] = random_extents<7>(random, random.one_in(8) ? 3'000'000 : 100'000);
  CAPTURE(seed, gs, hs, is, js, ns, ks, ls);
  auto a = any_bytes<uint8_t, 5>(random, {gs, hs, is, ks, ls});
  auto b = any_bytes<int8_t, 5>(random, {gs, ks, ls, js, ns});
  auto a_zero = any_bytes<uint8_t, 1>(random, {is});
  auto b_zero = any_bytes<int8_t, 1>(random, {ns});
  if (random.one_in(3)) std::ranges::fill(a_zero.memory, 0);
  if (random.one_in(3)) std::ranges::fill(b_zero.memory, 0);
  strided<int, 5> found(random, {gs, hs, is, js, ns}, false), expected = found;
  const auto e = centred(a.span(), a_zero.span(), b.span(), b_zero.span());
  el::assign<el::span<int, 5>, decltype(e)&, Target>(found.span(), e,
                                                     el::cpu{.threads = random.between(1, 4)});
  sum_terms(expected, ks, ls,
            [&](index_t g, index_t h, index_t i, index_t j, index_t n, index_t k, index_t l) {
              return (a(g, h, i, k, l) - a_zero(i)) * (b(g, k, l, j, n) - b_zero(n));
            });
  REQUIRE((found.memory == expected.memory));
}

TEST_CASE("products of bytes are exact, and write nothing else") {
  for_each_seed(300, check_integers<el::detail::native>);
}

TEST_CASE("so are those that take four bytes a step, and correct for signs and zero points afterwards") {
  for_each_seed(200, check_integers<with_byte_dot>);
}

TEST_CASE("floats times bytes are exact where their sums are") {
  for_each_seed(300, [](std::uint64_t seed) {
    random_source random(seed);
    const auto [gs, hs, is, js, ns, ks, ls] =
        random_extents<7>(random, random.one_in(8) ? 2'000'000 : 100'000);
    CAPTURE(seed, gs, hs, is, js, ns, ks, ls);
    strided<float, 5> a(random, {gs, hs, is, ks, ls}), found(random, {gs, hs, is, js, ns}, false),
        expected = found;
    auto b = any_bytes<int8_t, 5>(random, {gs, ks, ls, js, ns});
    const int zero = any_byte<int8_t>(random) / (ks * ls > 20'000 ? 128 : 1);
    el::assign(found.span(), general(a.span(), el::dequantize(b.span(), 0.5F, zero)),
               el::cpu{.threads = random.between(1, 4)});
    sum_terms(expected, ks, ls,
              [&](index_t g, index_t h, index_t i, index_t j, index_t n, index_t k, index_t l) {
                return a(g, h, i, k, l) * static_cast<float>(b(g, k, l, j, n) - zero) / 2;
              });
    REQUIRE((found.memory == expected.memory));
  });
}

TEST_CASE("packed bytes are read in their quads, and a zero point that is no byte still counts") {
  for_each_seed(200, [](std::uint64_t seed) {
    random_source random(seed);
    auto [m, n, k] = random_extents<3>(random, 1'500'000);
    if (random.one_in(2)) k = (k + 3) / 4 * 4;
    CAPTURE(seed, m, n, k);
    auto a = any_bytes<int8_t, 2>(random, {m, k}), b = any_bytes<int8_t, 2>(random, {k, n});
    const int zero = random.pick({0, -128, 127, 128, 40'000});
    const array expected = grid_of(m, n, [&, count = k](index_t i, index_t j) {
      index_t sum = 0;
      for (index_t t = 0; t < count; ++t) sum += index_t{a(i, t) - zero} * b(t, j);
      return static_cast<int>(sum);
    });
    REQUIRE(contents<int>(el::matmul(el::cast<int>(a.span()) - zero, el::pack(b.span()))) == expected);
  });
}

TEST_CASE("a few rows of floats read bytes in each layout, and threads change no bit") {
  for_each_seed(120, [](std::uint64_t seed) {
    random_source random(seed);
    const auto m = random.between<index_t>(1, 14), n = random.pick<index_t>({5, 64, 83, 600, 4200}),
               k = random.pick<index_t>({3, 36, 131, n < 1000 ? 2100 : 260});
    CAPTURE(seed, m, n, k);
    const auto x = sample(1, m, k);
    auto w = any_bytes<uint8_t, 2>(random, {k, n});
    auto zero = any_bytes<uint8_t, 1>(random, {n});
    const auto product = [&](const el::tensor<float, 2>& rows, int threads) {
      const auto with = [&](const auto& bytes) {
        return contents(el::eval(el::matmul(rows, el::dequantize(bytes, 1, zero.span(), el::axis<1>)),
                                 el::cpu{.threads = threads}));
      };
      return seed % 3 == 0 ? with(el::pack(w.span())) : with(w.span());
    };
    REQUIRE(product(x, 1) == grid_of(m, n, [&](index_t i, index_t j) {
                               double sum = 0;
                               for (index_t t = 0; t < k; ++t) sum += double{x(i, t)} * (w(t, j) - zero(j));
                               return sum;
                             }).within(1e-9));
    auto sevenths = x;
    std::for_each_n(sevenths.data(), sevenths.size(), [](float& value) { value /= 7; });
    REQUIRE(product(sevenths, random.between(2, 4)) == product(sevenths, 1));
  });
}

TEST_CASE("a convolution of bytes pads with the zero point, in groups and with frozen weights") {
  for_each_seed(150, [](std::uint64_t seed) {
    random_source random(seed);
    const auto groups = random.pick<index_t>({1, 1, 2, 5, 19}),
               inputs = groups > 5 ? 1 : random.pick<index_t>({1, 3, 16, 36}),
               outputs = groups > 5 ? 1 : random.pick<index_t>({1, 7, 16, 80 / groups}),
               side = random.between<index_t>(1, 3), stride = random.between<index_t>(1, 2),
               padding = random.between<index_t>(0, 2), height = random.between<index_t>(3, 14),
               width = random.between<index_t>(3, 30);
    CAPTURE(seed, groups, inputs, outputs, side, stride, padding, height, width);
    auto x = any_bytes<uint8_t, 4>(random, {2, groups * inputs, height, width});
    auto w = any_bytes<int8_t, 4>(random, {groups * outputs, inputs, side, side});
    auto w_zero = any_bytes<int8_t, 1>(random, {groups * outputs});
    const auto zero = any_byte<uint8_t>(random);
    el::tensor<float, 4> found;
    el::prepare(found,
                el::nn::conv2d(el::dequantize(x.span(), 2, zero),
                               el::freeze(el::dequantize(w.span(), 0.25, w_zero.span(), el::axis<0>)),
                               {.stride = stride, .padding = padding, .groups = groups}),
                el::cpu{.threads = random.between(1, 3)})
        .run();
    const index_t rows = (height + 2 * padding - side) / stride + 1,
                  columns = (width + 2 * padding - side) / stride + 1;
    array expected = grid_of(2 * groups * outputs, rows * columns, [&](index_t image, index_t pixel) {
      const index_t n = image / (groups * outputs), o = image % (groups * outputs);
      int sum = 0;
      for (index_t tap = 0; tap < side * side; ++tap) {
        const index_t i = pixel / columns * stride + tap / side - padding,
                      j = pixel % columns * stride + tap % side - padding;
        for (index_t c = 0; c < inputs && i >= 0 && i < height && j >= 0 && j < width; ++c)
          sum +=
              (x(n, o / outputs * inputs + c, i, j) - zero) * (w(o, c, tap / side, tap % side) - w_zero(o));
      }
      return static_cast<float>(sum) / 2;
    });
    expected.shape = {2, groups * outputs, rows, columns};
    REQUIRE(contents(found) == expected);
  });
}

}  // namespace
