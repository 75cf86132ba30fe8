// Element-wise stages: every layout, overlap, and the kernel that each gets.
#include <array>
#include <cstdint>

#include "cuda/cases.hpp"

using namespace einloom::cases;
using el::_;
using el::index_t;
using el::range;

namespace {

template <class T>
using matrix_view = el::cuda::view<T, 2>;

constexpr int layout_count = 7;

/// Random elements: dense, misaligned, with a longer pitch, every other column, reversed, transposed, and so
/// transposed that no vector is aligned.
template <class T>
matrix_view<T> laid_out(int layout, index_t rows, index_t columns, std::uint64_t seed) {
  const auto stored = [&](index_t r, index_t c) { return random_tensor<T>(seed, {r, c}, 0, 9); };
  switch (layout) {
    case 0: return stored(rows, columns).slice(_, _);
    case 1: return stored(rows, columns + 1).slice(_, range(1, _));
    case 2: return stored(rows, columns + 1).slice(_, range(0, columns));
    case 3: return stored(rows, 2 * columns).slice(_, range(_, _, 2));
    case 4: return stored(rows, columns).slice(range(_, _, -1), range(_, _, -1));
    case 5: return el::transpose(stored(columns, rows));
    default: return el::transpose(stored(columns, rows + 3).slice(_, range(3, _)));
  }
}

template <class T, class U>
void check_layouts() {
  const fewer_multiprocessors small(1);
  constexpr std::array<index_t, 2> shapes[] = {{0, 5},   {1, 1},    {1, 4099}, {300, 4},
                                               {3, 700}, {70, 144}, {133, 37}};
  for (const auto [rows, columns] : shapes) {
    for (int k = 0; k < 2 * layout_count; ++k) {
      const int first = k % layout_count, second = k < layout_count ? first : (3 * k + 1) % layout_count;
      const note shape("%ld x %ld, layouts %d and %d", rows, columns, first, second);
      const auto a = laid_out<T>(first, rows, columns, 1);
      const auto b = laid_out<U>(second, k % 3 == 1 ? 1 : rows, k % 5 == 3 ? 1 : columns, 2);
      const auto y = laid_out<U>(k < layout_count ? first : k % 2 * 5, rows, columns, 3);
      y = a * 3 + b;
      CHECK(matches(y, a * 3 + b, 1e-6));
    }
  }
}

constexpr auto sum_and_half = el::fuse([](auto a, auto b) { return el::tuple(a + b, a * 0.5F); });

constexpr auto ramp = el::fuse([](auto x) {
  return el::compute({x.extent(0), x.extent(1)},
                     [&](auto i, auto j) { return x(i, j / 2) + el::cast<float>(i * 7 + j % 3); });
});

}  // namespace

CASE("operands and results of any layout") {
  check_layouts<float, float>();
  check_layouts<std::uint8_t, double>();
}

CASE("strands of one lane stop at the end of a reversed operand") {
  const auto x = random_tensor<std::complex<double>>(1, {300});
  CHECK(matches(-x.slice(range(_, _, -1))));
}

CASE("a thread loops when there are more strands than blocks") {
  const fewer_multiprocessors small(1);
  const auto x = random_tensor<double>(1, {600001});
  el::cuda::tensor<double, 1> y;
  const auto log = launches_of([&] { y = -x; });
  CHECK(log.are({"map_kernel"}));
  CHECK(log.all[0].blocks == 512);
  CHECK(matches(y, -x));
}

CASE("a transposed operand goes through shared memory") {
  const auto a = laid_out<float>(5, 128, 256, 1), b = laid_out<float>(0, 128, 256, 2),
             y = laid_out<float>(0, 128, 256, 3);
  CHECK(launches_of([&] { y = a * 3 + b; }).are({"crossing_kernel"}));
#ifdef EINLOOM_EMULATED
  const auto counted = counted_launches_of([&] { y = a * 3 + b; }).all[0].counted;
  CHECK(counted.read.sectors * 32 == 2 * 4 * y.size());
  CHECK(counted.written.sectors * 32 == 4 * y.size());
  CHECK(counted.shared_read.wavefronts == counted.shared_read.ideal_wavefronts);
  CHECK(counted.shared_written.wavefronts == counted.shared_written.ideal_wavefronts);
#endif
}

CASE("positions past 32 bits") {
  constexpr index_t far = (index_t{1} << 31) + 48;
  auto bytes = el::empty<std::uint8_t, el::device>(far + 64);
  const auto ends = el::cuda::borrow(bytes.data(), {2, 50}, {far, 1});
  const auto x = random_tensor<std::uint8_t>(1, {2, 50}, 0, 100);
  ends = x + 1;
  const el::cuda::tensor<std::uint8_t, 2> back = ends + 1;
  CHECK(matches(back, x + 2));
  CHECK(close(bytes.slice(range(far, far + 50)), reference(x.slice(1) + 1)[0]));
}

