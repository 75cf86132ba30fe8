// The loops that add a block of terms where its indices say, for one type of term and one of index.
#pragma once

#include <complex>
#include <cstddef>
#include <type_traits>

#include <einloom/cpu/drive_scatter.hpp>
#include <einloom/cpu/machine.hpp>

namespace einloom::detail {

template <class T>
using scatter_total = std::conditional_t<std::is_same_v<T, float>, double,
                                         std::conditional_t<complex_float<T>, std::complex<double>, T>>;

template <class T, class Total, class Target>
EINLOOM_INLINE void add_line(Total* to, const T* terms, index_t count) {
  constexpr int lanes = register_bytes<Target> / size_of(real_dtype(dtype_of<T>));
  index_t k = 0;
  for (; k + lanes <= count; k += lanes) {
    store(to + k, apply<op::add>(load<pack<Total, lanes, Target>>(to + k),
                                 convert<Total>(load<pack<T, lanes, Target>>(terms + k))));
  }
  for (; k < count; ++k) to[k] = apply<op::add>(to[k], convert<Total>(terms[k]));
}

template <class T, class Total, class Index, class Target>
EINLOOM_NOINLINE void add_terms(const scatter_block& given) {
  const scatter_block work = given;  // which no store can alias
  const auto place_of = [&](Index index) EINLOOM_LAMBDA_INLINE {
    const index_t at = to_index(index);
    const bool inside = static_cast<std::size_t>(at) < static_cast<std::size_t>(work.extent);
    return __builtin_expect(inside, 1) ? at : wrap_index(at, work.axis, work.extent);
  };
  for (index_t row = 0; row < work.rows; ++row) {
    const auto* const terms = reinterpret_cast<const T*>(work.terms.data + row * work.terms.row);
    const auto* const indices = reinterpret_cast<const Index*>(work.indices.data + row * work.indices.row);
    Total* const to = reinterpret_cast<Total*>(work.to) + row * work.to_row;
    if (work.to_column == 1 && work.terms.mask != 0) {
      add_line<T, Total, Target>(to + place_of(*indices) * work.to_index, terms, work.columns);
    } else if (work.to_column == 0 && work.to_index == 1 && (work.terms.mask & work.indices.mask) != 0) {
      for (index_t k = 0; k < work.columns; ++k) {
        Total& total = to[place_of(indices[k])];
        total = apply<op::add>(total, convert<Total>(terms[k]));
      }
    } else {
      for (index_t k = 0; k < work.columns; ++k) {
        Total& total = to[place_of(indices[k & work.indices.mask]) * work.to_index + k * work.to_column];
        total = apply<op::add>(total, convert<Total>(terms[k & work.terms.mask]));
      }
    }
  }
}

/// Totals start at -0, which leaves the sign of any zero that they are added to.
template <class Total, class Target>
void clear_totals(std::byte* totals, index_t count) {
  const Total nothing = from_scalar<Total>({.real = -0.0, .imag = -0.0});
  for (index_t k = 0; k < count; ++k) reinterpret_cast<Total*>(totals)[k] = nothing;
}

template <class T, class Target>
void deliver_totals(const std::byte* totals, index_t parts, index_t part_size, index_t count, std::byte* to,
                    index_t to_step) {
  using Total = scatter_total<T>;
  for (index_t k = 0; k < count; ++k) {
    T& element = reinterpret_cast<T*>(to)[k * to_step];
    Total sum = convert<Total>(element);
    for (index_t part = 0; part < parts; ++part)
      sum = apply<op::add>(sum, reinterpret_cast<const Total*>(totals)[part * part_size + k]);
    element = convert<T>(sum);
  }
}

template <class T, class Index, class Target>
inline constexpr scatter_kernels scatter_kernels_of{
    add_terms<T, T, Index, Target>, add_terms<T, scatter_total<T>, Index, Target>,
    clear_totals<scatter_total<T>, Target>, deliver_totals<T, Target>, sizeof(scatter_total<T>)};

}  // namespace einloom::detail
