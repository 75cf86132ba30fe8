// `borrow`: a span of memory that the caller owns. Other libraries' types are known by their members, so none
// of their headers is needed.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/core/span.hpp>

namespace einloom {
namespace detail {

/// Every element must lie at a distance from `first` that `index_t` can hold, so that no offset overflows.
inline void check_borrowed(const void* first, const index_t* extents, const index_t* strides, int rank,
                           std::size_t element_bytes) {
  const index_t size = checked_size(extents, rank, 1);
  if (size > 0 && first == nullptr)
    fail_shape("borrow: a null pointer cannot have the shape ", extents, rank, "");
  index_t room = largest_index / static_cast<index_t>(element_bytes);
  for (int axis = 0; axis < rank; ++axis) {
    index_t reach = 0;
    if (strides[axis] == INT64_MIN ||
        __builtin_mul_overflow(extents[axis] > 0 ? extents[axis] - 1 : 0, strides[axis], &reach) ||
        reach > room || reach < -room) {
      fail_shapes("borrow: no memory can hold the shape ", extents, rank, " with the strides ", strides,
                  rank);
    }
    room -= reach < 0 ? -reach : reach;
  }
}

template <class T, std::size_t Rank>
span<T, Rank> borrowed(T* first, const per_axis<Rank>& extents, const per_axis<Rank>& strides) {
  check_borrowed(first, extents.values, strides.values, int{Rank}, sizeof(T));
  return internals::make<span<T, Rank>>(first, layout<Rank>{extents, strides});
}

template <class T, std::size_t Rank>
span<T, Rank> borrowed(T* first, const per_axis<Rank>& extents) {
  if (checked_size(extents.values, int{Rank}, sizeof(T)) > 0 && first == nullptr) {
    fail_shape("borrow: a null pointer cannot have the shape ", extents.values, int{Rank}, "");
  }
  return internals::make<span<T, Rank>>(first, layout<Rank>::row_major(extents));
}

template <class Pointer>
concept element_pointer =
    std::is_pointer_v<Pointer> && element<std::remove_const_t<std::remove_pointer_t<Pointer>>>;

template <class Object>
concept has_elements = requires(Object& object) {
  requires element_pointer<decltype(object.data())>;
};

template <class Object>
concept mdspan_like = requires(Object& object) {
  requires element_pointer<std::remove_cvref_t<decltype(object.data_handle())>>;
  Object::rank();
  object.extent(0);
};

/// False for an mdspan whose layout has no strides, or whose accessor computes its elements.
template <class Object>
constexpr bool is_plain_mdspan() {
  if constexpr (requires { typename Object::accessor_type; }) {
    return Object::is_always_strided() &&
           std::is_same_v<typename Object::reference, typename Object::element_type&>;
  } else {
    return true;
  }
}

/// Two bits of an Eigen type's `Flags`: `DirectAccessBit` and `NestByRefBit`.
inline constexpr unsigned eigen_has_memory = 0x40, eigen_may_own = 0x100;

/// Some of Eigen's expressions declare a `data()` that cannot be called. Eigen 5.0 gives wrong strides for
/// some indexed views, and so for their parts.
template <class Object>
constexpr bool is_eigen_expression() {
  if constexpr (requires(Object & object) { object.rowIndices(); }) {
    return true;
  } else if constexpr (requires { requires(static_cast<unsigned>(Object::Flags) & eigen_has_memory) == 0; }) {
    return true;
  } else if constexpr (requires(Object & object) { object.nestedExpression(); }) {
    return is_eigen_expression<std::remove_cvref_t<decltype(std::declval<Object&>().nestedExpression())>>();
  } else {
    return false;
  }
}

template <class Object>
concept eigen_like = !is_eigen_expression<Object>() && has_elements<Object> && requires(Object & object) {
  Object::IsRowMajor;
  Object::IsVectorAtCompileTime;
  object.innerStride();
  object.outerStride();
};

template <class Object>
concept has_shape = requires(Object& object) {
  object.shape();
};

/// An object with a shape of its own is not taken for a flat list.
template <class Object>
concept flat_range = !is_eigen_expression<Object>() && has_elements<Object> && !has_shape<Object> &&
                     !eigen_like<Object> && requires(Object & object) {
  object.begin();
  object.size();
};

/// An optional header specialises this for types whose members do not tell enough, with a constant `owned`
/// and a function `elements(object)`.
template <class Object>
struct described {};

template <class Object>
concept is_described = requires {
  described<std::remove_const_t<Object>>::owned;
};

/// Which of an object's elements die with it.
enum class ownership { nothing, unknown, all };

/// Of the standard's types, those that do not own have an `element_type` or are borrowed ranges. Of Eigen's,
/// the matrices and arrays have a `MapType`, and a `Ref` may hold a copy.
template <class Object>
constexpr ownership ownership_of() {
  if constexpr (stored<Object>) {
    return is_span<Object> ? ownership::nothing : ownership::all;
  } else if constexpr (is_described<Object>) {
    return described<Object>::owned;
  } else if constexpr (requires { typename Object::MapType; }) {
    return ownership::all;
  } else if constexpr (requires { Object::Flags; }) {
    return (static_cast<unsigned>(Object::Flags) & eigen_may_own) != 0 ? ownership::unknown
                                                                       : ownership::nothing;
  } else if constexpr (requires { typename Object::container_type; }) {
    return ownership::all;
  } else if constexpr (std::is_pointer_v<Object> || mdspan_like<Object> ||
                       requires { typename Object::element_type; }) {
    return ownership::nothing;
  } else if constexpr (std::ranges::enable_borrowed_range<Object>) {
    return ownership::nothing;
  } else {
    return std::ranges::enable_view<Object> ? ownership::unknown : ownership::all;
  }
}

template <class Object>
constexpr bool owns_nothing() {
  return ownership_of<Object>() == ownership::nothing;
}

template <class Array, std::size_t... Axes>
auto borrow_array(Array& array, std::index_sequence<Axes...>) {
  return borrowed(reinterpret_cast<std::remove_all_extents_t<Array>*>(&array),
                  per_axis<sizeof...(Axes)>{to_index(std::extent_v<Array, Axes>)...});
}

template <class Object, std::size_t... Axes>
auto borrow_mdspan(Object& object, std::index_sequence<Axes...>) {
  static_assert(
      is_plain_mdspan<Object>(),
      "einloom: borrow needs an mdspan with a strided layout, and an accessor that gives references");
  using per_dimension = per_axis<sizeof...(Axes)>;
  auto* first = object.data_handle();
  if constexpr (requires { object.mapping(); }) {
    if (object.size() != 0) first += object.mapping()(typename Object::index_type{0 * Axes}...);
  }
  return borrowed(first, per_dimension{to_index(object.extent(Axes))...},
                  per_dimension{to_index(object.stride(Axes))...});
}

template <class Object>
auto borrow_eigen(Object& object) {
  const index_t inner = to_index(object.innerStride()), outer = to_index(object.outerStride());
  const index_t rows = to_index(object.rows()), columns = to_index(object.cols());
  if constexpr (static_cast<bool>(Object::IsVectorAtCompileTime)) {
    return borrowed(object.data(), per_axis<1>{rows * columns}, per_axis<1>{inner});
  } else {
    return borrowed(
        object.data(), per_axis<2>{rows, columns},
        static_cast<bool>(Object::IsRowMajor) ? per_axis<2>{outer, inner} : per_axis<2>{inner, outer});
  }
}

}  // namespace detail

/// Row-major elements.
template <class T, detail::index_like First, detail::index_like... Rest>
span<T, 1 + sizeof...(Rest)> borrow(T* data, First first, Rest... rest) {
  return detail::borrowed(
      data, detail::per_axis<1 + sizeof...(Rest)>{detail::to_index(first), detail::to_index(rest)...});
}
template <class T, detail::index_like Extent, std::size_t Rank>
span<T, Rank> borrow(T* data, const std::array<Extent, Rank>& shape) {
  return detail::borrowed(data, detail::to_per_axis(shape));
}
template <class T, std::size_t Rank>
span<T, Rank> borrow(T* data, const detail::any_index (&shape)[Rank]) {
  return detail::borrowed(data, detail::to_per_axis(shape));
}

/// Strides count elements, and may be negative or zero. `data` points at the element whose indices are all 0.
template <class T, detail::index_like Extent, detail::index_like Stride = index_t, std::size_t Rank>
span<T, Rank> borrow(T* data, const std::array<Extent, Rank>& shape,
                     const std::array<Stride, Rank>& strides) {
  return detail::borrowed(data, detail::to_per_axis(shape), detail::to_per_axis(strides));
}
template <class T, detail::index_like Stride, std::size_t Rank>
span<T, Rank> borrow(T* data, const detail::any_index (&shape)[Rank],
                     const std::array<Stride, Rank>& strides) {
  return detail::borrowed(data, detail::to_per_axis(shape), detail::to_per_axis(strides));
}
template <class T, std::size_t Rank>
span<T, Rank> borrow(T* data, const detail::any_index (&shape)[Rank],
                     const detail::any_index (&strides)[Rank]) {
  return detail::borrowed(data, detail::to_per_axis(shape), detail::to_per_axis(strides));
}

/// The elements of a contiguous container, a C array, an mdspan, or an Eigen matrix, map or block, with the
/// object's own strides. An Eigen type that is a vector at compile time has rank 1, and a lone pointer rank
/// 0.
template <class Object>
auto borrow(Object&& object) {
  using type = std::remove_reference_t<Object>;
  static_assert(std::is_lvalue_reference_v<Object> || detail::owns_nothing<std::remove_const_t<type>>(),
                "einloom: cannot borrow from a temporary that owns its data; give it a name first");
  if constexpr (detail::stored<type>) {
    return span(object);
  } else if constexpr (detail::is_described<type>) {
    return detail::described<std::remove_const_t<type>>::elements(object);
  } else if constexpr (std::is_array_v<type>) {
    return detail::borrow_array(object, std::make_index_sequence<std::rank_v<type>>{});
  } else if constexpr (std::is_pointer_v<type>) {
    return detail::borrowed(object, detail::per_axis<0>{});
  } else if constexpr (detail::mdspan_like<type>) {
    return detail::borrow_mdspan(object, std::make_index_sequence<type::rank()>{});
  } else if constexpr (detail::eigen_like<type>) {
    return detail::borrow_eigen(object);
  } else if constexpr (detail::flat_range<type>) {
    return borrow(object.data(), object.size());
  } else if constexpr (requires { object.data().get(); }) {
    static_assert(detail::never<Object>, "einloom: for a thrust::device_vector, use el::cuda::borrow");
  } else if constexpr (requires { typename type::expression_tag; }) {
    static_assert(detail::never<Object>, "einloom: to borrow from xtensor, include <einloom/xtensor.hpp>");
  } else {
    static_assert(detail::never<Object>,
                  "einloom: borrow does not know this object's layout; use "
                  "el::borrow(pointer, shape, strides)");
  }
}

}  // namespace einloom