CASE("guards, lookups and indices") {
  for (const auto [rows, columns] : {std::array<index_t, 2>{1, 1}, {5, 64}, {33, 19}}) {
    const note shape("%ld x %ld", rows, columns);
    const auto x = random_tensor<float>(1, {rows, columns});
    const auto indices =
        random_tensor<std::int32_t>(2, {45}, static_cast<double>(-rows), static_cast<double>(rows - 1));
    CHECK(matches(el::pad(x, {{1, 2}, {4, 3}}, 9)));
    CHECK(matches(el::concatenate(el::tuple(x, x * 2), el::axis<1>)));
    CHECK(matches(el::take(x, indices, el::axis<0>)));
    CHECK(matches(el::roll(x, -5, el::axis<1>)));
    CHECK(matches(ramp(x)));
  }
}

CASE("any overlap gives the result of a copy") {
  auto x = random_tensor<float>(1, {70, 70});
  const auto check = [&](const matrix_view<float>& to, const matrix_view<float>& from, std::size_t launches) {
    const auto wanted = reference(from * 3 + to);
    CHECK(launches_of([&] { to = from * 3 + to; }).are(launches));
    CHECK(close(to, wanted[0], 1e-6));
  };
  check(x.slice(_, _), x.slice(_, _), 1);
  check(x.slice(_, _), el::transpose(x), 2);
  check(x.slice(_, range(1, _)), x.slice(_, range(_, -1)), 2);
  check(x.slice(range(_, _, -1), _), x.slice(range(0, 1), _), 2);
}

CASE("a diverted result is read through a boundary rule by a later kernel") {
  constexpr auto spread = el::fuse([](auto x) {
    const auto y = el::exp(el::flip(x, el::axis<0>));
    const auto edged = el::extend(y, el::reflect);
    return el::tuple(y, el::compute({x.extent(0), 2 * x.extent(1)}, [&](auto i, auto j) {
                       return edged(i, j / 2 - 1) - edged(i, j / 2 + 1);
                     }));
  });
  auto x = random_tensor<double>(1, {40, 6});
  el::cuda::tensor<double, 2> z;
  const auto wanted = reference(spread(x));
  el::tie(x, z) = spread(x);
  CHECK(close(x, wanted[0], {1e-5, 1e-5}));
  CHECK(close(z, wanted[1], {1e-5, 1e-5}));
}

CASE("a result is broadcast into a larger destination") {
  const auto row = random_tensor<float>(1, {1, 12});
  for (int layout = 0; layout < layout_count; ++layout) {
    const auto y = laid_out<float>(layout, 9, 12, 2);
    y = -row;
    CHECK(matches(y, -el::broadcast_to(row, 9, 12)));
    y = 2.5F;
    CHECK(close(y, std::vector<double>(9 * 12, 2.5)));
  }
}

CASE("several results share a kernel, unless their shapes differ") {
  const auto b = random_tensor<float>(2, {40, 36});
  for (const index_t rows : {40, 1}) {
    const auto a = random_tensor<float>(1, {rows, 36});
    std::tuple<el::cuda::tensor<float, 2>, el::cuda::tensor<float, 2>> both;
    CHECK(launches_of([&] { el::tie(both) = sum_and_half(a, b); }).are(rows == 40 ? 1 : 2));
    CHECK(matches(both, sum_and_half(a, b)));
  }
}

constexpr auto reaches_limit = el::fuse([](auto x) {
  const auto by_position =
      el::compute({x.extent(0)}, [](auto i) { return el::maximum(el::minimum(i - 20, 8), 0) == 8; });
  return el::tuple(el::maximum(el::minimum(x, 8), 0) == 8, el::clip(x, 0, 8) == 8, by_position);
});

CASE("a clamped integer compares as it should") {
  const auto x = random_tensor<std::int32_t>(1, {300}, -20, 20);
  std::tuple<el::cuda::tensor<bool, 1>, el::cuda::tensor<bool, 1>, el::cuda::tensor<bool, 1>> all;
  el::tie(all) = reaches_limit(x);
  CHECK(matches(all, reaches_limit(x)));
}

CASE("a fixed operand keeps the values that it had") {
  el::fixed<float, 3> weights{1, 2, 3};
  const auto x = random_tensor<float>(1, {50, 3});
  const auto weighted = x * weights;
  el::cuda::tensor<float, 2> y;
  const auto prepared = el::prepare(y, weighted);
  weights(0) = 100;
  prepared.run();
  CHECK(matches(y, weighted));

  // A packed operand is an input too, and comes before the fixed one.
  y = el::pack(x) * weights;
  CHECK(matches(y, x * weights));
}
