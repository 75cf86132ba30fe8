// The stored classes in device memory, and `cuda::borrow`. Thrust's types are known by their members, so none
// of its headers is needed.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <einloom/core/borrow.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/cuda/memory.hpp>

namespace einloom {
namespace detail::gpu {

/// As `thrust::device_ptr` is.
template <class Pointer>
concept wrapped_pointer = requires(const Pointer& pointer) {
  requires element_pointer<decltype(pointer.get())>;
  pointer + 1;
};

template <class Pointer>
concept device_pointer = element_pointer<Pointer> || wrapped_pointer<Pointer>;

template <device_pointer Pointer>
auto* unwrapped(Pointer pointer) {
  if constexpr (wrapped_pointer<Pointer>) {
    return pointer.get();
  } else {
    return pointer;
  }
}

template <class Object>
concept device_vector_like = requires(Object& object) {
  requires wrapped_pointer<decltype(object.data())>;
  object.size();
};

template <class T, std::size_t Rank>
span<T, Rank, device> in_device_memory(span<T, Rank> elements) {
  return internals::make<span<T, Rank, device>>(elements.data(), internals::layout_of(elements));
}

}  // namespace detail::gpu

namespace cuda {

template <class T, std::size_t Rank>
using tensor = einloom::tensor<T, Rank, device>;
template <class T, std::size_t Rank>
using view = einloom::view<T, Rank, device>;
template <class T, std::size_t Rank>
using span = einloom::span<T, Rank, device>;

// These are `einloom::borrow` for a device pointer, plain or `thrust::device_ptr`.

template <detail::gpu::device_pointer Pointer, class First, class... Rest>
auto borrow(Pointer data, const First& first, const Rest&... rest) requires(!std::is_array_v<First>) {
  return detail::gpu::in_device_memory(einloom::borrow(detail::gpu::unwrapped(data), first, rest...));
}
template <detail::gpu::device_pointer Pointer, std::size_t Rank, class... Strides>
auto borrow(Pointer data, const detail::any_index (&shape)[Rank], const Strides&... strides) {
  return detail::gpu::in_device_memory(einloom::borrow(detail::gpu::unwrapped(data), shape, strides...));
}
template <detail::gpu::device_pointer Pointer, std::size_t Rank>
auto borrow(Pointer data, const detail::any_index (&shape)[Rank], const detail::any_index (&strides)[Rank]) {
  return detail::gpu::in_device_memory(einloom::borrow(detail::gpu::unwrapped(data), shape, strides));
}
template <detail::gpu::device_pointer Pointer, detail::index_like Extent, std::size_t Rank>
auto borrow(Pointer data, const std::array<Extent, Rank>& shape, const detail::any_index (&strides)[Rank]) {
  return cuda::borrow(data, shape, detail::to_per_axis(strides).array());
}

/// The elements of a `thrust::device_vector`, an mdspan or a device tensor, or the one element at a pointer.
template <class Object>
auto borrow(Object&& object) {
  using type = std::remove_cvref_t<Object>;
  if constexpr (detail::gpu::device_pointer<type>) {
    return detail::gpu::in_device_memory(einloom::borrow(detail::gpu::unwrapped(object)));
  } else if constexpr (detail::mdspan_like<type>) {
    return detail::gpu::in_device_memory(einloom::borrow(static_cast<Object&&>(object)));
  } else if constexpr (detail::gpu::device_vector_like<type>) {
    static_assert(std::is_lvalue_reference_v<Object>,
                  "einloom: cannot borrow from a temporary that owns its data; give it a name first");
    return cuda::borrow(object.data(), object.size());
  } else if constexpr (requires {
                         requires detail::stored<type> && std::is_same_v<typename type::space_type, device>;
                       }) {
    return einloom::borrow(static_cast<Object&&>(object));
  } else {
    static_assert(
        detail::never<Object>,
        "einloom: cuda::borrow takes a thrust::device_vector, or a device pointer and extents; copy "
        "host data with el::to<el::device>");
  }
}

}  // namespace cuda
}  // namespace einloom
