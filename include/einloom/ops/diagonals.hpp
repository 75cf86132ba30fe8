// The diagonals and triangles of matrices. A positive offset is above the main diagonal.
#pragma once

#include <cstddef>

#include <einloom/ops/reduce.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

template <class... Offset>
constexpr ix offset_or_zero(builder& b, const Offset&... offset) {
  const ix given[] = {index_of(b, offset)..., zero};
  if (b.terms[given[0]].axes != 0) b.faults.push(fault::tensor_in_index_scope);
  return given[0];
}

/// The same, kept so near the matrix that no index overflows.
template <class... Offset>
constexpr ix diagonal_offset(builder& b, ix rows, ix columns, const Offset&... offset) {
  const ix given = offset_or_zero(b, offset...);
  return b.is_small(given) ? given : b.minimum(b.maximum(given, b.subtract(zero, rows)), columns);
}

template <bool Lower>
struct triangle_function {
  template <class X, class... Offset>
  constexpr auto operator()(const X& x, const Offset&... offset) const {
    builder& b = builder_of(x, offset...);
    constexpr int rank = larger(int{rank_for<X>}, 2);
    id n = tensor_node(b, x);
    if constexpr (rank_for<X> == 1) n = b.expand(n, {2, {b.shape_of(n)[0], b.shape_of(n)[0]}});
    const dims shape = b.shape_of(n), at = b.identity(shape);
    const ix edge = b.add(at[rank - 2], diagonal_offset(b, shape[rank - 2], shape[rank - 1], offset...));
    const ix inside = Lower ? b.less(at[rank - 1], b.add(edge, one)) : b.negation(b.less(at[rank - 1], edge));
    return traced_like<X, rank>(&b, masked(b, n, inside, b.constant(b.nodes[n].type, {})));
  }
};

template <bool Lower, class X, class... Offset>
constexpr auto triangle(X&& x, Offset... offset) {
  static_assert(operand_rank<X> != 0 && sizeof...(Offset) <= 1,
                "einloom: tril and triu take an operand with an axis or more, and perhaps one offset");
  return call<triangle_function<Lower>>(static_cast<X&&>(x), slice_operand(offset)...);
}

template <int Rows, int Columns>
struct diagonal_function {
  template <class X, class... Offset>
  constexpr auto operator()(const X& x, const Offset&... offset) const {
    builder& b = builder_of(x, offset...);
    const id n = tensor_node(b, x);
    const dims from = b.shape_of(n);
    const ix shift = diagonal_offset(b, from[Rows], from[Columns], offset...);
    const ix row = b.maximum(b.subtract(zero, shift), zero), column = b.maximum(shift, zero);
    dims shape, index;
    for (int k = 0; k < from.size; ++k) {
      index.push(from[k] == one ? zero : b.axis(shape.size));
      if (k != Rows && k != Columns) shape.push(from[k]);
    }
    shape.push(b.maximum(b.minimum(b.subtract(from[Rows], row), b.subtract(from[Columns], column)), zero));
    const ix along = b.identity(shape)[shape.size - 1];
    index[Rows] = b.add(along, row);
    index[Columns] = b.add(along, column);
    return traced_like<X, rank_for<X> - 1>(&b, b.reindex(n, shape, index));
  }
};

template <std::size_t Rows, std::size_t Columns, class X>
auto diagonal_view(X&& x, index_t offset = 0) {
  constexpr std::size_t rank = operand_rank<X>;
  const layout<rank> from = internals::layout_of(x);
  window<rank - 1> to{};
  for (std::size_t k = 0, next = 0; k != rank; ++k) {
    if (k == Rows || k == Columns) continue;
    to.layout.extents[next] = from.extents[k];
    to.layout.strides[next++] = from.strides[k];
  }
  offset = smaller(larger(offset, -from.extents[Rows]), from.extents[Columns]);
  const index_t row = larger<index_t>(-offset, 0), column = larger<index_t>(offset, 0);
  to.layout.extents[rank - 2] = smaller(from.extents[Rows] - row, from.extents[Columns] - column);
  to.layout.strides[rank - 2] = wrapping_add(from.strides[Rows], from.strides[Columns]);
  if (to.layout.extents.product() != 0) to.offset = row * from.strides[Rows] + column * from.strides[Columns];
  return alias<reachable_element<X>>(static_cast<X&&>(x), to);
}

