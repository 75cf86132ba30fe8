// A row for each pass, with a formula that gives the pass something to do. kernels/passes.cpp has the
// formulas as einloom sees them. The data fit in cache, so that saved arithmetic shows.
#include <cmath>

#include "harness/row.hpp"

namespace bench {
namespace {

constexpr index rows = 128;
constexpr index columns = 256;

template <double (*Formula)(double, double)>
void element_wise(exact_arrays& a) {
  for (index i = 0; i < a[2].size(); ++i) a[2][i] = Formula(a[0][i], a[1][i]);
}

double sum(double x, double z) { return x + z; }
double folded(double x, double z) { return x * std::exp(std::sin(0.5)) + z; }
double powers(double x, double z) { return x * x + z * z / 4; }
double repeated(double x, double z) { return std::exp(x * z) + std::tanh(std::exp(x * z)); }
double chain(double x, double z) { return ((x + z) * x - z) * z + 1; }
double polynomial(double x, double z) {
  double value = z;
  for (int power = 0; power < 12; ++power) value = value * x + z;
  return value;
}

void broadcast_work(exact_arrays& a) {
  for (index i = 0; i < a[2].size(); ++i) a[2][i] = a[0][i] * std::exp(std::sin(a[1][i % columns]));
}

void siblings(exact_arrays& a) {
  for (index i = 0; i < a[2].size(); ++i) {
    a[2][i] = a[0][i] + a[1][i];
    a[3][i] = a[0][i] * a[1][i];
  }
}

void softmax_of_sum(exact_arrays& a) {
  for (index first = 0; first < a[2].size(); first += columns) {
    double total = 0;
    for (index i = first; i < first + columns; ++i) total += a[2][i] = std::exp(a[0][i] + a[1][i]);
    for (index i = first; i < first + columns; ++i) a[2][i] /= total;
  }
}

}  // namespace

std::vector<row> pass_rows() {
  const operand in{role::input, {rows, columns}};
  const operand out{role::output, {rows, columns}};
  const operand line{role::input, {columns}};
  // clang-format off
  return {
      {"no_op_removal", "passes", "`x * 1 / 1 + transpose(transpose(z))`", {in, in, out}, element_wise<sum>},
      {"constant_folding", "passes", "`x * exp(sin(0.5)) + z`", {in, in, out}, element_wise<folded>},
      {"algebra", "passes", "`-(-x) - (-z)`", {in, in, out}, element_wise<sum>},
      {"strength_reduction", "passes", "`pow(x, 2) + pow(z, 2) / 4`", {in, in, out}, element_wise<powers>},
      {"common_subexpressions", "passes", "`exp(x * z) + tanh(exp(z * x))`", {in, in, out}, element_wise<repeated>},
      {"dead_code", "passes", "`x + z`, beside an unused softmax", {in, in, out}, element_wise<sum>},
      {"sinking", "passes", "`x * exp(sin(broadcast_to(line)))`", {in, line, out}, broadcast_work},
      {"vertical_fusion", "passes", "`((x + z) * x - z) * z + 1`", {in, in, out}, element_wise<chain>},
      {"sibling_fusion", "passes", "`x + z` and `x * z`", {in, in, out, out}, siblings},
      {"form_fma", "passes", "a polynomial of degree 12", {in, in, out}, element_wise<polynomial>},
      {"unfused", "passes", "`softmax(x + z)`; off is `el::unfused`", {in, in, out}, softmax_of_sum},
  };
  // clang-format on
}

}  // namespace bench
