// The expected values in calls to `check` are NumPy 2's (SciPy's for erf and erfc), to 15 digits.
#include <einloom/graph/scalar_forms.hpp>

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include <catch2/catch_test_macros.hpp>

namespace einloom::detail {
namespace {

using complex = std::complex<double>;
template <class T>
using values = std::vector<T>;

constexpr double inf = infinity_of<double>, nan = nan_of<double>;
constexpr std::int64_t lowest = lowest_of<std::int64_t>;

template <class T>
bool matches(T value, T expected) {
  if constexpr (complex_float<T>) {
    return matches(value.real(), expected.real()) && matches(value.imag(), expected.imag());
  } else if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(expected)) return std::isnan(value);
    if (std::isinf(expected)) return value == expected;
    return std::signbit(value) == std::signbit(expected) &&
           std::abs(value - expected) <= 1e-14 * std::abs(expected);
  } else {
    return value == expected;
  }
}

template <op Op, class T, class... Rest>
void check(const values<result_of<Op, T>>& expected, const values<T>& a, const Rest&... rest) {
  REQUIRE(expected.size() == a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto value = apply<Op>(a[i], rest[i]...);
    static_assert(std::is_same_v<decltype(value), const result_of<Op, T>>);
    if (!matches(value, expected[i])) FAIL_CHECK(row_of(Op).name << " of case " << i << " gave " << +value);
  }
}

}  // namespace

TEST_CASE("bools") {
  const values<bool> a{false, false, true, true}, b{false, true, false, true};
  check<op::equal>({true, false, false, true}, a, b);
  check<op::not_equal>({false, true, true, false}, a, b);
  check<op::less>({false, true, false, false}, a, b);
  check<op::less_equal>({true, true, false, true}, a, b);
  check<op::maximum>({false, true, true, true}, a, b);
  check<op::minimum>({false, false, false, true}, a, b);
  check<op::fmax>({false, true, true, true}, a, b);
  check<op::fmin>({false, false, false, true}, a, b);
  check<op::bitwise_and>({false, false, false, true}, a, b);
  check<op::bitwise_or>({false, true, true, true}, a, b);
  check<op::bitwise_xor>({false, true, true, false}, a, b);
  check<op::invert>({true, true, false, false}, a);
  check<op::add>({false, true, true, true}, a, b);
  check<op::multiply>({false, false, false, true}, a, b);
  check<op::abs>({false, false, true, true}, a);
}

TEST_CASE("signed bytes") {
  const values<std::int8_t> a{7, -7, 7, -7, -128, -128, 100, 5, -5, 0}, b{2, 2, -2, -2, -1, 7, 100, 0, 8, 0};
  check<op::add>({9, -5, 5, -9, 127, -121, -56, 5, 3, 0}, a, b);
  check<op::subtract>({5, -9, 9, -5, -127, 121, 0, 5, -13, 0}, a, b);
  check<op::multiply>({14, -14, -14, 14, -128, -128, 16, 0, -40, 0}, a, b);
  check<op::floor_divide>({3, -4, -4, 3, -128, -19, 1, 0, -1, 0}, a, b);
  check<op::remainder>({1, 1, -1, -1, 0, 5, 0, 0, 3, 0}, a, b);
  check<op::fmod>({1, -1, 1, -1, 0, -2, 0, 0, -5, 0}, a, b);
  check<op::negative>({-7, 7, -7, 7, -128, -128, -100, -5, 5, 0}, a);
  check<op::abs>({7, 7, 7, 7, -128, -128, 100, 5, 5, 0}, a);
  check<op::sign>({1, -1, 1, -1, -1, -1, 1, 1, -1, 0}, a);
  check<op::left_shift>({28, -28, 0, 0, 0, 0, 0, 5, 0, 0}, a, b);
  check<op::right_shift>({1, -2, 0, -1, -1, -1, 0, 5, -1, 0}, a, b);
  check<op::equal>({false, false, false, false, false, false, true, false, false, true}, a, b);
  check<op::not_equal>({true, true, true, true, true, true, false, true, true, false}, a, b);
  check<op::less>({false, true, false, true, true, true, false, false, true, false}, a, b);
  check<op::less_equal>({false, true, false, true, true, true, true, false, true, true}, a, b);
  check<op::maximum>({7, 2, 7, -2, -1, 7, 100, 5, 8, 0}, a, b);
  check<op::minimum>({2, -7, -2, -7, -128, -128, 100, 0, -5, 0}, a, b);
  check<op::fmax>({7, 2, 7, -2, -1, 7, 100, 5, 8, 0}, a, b);
  check<op::fmin>({2, -7, -2, -7, -128, -128, 100, 0, -5, 0}, a, b);
  check<op::bitwise_and>({2, 0, 6, -8, -128, 0, 100, 0, 8, 0}, a, b);
  check<op::bitwise_or>({7, -5, -1, -1, -1, -121, 100, 5, -5, 0}, a, b);
  check<op::bitwise_xor>({5, -5, -7, 7, 127, -121, 0, 5, -13, 0}, a, b);
  check<op::invert>({-8, 6, -8, 6, 127, 127, -101, -6, 4, -1}, a);
}