template <int Rows, int Columns, class X, class... Offset>
constexpr auto diagonal_of(X&& x, Offset... offset) {
  constexpr std::size_t rank = operand_rank<X>;
  static_assert(rank >= 2, "einloom: a diagonal needs two axes or more; el::diag makes a matrix of a vector");
  if constexpr (rank < 2 ||
                count_axes(axes_in<larger<std::size_t>(rank, 2), axis_list<Rows, Columns>>) != 2) {
    return x;
  } else if constexpr (strided<X>) {
    return diagonal_view<axis_in<rank, Rows>, axis_in<rank, Columns>>(static_cast<X&&>(x),
                                                                      to_index(offset)...);
  } else {
    return call<diagonal_function<axis_in<rank, Rows>, axis_in<rank, Columns>>>(static_cast<X&&>(x),
                                                                                slice_operand(offset)...);
  }
}

struct diagonal_matrix_function {
  template <class X, class... Offset>
  constexpr auto operator()(const X& x, const Offset&... offset) const {
    builder& b = builder_of(x, offset...);
    const id n = tensor_node(b, x);
    const ix length = b.shape_of(n)[0], shift = offset_or_zero(b, offset...);
    const ix below = b.maximum(b.subtract(zero, shift), zero);
    const ix side = b.add(length, b.add(below, b.maximum(shift, zero)));
    const dims shape{2, {side, side}}, at = b.identity(shape);
    const ix place = b.subtract(at[0], below);
    const id column = b.reindex(n, {2, {side, one}}, {1, {place}},
                                shift == zero ? one : is_between(b, place, zero, length));
    const id on_diagonal = b.iota(b.equal(at[1], b.add(at[0], shift)), shape, dtype::boolean);
    return traced_like<X, 2>(&b, b.map(op::where, on_diagonal, column, b.constant(b.nodes[n].type, {})));
  }
};

}  // namespace detail

/// `x` with zeros above a diagonal of its last two axes. A vector stands for every row of a square.
template <detail::tensor_operand X, detail::index_operand... Offset>
constexpr auto tril(X&& x, Offset... offset) {
  return detail::triangle<true>(static_cast<X&&>(x), offset...);
}
/// The same, with zeros below it.
template <detail::tensor_operand X, detail::index_operand... Offset>
constexpr auto triu(X&& x, Offset... offset) {
  return detail::triangle<false>(static_cast<X&&>(x), offset...);
}

/// The two axes, by default the first, give way to a last one that runs along their diagonal.
template <detail::tensor_operand X, int Rows = 0, int Columns = 1>
constexpr auto diagonal(X&& x, detail::axis_list<Rows, Columns> = {}) {
  return detail::diagonal_of<Rows, Columns>(static_cast<X&&>(x));
}
template <detail::tensor_operand X, detail::index_operand Offset, int Rows = 0, int Columns = 1>
constexpr auto diagonal(X&& x, Offset offset, detail::axis_list<Rows, Columns> = {}) {
  return detail::diagonal_of<Rows, Columns>(static_cast<X&&>(x), offset);
}

/// The sum along what `diagonal` gives for the same arguments.
template <detail::tensor_operand X, class... Options>
constexpr auto trace(X&& x, Options... options) {
  return einloom::sum(einloom::diagonal(static_cast<X&&>(x), options...), axis<-1>);
}

/// A diagonal of a matrix, or the square that has a vector on a diagonal and zeros elsewhere.
template <detail::tensor_operand X, detail::index_operand... Offset>
constexpr auto diag(X&& x, Offset... offset) {
  constexpr std::size_t rank = detail::operand_rank<X>;
  static_assert((rank == 1 || rank == 2) && sizeof...(Offset) <= 1,
                "einloom: diag takes a vector or a matrix, and perhaps one offset; see el::diagonal");
  if constexpr (rank == 1) {
    return detail::call<detail::diagonal_matrix_function>(static_cast<X&&>(x),
                                                          detail::slice_operand(offset)...);
  } else if constexpr (rank == 2) {
    return detail::diagonal_of<0, 1>(static_cast<X&&>(x), offset...);
  } else {
    return x;
  }
}

}  // namespace einloom
