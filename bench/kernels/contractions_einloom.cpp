// The product and attention rows in einloom. Only the rows that are wanted are compiled.
#include <complex>
#include <cstdint>

#include "kernels/contraction_formulas.hpp"
#include "kernels/spans.hpp"
#include "kernels/wanted.hpp"

namespace el = einloom;

namespace bench {
namespace {

template <class T>
void complex_product(const arguments& a) {
  using number = std::complex<T>;
  el::assign(output<2, number>(a, 2), el::matmul(input<2, number>(a, 0), input<2, number>(a, 1)), options(a));
}

template <class T>
void nearest(const arguments& a) {
  el::assign(output<1, std::int64_t>(a, 2), formulas::nearest(input<2, T>(a, 0), input<2, T>(a, 1)),
             options(a));
}

template <class T>
void packed_product(const arguments& a) {
  el::assign(output<2, T>(a, 2), el::matmul(input<2, T>(a, 0), packed<2, T>(a, 1)), options(a));
}

/// A template, so that a kernel which is not wanted is not instantiated.
template <class T>
bool add_kernels() {
  if constexpr (wanted("matmul")) add_row<T>("matmul", evaluate<formulas::product, T, 2, 2>);
  if constexpr (wanted("matmul_double"))
    add_row<T>("matmul_double", evaluate<formulas::product, double, 2, 2>);
  if constexpr (wanted("linear_gelu")) add_row<T>("linear_gelu", evaluate<formulas::linear_gelu, T, 2, 2, 1>);
  if constexpr (wanted("attention_short"))
    add_row<T>("attention_short", evaluate<formulas::attention, T, 4, 4, 4>);
  if constexpr (wanted("attention")) add_row<T>("attention", evaluate<formulas::attention, T, 4, 4, 4>);
  if constexpr (wanted("nearest")) add_row<T>("nearest", nearest<T>);
  if constexpr (wanted("matrix_vector")) add_row<T>("matrix_vector", evaluate<formulas::product, T, 2, 1>);
  if constexpr (wanted("einsum")) add_row<T>("einsum", evaluate<formulas::four_indices, T, 4, 3>);
  if constexpr (wanted("batched")) add_row<T>("batched", evaluate<formulas::product, T, 3, 3>);
  if constexpr (wanted("packed")) add_row<T>("packed", packed_product<T>);
  if constexpr (wanted("transposed")) add_row<T>("transposed", evaluate<formulas::transposed, T, 2, 2>);
  if constexpr (wanted("matmul_short")) add_row<T>("matmul_short", evaluate<formulas::product, T, 2, 2>);
  if constexpr (wanted("complex")) add_row<T>("complex", complex_product<T>);
  if constexpr (wanted("batched_static"))
    add_row<T>("batched_static", evaluate<formulas::static_batch, T, 3, 3>);
  if constexpr (wanted("perceptron"))
    add_row<T>("perceptron", evaluate<formulas::perceptron, T, 2, 2, 1, 2, 1>);
  if constexpr (wanted("causal")) add_row<T>("causal", evaluate<formulas::causal, T, 4, 4, 4>);
  return true;
}

[[maybe_unused]] const bool added = add_kernels<BENCH_ELEMENT>();

}  // namespace
}  // namespace bench