TEST_CASE("uint16, which C++ promotes to int") {
  const values<std::uint16_t> a{65535, 65535, 3, 1, 0, 40000}, b{65535, 15, 16, 0, 0, 2};
  check<op::add>({65534, 14, 19, 1, 0, 40002}, a, b);
  check<op::subtract>({0, 65520, 65523, 1, 0, 39998}, a, b);
  check<op::multiply>({1, 65521, 48, 0, 0, 14464}, a, b);
  check<op::floor_divide>({1, 4369, 0, 0, 0, 20000}, a, b);
  check<op::remainder>({0, 0, 3, 0, 0, 0}, a, b);
  check<op::fmod>({0, 0, 3, 0, 0, 0}, a, b);
  check<op::negative>({1, 1, 65533, 65535, 0, 25536}, a);
  check<op::abs>({65535, 65535, 3, 1, 0, 40000}, a);
  check<op::sign>({1, 1, 1, 1, 0, 1}, a);
  check<op::left_shift>({0, 32768, 0, 1, 0, 28928}, a, b);
  check<op::right_shift>({0, 1, 0, 1, 0, 10000}, a, b);
  check<op::pow>({65535, 65535, 55105, 1, 1, 4096}, a, b);
  check<op::less>({false, false, true, false, false, false}, a, b);
  check<op::invert>({0, 0, 65532, 65534, 65535, 25535}, a);
}

TEST_CASE("int64 at its limits") {
  const values<std::int64_t> a{lowest, lowest, 9223372036854775807, -3}, b{-1, 63, 64, 0};
  check<op::add>({9223372036854775807, -9223372036854775745, -9223372036854775745, -3}, a, b);
  check<op::subtract>({-9223372036854775807, 9223372036854775745, 9223372036854775743, -3}, a, b);
  check<op::multiply>({lowest, lowest, -64, 0}, a, b);
  check<op::floor_divide>({lowest, -146402730743726601, 144115188075855871, 0}, a, b);
  check<op::remainder>({0, 55, 63, 0}, a, b);
  check<op::fmod>({0, -8, 63, 0}, a, b);
  check<op::negative>({lowest, lowest, -9223372036854775807, 3}, a);
  check<op::abs>({lowest, lowest, 9223372036854775807, 3}, a);
  check<op::sign>({-1, -1, 1, -1}, a);
  check<op::left_shift>({0, 0, 0, -3}, a, b);
  check<op::right_shift>({-1, -1, 0, -3}, a, b);
}

TEST_CASE("integer powers wrap") {
  const values<std::int8_t> a{2, 2, -2, 3, 0, -1}, b{6, 7, 7, 5, 0, 127};
  check<op::pow>({64, -128, -128, -13, 1, -1}, a, b);
}

