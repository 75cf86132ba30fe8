// `as_eigen`: an `Eigen::Map` of stored data. `borrow` and `adopt` go the other way, and need no header.
#pragma once

#include <cstddef>
#include <type_traits>

#include <Eigen/Core>

#include <einloom/core/adopt.hpp>
#include <einloom/core/lend.hpp>

namespace einloom {
namespace detail {

template <class X>
constexpr bool check_eigen_operand() {
  if constexpr (check_lendable<X>()) {
    using plain = std::remove_cvref_t<X>;
    check_host_access<home_space<X>>();
    constexpr bool flat_enough = plain::rank == 1 || plain::rank == 2;
    static_assert(flat_enough, "einloom: Eigen's maps have rank 1 or 2; reshape or slice first");
    constexpr bool known = !half_float<typename plain::value_type>;
    static_assert(known, "einloom: Eigen's 16-bit floats are other types; use el::cast<float> first");
    return flat_enough && known;
  }
  return false;
}

/// The layout of `x`, with 1 for each stride that never counts. A stride of 0 is refused, as an
/// `Eigen::Ref` would take it for the default one, and read past the elements.
template <class X>
layout<X::rank> eigen_layout(const X& x) {
  layout<X::rank> places = internals::layout_of(x);
  for (std::size_t axis = 0; axis != X::rank; ++axis) {
    if (places.extents[axis] == 1 || x.size() == 0) places.strides[axis] = 1;
    if (places.strides[axis] == 0)
      fail_layout("as_eigen", internals::layout_of(x), "is broadcast; copy it into a tensor");
  }
  return places;
}

template <class X, class Plain>
using const_like = std::conditional_t<std::is_const_v<reachable_element<X>>, const Plain, Plain>;

template <class X>
constexpr int eigen_extent(std::size_t axis) {
  if (axis >= X::rank) return 1;
  if constexpr (is_fixed<X>) return static_cast<int>(X::shape()[axis]);
  return Eigen::Dynamic;
}

/// Eigen has no row-major matrix of one column.
template <class X, int Rows = eigen_extent<X>(0), int Columns = eigen_extent<X>(1)>
using eigen_matrix_for = Eigen::Matrix<typename X::value_type, Rows, Columns,
                                       Columns == 1 && Rows != 1 ? Eigen::ColMajor : Eigen::RowMajor>;

constexpr bool eigen_holds(index_t extent, int exactly, int most) {
  return (exactly == Eigen::Dynamic || extent == exactly) && (most == Eigen::Dynamic || extent <= most);
}

}  // namespace detail

/// A column vector for rank 1, and a row-major matrix for rank 2. The map of a view or span has run-time
/// strides.
template <detail::stored_or_lazy X>
auto as_eigen(X&& x) {
  if constexpr (detail::check_eigen_operand<X>()) {
    using plain = std::remove_cvref_t<X>;
    using matrix = detail::const_like<X, detail::eigen_matrix_for<plain>>;
    const Eigen::Index height = x.extent(0), width = plain::rank == 2 ? x.extent(-1) : 1;
    if constexpr (detail::is_tensor<X> || detail::is_fixed<X>) {
      return Eigen::Map<matrix>(x.data(), height, width);
    } else if constexpr (plain::rank == 1) {
      using stride = Eigen::InnerStride<>;
      return Eigen::Map<matrix, Eigen::Unaligned, stride>(x.data(), height,
                                                          stride(detail::eigen_layout(x).strides[0]));
    } else {
      using stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
      const auto strides = detail::eigen_layout(x).strides;
      return Eigen::Map<matrix, Eigen::Unaligned, stride>(x.data(), height, width,
                                                          stride(strides[0], strides[1]));
    }
  }
}

/// A map of the matrix or array type `Plain`, whose inner stride is 1 in `Plain`'s storage order. Eigen
/// vectorises that, and binds it to an `Eigen::Ref<Plain>`. Another layout or shape throws `shape_error`.
template <class Plain, detail::stored_or_lazy X>
requires requires { typename Plain::MapType; }
auto as_eigen(X&& x) {
  if constexpr (detail::check_eigen_operand<X>()) {
    using plain = std::remove_cvref_t<X>;
    constexpr bool is_vector = Plain::IsVectorAtCompileTime;
    static_assert(std::is_same_v<typename Plain::Scalar, typename plain::value_type>,
                  "einloom: the Eigen type must have the same element type; convert with el::cast first");
    static_assert(plain::rank == (is_vector ? 1 : 2),
                  "einloom: an Eigen vector needs rank 1, and a matrix rank 2");
    constexpr std::size_t inner = Plain::IsRowMajor ? plain::rank - 1 : 0, outer = plain::rank - 1 - inner;
    using matrix = detail::const_like<X, Plain>;

    const auto places = detail::eigen_layout(x);
    const auto refuse = [&](const char* fault) {
      detail::fail_layout("as_eigen", detail::internals::layout_of(x), fault);
    };
    const bool fits =
        is_vector
            ? detail::eigen_holds(x.size(), Plain::SizeAtCompileTime, Plain::MaxSizeAtCompileTime)
            : detail::eigen_holds(x.extent(0), Plain::RowsAtCompileTime, Plain::MaxRowsAtCompileTime) &&
                  detail::eigen_holds(x.extent(-1), Plain::ColsAtCompileTime, Plain::MaxColsAtCompileTime);
    if (!fits) refuse("does not fit the sizes of the Eigen type");
    if (places.strides[inner] != 1) {
      refuse(is_vector           ? "is not contiguous; leave the type out"
             : Plain::IsRowMajor ? "has no contiguous rows; leave the type out"
                                 : "has no contiguous columns; name a row-major type, or none");
    }
    if constexpr (is_vector) {
      return Eigen::Map<matrix>(x.data(), x.size());
    } else {
      // Eigen's kernels, like BLAS, may expect an outer stride to span a whole row or column.
      const bool counts = places.extents[outer] > 1 && x.size() != 0;
      const index_t length = places.extents[inner] > 0 ? places.extents[inner] : 1;
      return Eigen::Map<matrix, Eigen::Unaligned, Eigen::OuterStride<>>(
          x.data(), x.extent(0), x.extent(-1), Eigen::OuterStride<>(counts ? places.strides[outer] : length));
    }
  }
}

}  // namespace einloom
