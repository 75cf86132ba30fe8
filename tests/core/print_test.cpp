// Printing. The expected text is that of NumPy 2.4's print, except for bfloat16, which NumPy lacks.
#include <catch2/catch_test_macros.hpp>

#include <cfloat>
#include <cmath>
#include <complex>
#include <cstdint>
#include <locale>
#include <sstream>
#include <string>

#include <einloom/core/fixed.hpp>
#include <einloom/core/print.hpp>
#include <einloom/core/restride.hpp>
#include <einloom/core/sequence.hpp>

#include "elements.hpp"

namespace el = einloom;
using el::testing::numbers;

namespace {

using floats = el::tensor<float, 1>;
using doubles = el::tensor<double, 1>;
using complex = std::complex<double>;

template <class X>
std::string text(const X& x) {
  std::ostringstream stream;
  stream << x;
  return stream.str();
}

struct german_numbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

}  // namespace

TEST_CASE("integers and bools share one width") {
  CHECK(text(el::tensor<int, 2>{{1, -20}, {300, 4}}) ==
        "[[  1 -20]\n"
        " [300   4]]");
  CHECK(text(el::tensor<std::int8_t, 1>{65, -128}) == "[  65 -128]");
  CHECK(text(el::tensor<std::uint64_t, 1>{UINT64_MAX, 0}) == "[18446744073709551615                    0]");
  CHECK(text(el::tensor<bool, 1>{true, true}) == "[ True  True]");
  CHECK(text(el::fixed<bool, 2>{true, false}) == "[ True False]");
}

TEST_CASE("real numbers") {
  CHECK(text(doubles{1, 2.5, -0.125}) == "[ 1.     2.5   -0.125]");
  CHECK(text(doubles{1.0 / 3, 0.999999999}) == "[0.33333333 1.        ]");
  CHECK(text(floats{0.1F, 1.0F / 3}) == "[0.1        0.33333334]");
  CHECK(text(doubles{0.0, -0.0}) == "[ 0. -0.]");
  CHECK(text(doubles{1, 1000}) == "[   1. 1000.]");
  CHECK(text(doubles{1, 1001}) == "[1.000e+00 1.001e+03]");
  CHECK(text(doubles{1e-4}) == "[0.0001]");
  CHECK(text(doubles{1e8}) == "[1.e+08]");
  CHECK(text(floats{1e6F}) == "[1.e+06]");
  CHECK(text(doubles{1e-300, -1.5}) == "[ 1.0e-300 -1.5e+000]");
  CHECK(text(doubles{5e-324, DBL_MAX}) == "[4.94065646e-324 1.79769313e+308]");
  CHECK(text(floats{1e-5F, 1.2345678F}) == "[9.9999997e-06 1.2345678e+00]");
  CHECK(text(doubles{NAN, -INFINITY, 1}) == "[ nan -inf   1.]");
  CHECK(text(doubles{INFINITY, 1e20}) == "[   inf 1.e+20]");
  CHECK(text(el::tensor<el::float16, 1>{0.1, 3.14159}) == "[0.1  3.14]");
  CHECK(text(el::tensor<el::float16, 1>{65504}) == "[6.55e+04]");
}

TEST_CASE("complex numbers") {
  CHECK(text(el::tensor<complex, 1>{{1, 2.25}, {-0.5, -3}}) == "[ 1. +2.25j -0.5-3.j  ]");
  CHECK(text(el::tensor<complex, 1>{{NAN, NAN}, {1, 1e9}}) == "[nan   +nanj  1.+1.e+09j]");
}

TEST_CASE("rank 0 and empty") {
  CHECK(text(el::full({}, 7)) == "7");
  CHECK(text(el::full({}, true)) == "True");
  CHECK(text(el::full({}, 7.0)) == "7.0");
  CHECK(text(el::full({}, 1.0 / 3)) == "0.3333333333333333");
  CHECK(text(el::full({}, 1e16)) == "1e+16");
  CHECK(text(el::full({}, 1e23)) == "1e+23");
  CHECK(text(el::full({}, 1e-4F)) == "1e-04");
  CHECK(text(el::full({}, complex(1, -2))) == "(1-2j)");
  CHECK(text(el::full({}, complex(0, 1.5))) == "1.5j");
  CHECK(text(el::zeros(3, 0)) == "[]");
}

TEST_CASE("long lines wrap and large arrays are summarised") {
  CHECK(text(el::arange(30)) ==
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
        " 24 25 26 27 28 29]");
  CHECK(text(el::linspace(0, 1, 7)) ==
        "[0.         0.16666667 0.33333333 0.5        0.66666667 0.83333333\n"
        " 1.        ]");
  CHECK(text(el::detail::reshaped(el::arange(4), numbers(2, 2, 1))) ==
        "[[[0]\n"
        "  [1]]\n"
        "\n"
        " [[2]\n"
        "  [3]]]");
  CHECK(text(el::arange(3).slice(el::range(el::_, el::_, -1))) == "[2 1 0]");
  CHECK(text(el::arange(1001)) == "[   0    1    2 ...  998  999 1000]");
  CHECK(text(el::detail::reshaped(el::arange(1050), numbers(7, 150))) ==
        "[[   0    1    2 ...  147  148  149]\n"
        " [ 150  151  152 ...  297  298  299]\n"
        " [ 300  301  302 ...  447  448  449]\n"
        " ...\n"
        " [ 600  601  602 ...  747  748  749]\n"
        " [ 750  751  752 ...  897  898  899]\n"
        " [ 900  901  902 ... 1047 1048 1049]]");
}

TEST_CASE("1000 elements are all shown") { CHECK(text(el::arange(1000)).find("...") == std::string::npos); }

TEST_CASE("bfloat16 shows only the digits that it has") {
  CHECK(text(el::tensor<el::bfloat16, 1>{0.1, 3.14159}) == "[0.1  3.14]");
}

TEST_CASE("neither the locale nor the stream's number format matters") {
  std::ostringstream stream;
  stream.imbue(std::locale(std::locale::classic(), new german_numbers));
  stream << std::hex << std::scientific << doubles{1234.5} << el::full({}, 1234567);
  CHECK(stream.str() == "[1234.5]1234567");
}