TEST_CASE("real arithmetic") {
  const values<double> a{7.5, -7.5, 6, 1, 1, -1, inf, nan, 1, -0.0},
      b{2, 2, -3, 0.1, 0, inf, inf, 0, nan, -1};
  check<op::add>({9.5, -5.5, 3, 1.1, 1, inf, inf, nan, nan, -1}, a, b);
  check<op::subtract>({5.5, -9.5, 9, 0.9, 1, -inf, nan, nan, nan, 1}, a, b);
  check<op::multiply>({15, -15, -18, 0.1, 0, -inf, inf, nan, nan, 0}, a, b);
  check<op::divide>({3.75, -3.75, -2, 10, inf, -0.0, nan, nan, nan, 0}, a, b);
  check<op::floor_divide>({3, -4, -2, 9, inf, -1, nan, nan, nan, 0}, a, b);
  check<op::remainder>({1.5, 0.5, -0.0, 0.1, nan, inf, nan, nan, nan, -0.0}, a, b);
  check<op::fmod>({1.5, -1.5, 0, 0.1, nan, -1, nan, nan, nan, -0.0}, a, b);
  check<op::pow>({56.25, 56.25, 0.00462962962962963, 1, 1, 1, inf, 1, 1, -inf}, a, b);
  check<op::copysign>({7.5, 7.5, -6, 1, 1, 1, inf, nan, 1, -0.0}, a, b);
  check<op::hypot>(
      {7.76208734813001, 7.76208734813001, 6.70820393249937, 1.00498756211209, 1, inf, inf, nan, nan, 1}, a,
      b);
  check<op::atan2>({1.31019393504756, -1.31019393504756, 2.0344439357957, 1.47112767430373, 1.5707963267949,
                    -0.0, 0.785398163397448, nan, nan, -3.14159265358979},
                   a, b);
  check<op::equal>({false, false, false, false, false, false, true, false, false, false}, a, b);
  check<op::not_equal>({true, true, true, true, true, true, false, true, true, true}, a, b);
  check<op::less>({false, true, false, false, false, true, false, false, false, false}, a, b);
  check<op::less_equal>({false, true, false, false, false, true, true, false, false, false}, a, b);
  check<op::maximum>({7.5, 2, 6, 1, 1, inf, inf, nan, nan, -0.0}, a, b);
  check<op::minimum>({2, -7.5, -3, 0.1, 0, -1, inf, nan, nan, -1}, a, b);
  check<op::fmax>({7.5, 2, 6, 1, 1, inf, inf, 0, 1, -0.0}, a, b);
  check<op::fmin>({2, -7.5, -3, 0.1, 0, -1, inf, 0, 1, -1}, a, b);
}

TEST_CASE("real rounding and tests") {
  const values<double> a{2.5, -0.5, 3.5, -1.75, -0.0, -inf, nan};
  check<op::negative>({-2.5, 0.5, -3.5, 1.75, 0, inf, nan}, a);
  check<op::abs>({2.5, 0.5, 3.5, 1.75, 0, inf, nan}, a);
  check<op::sign>({1, -1, 1, -1, 0, -1, nan}, a);
  check<op::floor>({2, -1, 3, -2, -0.0, -inf, nan}, a);
  check<op::ceil>({3, -0.0, 4, -1, -0.0, -inf, nan}, a);
  check<op::trunc>({2, -0.0, 3, -1, -0.0, -inf, nan}, a);
  check<op::rint>({2, -0.0, 4, -2, -0.0, -inf, nan}, a);
  check<op::isnan>({false, false, false, false, false, false, true}, a);
  check<op::isinf>({false, false, false, false, false, true, false}, a);
  check<op::isfinite>({true, true, true, true, true, false, false}, a);
  check<op::signbit>({false, true, false, true, true, true, false}, a);
}

TEST_CASE("real functions") {
  const values<double> a{0.75, -2, inf};
  check<op::sqrt>({0.866025403784439, nan, inf}, a);
  check<op::cbrt>({0.90856029641607, -1.25992104989487, inf}, a);
  check<op::exp>({2.11700001661267, 0.135335283236613, inf}, a);
  check<op::exp2>({1.68179283050743, 0.25, inf}, a);
  check<op::expm1>({1.11700001661267, -0.864664716763387, inf}, a);
  check<op::log>({-0.287682072451781, nan, inf}, a);
  check<op::log2>({-0.415037499278844, nan, inf}, a);
  check<op::log10>({-0.1249387366083, nan, inf}, a);
  check<op::log1p>({0.559615787935423, nan, inf}, a);
  check<op::sin>({0.681638760023334, -0.909297426825682, nan}, a);
  check<op::cos>({0.731688868873821, -0.416146836547142, nan}, a);
  check<op::tan>({0.931596459944072, 2.18503986326152, nan}, a);
  check<op::asin>({0.848062078981481, nan, nan}, a);
  check<op::acos>({0.722734247813416, nan, nan}, a);
  check<op::atan>({0.643501108793284, -1.10714871779409, 1.5707963267949}, a);
  check<op::sinh>({0.82231673193583, -3.62686040784702, inf}, a);
  check<op::cosh>({1.29468328467684, 3.76219569108363, inf}, a);
  check<op::tanh>({0.635148952387287, -0.964027580075817, 1}, a);
  check<op::asinh>({0.693147180559945, -1.44363547517881, inf}, a);
  check<op::acosh>({nan, nan, inf}, a);
  check<op::atanh>({0.972955074527657, nan, nan}, a);
  check<op::erf>({0.711155633653515, -0.995322265018953, 1}, a);
  check<op::erfc>({0.288844366346485, 1.99532226501895, 0}, a);
  check<op::cis>(
      {{0.731688868873821, 0.681638760023334}, {-0.416146836547142, -0.909297426825682}, {nan, nan}}, a);
}

