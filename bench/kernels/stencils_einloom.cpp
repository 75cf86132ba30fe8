// The stencil rows in einloom, with no schedule. Only the rows that are wanted are compiled.
#include "kernels/spans.hpp"
#include "kernels/stencil_formulas.hpp"
#include "kernels/wanted.hpp"

namespace el = einloom;

namespace bench {
namespace {

template <const auto& Formula, int Rank, class T>
void filter(const arguments& a) {
  el::assign(output<Rank, T>(a, 1), Formula(input<Rank, T>(a, 0)), options(a));
}

template <class T>
void conjugate_gradient(const arguments& a) {
  auto x = output<2, T>(a, 4), r = output<2, T>(a, 5), p = output<2, T>(a, 6);
  auto norm = output<0, T>(a, 7);
  el::assign(el::tie(x, r, p, norm),
             formulas::conjugate_gradient(input<2, T>(a, 0), input<2, T>(a, 1), input<2, T>(a, 2),
                                          as_scalar(input<0, T>(a, 3))),
             options(a));
}

template <class T>
void convolution(const arguments& a) {
  el::assign(output<2, T>(a, 2), formulas::convolution(input<2, T>(a, 0), input<2, T>(a, 1)), options(a));
}

/// A template, so that a kernel which is not wanted is not instantiated.
template <class T>
bool add_kernels() {
  if constexpr (wanted("blur")) add_row<T>("blur", filter<formulas::blur, 2, T>);
  if constexpr (wanted("heat_3d")) add_row<T>("heat_3d", filter<formulas::heat_interior, 3, T>);
  if constexpr (wanted("harris")) add_row<T>("harris", filter<formulas::harris, 2, T>);
  if constexpr (wanted("unsharp")) add_row<T>("unsharp", filter<formulas::unsharp, 2, T>);
  if constexpr (wanted("conjugate_gradient")) add_row<T>("conjugate_gradient", conjugate_gradient<T>);
  if constexpr (wanted("lattice_boltzmann"))
    add_row<T>("lattice_boltzmann", filter<formulas::lattice_boltzmann, 3, T>);
  if constexpr (wanted("heat_edge")) add_row<T>("heat_edge", filter<formulas::heat_3d, 3, T>);
  if constexpr (wanted("jacobi")) add_row<T>("jacobi", filter<formulas::jacobi, 2, double>);
  if constexpr (wanted("pyramid")) add_row<T>("pyramid", filter<formulas::pyramid, 2, T>);
  if constexpr (wanted("convolution")) add_row<T>("convolution", convolution<T>);
  return true;
}

[[maybe_unused]] const bool added = add_kernels<BENCH_ELEMENT>();

}  // namespace
}  // namespace bench
