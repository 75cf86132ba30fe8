// The convolution rows in einloom, with the weights as they are and packed ahead. Only the rows that are
// wanted are compiled.
#include "kernels/contraction_formulas.hpp"
#include "kernels/spans.hpp"
#include "kernels/wanted.hpp"

namespace el = einloom;

namespace bench {
namespace {

template <int Stride, class T>
void packed_conv(const arguments& a) {
  el::assign(output<4, T>(a, 3),
             formulas::conv<Stride>(input<4, T>(a, 0), packed<4, T>(a, 1), input<1, T>(a, 2)), options(a));
}

template <class T>
void packed_chain(const arguments& a) {
  el::assign(
      output<4, T>(a, 7),
      formulas::conv_chain(input<4, T>(a, 0), packed<4, T>(a, 1), input<1, T>(a, 2), packed<4, T>(a, 3),
                           input<1, T>(a, 4), packed<4, T>(a, 5), input<1, T>(a, 6)),
      options(a));
}

/// A template, so that a kernel which is not wanted is not instantiated.
template <class T>
bool add_kernels() {
  if constexpr (wanted("conv")) add_row<T>("conv", evaluate<formulas::conv<>, T, 4, 4, 1>, packed_conv<1, T>);
  if constexpr (wanted("depthwise")) add_row<T>("depthwise", evaluate<formulas::depthwise, T, 4, 4, 1>);
  if constexpr (wanted("conv_short"))
    add_row<T>("conv_short", evaluate<formulas::conv<>, T, 4, 4, 1>, packed_conv<1, T>);
  if constexpr (wanted("conv_strided"))
    add_row<T>("conv_strided", evaluate<formulas::conv<2>, T, 4, 4, 1>, packed_conv<2, T>);
  if constexpr (wanted("conv_chain"))
    add_row<T>("conv_chain", evaluate<formulas::conv_chain, T, 4, 4, 1, 4, 1, 4, 1>, packed_chain<T>);
  return true;
}

[[maybe_unused]] const bool added = add_kernels<BENCH_ELEMENT>();

}  // namespace
}  // namespace bench