TEST_CASE("complex arithmetic") {
  const values<complex> a{{1, 2}, {1, 2}, {0, nan}, {3, -1}, {2, 1}},
      b{{3, -4}, {1, 3}, {1, 1}, {0, 0}, {2, 1}};
  check<op::add>({{4, -2}, {2, 5}, {1, nan}, {3, -1}, {4, 2}}, a, b);
  check<op::subtract>({{-2, 6}, {0, -1}, {-1, nan}, {3, -1}, {0, 0}}, a, b);
  check<op::multiply>({{11, 2}, {-5, 5}, {nan, nan}, {0, 0}, {3, 4}}, a, b);
  check<op::divide>({{-0.2, 0.4}, {0.7, -0.1}, {nan, nan}, {inf, -inf}, {1, 0}}, a, b);
  check<op::equal>({false, false, false, false, true}, a, b);
  check<op::not_equal>({true, true, true, true, false}, a, b);
  check<op::less>({true, true, false, false, false}, a, b);
  check<op::less_equal>({true, true, false, false, true}, a, b);
  check<op::maximum>({{3, -4}, {1, 3}, {0, nan}, {3, -1}, {2, 1}}, a, b);
  check<op::minimum>({{1, 2}, {1, 2}, {0, nan}, {0, 0}, {2, 1}}, a, b);
  check<op::fmax>({{3, -4}, {1, 3}, {1, 1}, {3, -1}, {2, 1}}, a, b);
  check<op::fmin>({{1, 2}, {1, 2}, {1, 1}, {0, 0}, {2, 1}}, a, b);
}

TEST_CASE("complex powers") {
  const values<complex> a{{1, 2}, {1, 2}, {1, 2}, {0, 0}, {0, 0}, {0, 0}},
      b{{6, 0}, {-3, 0}, {0.5, 1}, {0, 0}, {2, 1}, {-1, 0}};
  check<op::pow>(
      {{117, 44}, {-0.088, 0.016}, {0.104233054916871, 0.483095939269909}, {1, 0}, {0, 0}, {nan, nan}}, a, b);
}

TEST_CASE("complex parts and tests") {
  const values<complex> a{{3, -4}, {2.5, 1.5}, {0, 0}, {-inf, 1}, {1, nan}};
  check<op::real>({3, 2.5, 0, -inf, 1}, a);
  check<op::imag>({-4, 1.5, 0, 1, nan}, a);
  check<op::conj>({{3, 4}, {2.5, -1.5}, {0, -0.0}, {-inf, -1}, {1, nan}}, a);
  check<op::negative>({{-3, 4}, {-2.5, -1.5}, {-0.0, -0.0}, {inf, -1}, {-1, nan}}, a);
  check<op::abs>({5, 2.91547594742265, 0, inf, nan}, a);
  check<op::sign>({{0.6, -0.8}, {0.857492925712544, 0.514495755427526}, {0, 0}, {-1, 0}, {nan, nan}}, a);
  check<op::rint>({{3, -4}, {2, 2}, {0, 0}, {-inf, 1}, {1, nan}}, a);
  check<op::isnan>({false, false, false, false, true}, a);
  check<op::isinf>({false, false, false, true, false}, a);
  check<op::isfinite>({true, true, true, false, false}, a);
}

