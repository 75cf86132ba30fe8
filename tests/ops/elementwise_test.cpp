// Element-wise operations: special values, promotion and every element type.
#include <complex>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;

using std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
    std::uint64_t;
template <class T>
using of = el::tensor<T, 1>;

TEST_CASE("special values do not depend on the lane") {
  for (const index_t n : lengths) {
    CAPTURE(n);
    CHECK(contents(el::exp(cycle(n, {-infinity, 88.5, 89}))) ==
          repeating(n, {0, 2.7230877e38, infinity}).within(1e-5));
    CHECK(contents(el::log(cycle(n, {0, -1, infinity}))) ==
          repeating(n, {-infinity, not_a_number, infinity}));
    CHECK(contents(el::sin(cycle(n, {1e10, infinity, 1}))) ==
          repeating(n, {-0.48750603, not_a_number, 0.84147098}).within(1e-5));
    CHECK(contents(el::tanh(cycle(n, {100}))) == repeating(n, {1}));
    CHECK(contents(el::sqrt(cycle(n, {-0.F, 4, -1}))) == repeating(n, {-0., 2, not_a_number}));
    CHECK(contents(el::pow(cycle(n, {0, 0, -0.F, -2, 1, not_a_number, 2}),
                           cycle(n, {0, -1, -1, 3, not_a_number, 0, 2}))) ==
          repeating(n, {1, infinity, -infinity, -8, 1, 1, 4}));
    CHECK(contents(el::maximum(cycle(n, {not_a_number, 1, 2}), cycle(n, {1, not_a_number, 3}))) ==
          repeating(n, {not_a_number, not_a_number, 3}));
    CHECK(contents(el::clip(cycle(n, {not_a_number, -5, 0.5, 9, 1}), 0, 1)) ==
          repeating(n, {not_a_number, 0, 0.5, 1, 1}));
  }
}

TEST_CASE("promotion is NumPy's") {
  CHECK(contents<uint64_t>(el::sum(of<uint8_t>{200, 100})) == scalar(300));
  CHECK(contents<int64_t>(el::sum(of<bool>{true, true})) == scalar(2));
  CHECK(contents<double>(el::mean(of<int32_t>{1, 2})) == scalar(1.5));
  for (const index_t n : lengths) {
    CHECK(contents<uint8_t>(cycle<uint8_t>(n, {200}) + cycle<uint8_t>(n, {100})) == repeating(n, {44}));
    CHECK(contents<int16_t>(cycle<uint8_t>(n, {200}) + cycle<int8_t>(n, {100})) == repeating(n, {300}));
    CHECK(contents<bool>(cycle<int32_t>(n, {-1, 1, 2}) < cycle<uint32_t>(n, {1})) == repeating(n, {1, 0, 0}));
    CHECK(contents<bool>(cycle<int64_t>(n, {-1, INT64_MAX, 2}) <
                         cycle<uint64_t>(n, {1, uint64_t{1} << 63, 2})) == repeating(n, {1, 1, 0}));
    CHECK(contents<double>(cycle<int8_t>(n, {3}) * 0.5) == repeating(n, {1.5}));
    CHECK(contents<float>(cycle<int8_t>(n, {3}) * 0.5F) == repeating(n, {1.5}));
    CHECK(contents<double>(cycle<int32_t>(n, {7, 1}) / cycle<int32_t>(n, {2, 0})) ==
          repeating(n, {3.5, infinity}));
    CHECK(contents<int32_t>(cycle<int32_t>(n, {-7, 7, 1, INT32_MIN}) % cycle<int32_t>(n, {3, -3, 0, -1})) ==
          repeating(n, {2, -2, 0, 0}));
    CHECK(contents<int8_t>(el::cast<int8_t>(cycle(n, {-1.9F, 1e9, not_a_number}))) ==
          repeating(n, {-1, 127, 0}));
  }
  CHECK(contents<bool>(of<uint8_t>{0, 255} < 300 && of<uint8_t>{0, 255} != -1) == line({1, 1}));
}

template <class T>
const of<T>& some();
template <class T, class Expression>
constexpr bool holds = std::is_same_v<typename Expression::value_type, T>;

static_assert(holds<float, decltype(some<int32_t>() + some<float>())>);
static_assert(holds<double, decltype(some<uint64_t>() + some<int64_t>())>);
static_assert(holds<float, decltype(some<float>() * 2.0)>);
static_assert(holds<float, decltype(some<el::float16>() * some<el::bfloat16>())>);
static_assert(holds<el::float16, decltype(some<el::float16>() * 2.0)>);
static_assert(holds<int64_t, decltype(some<bool>() + 1)>);
static_assert(holds<bool, decltype(some<bool>() + some<bool>())>);
static_assert(holds<uint8_t, decltype(-some<uint8_t>() << 1)>);
static_assert(holds<double, decltype(el::sqrt(some<int32_t>()))>);
static_assert(holds<int32_t, decltype(el::floor(some<int32_t>()))>);
static_assert(holds<float, decltype(el::where(some<bool>(), some<float>(), 0.0))>);
static_assert(holds<std::complex<float>, decltype(some<float>() * std::complex<double>())>);
static_assert(holds<float, decltype(el::var(some<std::complex<float>>()))>);
static_assert(holds<int64_t, decltype(el::cumsum(some<int8_t>()))>);

template <class T>
void check_arithmetic() {
  for (const index_t n : lengths) {
    const auto a = cycle<T>(n, {T(1), T(2), T(5)}), b = cycle<T>(n, {T(3), T(2), T(4)});
    CHECK(contents<T>(el::where(a < b, a * b, a - b + 1)) == repeating(n, {3, 1, 2}));
  }
}

TEST_CASE("every real element type has arithmetic") {
  []<class... Types>(Types...) { (check_arithmetic<Types>(), ...); }(
      int8_t{}, int16_t{}, int32_t{}, int64_t{}, uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{}, el::float16{},
      el::bfloat16{}, float{}, double{});
}

TEST_CASE("complex numbers have arithmetic") {
  for (const index_t n : lengths) {
    const auto z = cycle<std::complex<float>>(n, {{3, 4}, {0, -2}, {1, 0}});
    CHECK(contents(el::abs(z) + el::imag(z * z)) == repeating(n, {29, 2, 1}).within(1e-6));
  }
  const of<std::complex<double>> z{{3, 4}, {1, -2}};
  CHECK(el::mean(el::conj(z) / std::complex<double>(0, 1)).item() == std::complex<double>(-1, -2));
}

constexpr auto tempting =
    el::fuse([](auto x) { return el::tuple(x * 0, x - x, x + 0, (x + 1e8) - 1e8, el::log(el::exp(x))); });

TEST_CASE("rewrites keep NaN, infinity and the sign of zero") {
  for (const index_t n : lengths) {
    const auto [times_zero, less_itself, plus_zero, absorbed, undone] =
        el::eval(tempting(cycle(n, {infinity, not_a_number, -1, -0.F, 100})));
    CHECK(contents(times_zero) == repeating(n, {not_a_number, not_a_number, -0., -0., 0}));
    CHECK(contents(less_itself) == repeating(n, {not_a_number, not_a_number, 0, 0, 0}));
    CHECK(contents(plus_zero) == repeating(n, {infinity, not_a_number, -1, 0, 100}));
    CHECK(contents(absorbed) == repeating(n, {infinity, not_a_number, 0, 0, 96}));
    CHECK(contents(undone) == repeating(n, {infinity, not_a_number, -1, 0, infinity}).within(1e-6));
  }
}

}  // namespace