TEST_CASE("complex functions") {
  const values<complex> a{{-1.5, 0.75}};
  check<op::sqrt>({{0.297532337002923, 1.26036720504876}}, a);
  check<op::exp>({{0.163261854490639, 0.152094165687384}}, a);
  check<op::exp2>({{0.306844937010429, 0.175630819137945}}, a);
  check<op::expm1>({{-0.836738145509361, 0.152094165687384}}, a);
  check<op::log>({{0.517036883765269, 2.67794504458899}}, a);
  check<op::log2>({{0.745926548164837, 3.86345803560171}}, a);
  check<op::log10>({{0.224546265559709, 1.16301675570515}}, a);
  check<op::log1p>({{-0.103819682389122, 2.15879893034246}}, a);
  check<op::sin>({{-1.29144008570522, 0.0581683845016712}}, a);
  check<op::cos>({{0.09158227260399, 0.820256817506621}}, a);
  check<op::tan>({{-0.103580618687797, 1.56286898186947}}, a);
  check<op::asin>({{-1.02428805720341, 1.1627920981631}}, a);
  check<op::acos>({{2.59508438399831, -1.1627920981631}}, a);
  check<op::atan>({{-1.05713696075397, 0.207933335961523}}, a);
  check<op::sinh>({{-1.55797007601459, 1.60349357320138}}, a);
  check<op::cosh>({{1.72123193050523, -1.45139940751399}}, a);
  check<op::tanh>({{-0.988112100570479, 0.0983878191396714}}, a);
  check<op::asinh>({{-1.26507504289337, 0.40291083014657}}, a);
  check<op::acosh>({{1.1627920981631, 2.59508438399831}}, a);
  check<op::atanh>({{-0.531599631191902, 1.22512786241017}}, a);
}

TEST_CASE("a negative integer power is the truncated quotient") {
  STATIC_REQUIRE(apply<op::pow>(1, -5) == 1);
  STATIC_REQUIRE(apply<op::pow>(-1, -5) == -1);
  STATIC_REQUIRE(apply<op::pow>(-1, -4) == 1);
  STATIC_REQUIRE(apply<op::pow>(2, -1) == 0);
  STATIC_REQUIRE(apply<op::pow>(0, -1) == 0);
}

TEST_CASE("forms that need no math library are constant expressions") {
  STATIC_REQUIRE(apply<op::fma>(2.0F, 3.0F, 1.0F) == 7);
  STATIC_REQUIRE(apply<op::abs>(-2.0) == 2);
  STATIC_REQUIRE(apply<op::signbit>(apply<op::copysign>(0.0, -1.0)));
  STATIC_REQUIRE(apply<op::isnan>(apply<op::maximum>(1.0, nan)));
  STATIC_REQUIRE(apply<op::floor_divide>(lowest, std::int64_t{-1}) == lowest);
  STATIC_REQUIRE(apply<op::multiply>(complex{1, 2}, complex{3, 4}) == complex{-5, 10});
  STATIC_REQUIRE(apply<op::where>(false, float16(1), float16(2)).bits() == 0x4000);
  STATIC_REQUIRE(apply<op::where>(true, complex{1, 2}, complex{}) == complex{1, 2});
}

TEST_CASE("reals truncate and saturate into integers") {
  STATIC_REQUIRE(convert<int>(-2.9) == -2);
  STATIC_REQUIRE(convert<int>(nan) == 0);
  STATIC_REQUIRE(convert<int>(0x1p31F) == 2147483647);
  STATIC_REQUIRE(convert<int>(0x1.fffffep30F) == 2147483520);
  STATIC_REQUIRE(convert<std::int8_t>(-128.9) == -128);
  STATIC_REQUIRE(convert<std::uint8_t>(-1.0F) == 0);
  STATIC_REQUIRE(convert<std::uint8_t>(float16(300)) == 255);
  STATIC_REQUIRE(convert<std::int64_t>(-inf) == lowest);
  STATIC_REQUIRE(convert<std::uint64_t>(0x1p63) == std::uint64_t{1} << 63);
  STATIC_REQUIRE(convert<std::uint64_t>(0x1p64) == highest_of<std::uint64_t>);
}

TEST_CASE("other conversions") {
  STATIC_REQUIRE(convert<std::int8_t>(200) == -56);
  STATIC_REQUIRE(convert<std::uint16_t>(std::int8_t{-1}) == 65535);
  STATIC_REQUIRE(convert<bool>(nan));
  STATIC_REQUIRE(convert<bool>(256));
  STATIC_REQUIRE(!convert<bool>(-0.0));
  STATIC_REQUIRE(convert<bool>(complex{0, 1}));
  STATIC_REQUIRE(convert<int>(complex{2.5, 7}) == 2);
  STATIC_REQUIRE(convert<std::complex<float>>(true) == std::complex<float>{1, 0});
  STATIC_REQUIRE(convert<float>(-1e300) == -infinity_of<float>);
  STATIC_REQUIRE(convert<float>(0x1.fffffefp127) == highest_of<float>);
  STATIC_REQUIRE(convert<float16>(1 + 0x1p-11 + 0x1p-40).bits() == 0x3c01);  // 0x3c00 by way of float
}

}  // namespace einloom::detail
