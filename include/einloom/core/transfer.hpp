// Copies of stored elements from one space to another. They need no kernel, so any compiler can build them.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/create.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/storage.hpp>
#include <einloom/core/tensor.hpp>

namespace einloom::detail {

template <std::size_t Rank>
bool is_row_major(const layout<Rank>& places) {
  const layout<Rank> dense = layout<Rank>::row_major(places.extents);
  for (std::size_t axis = 0; axis != Rank; ++axis) {
    if (places.extents[axis] > 1 && places.strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

/// Copies host elements in row-major order, and returns the end of the copy.
template <std::size_t Axis = 0, class T, std::size_t Rank>
T* gather_elements(T* to, const T* first, const layout<Rank>& places) {
  if constexpr (Axis == Rank) {
    *to++ = *first;
  } else {
    for (index_t i = 0; i < places.extents[Axis]; ++i)
      to = gather_elements<Axis + 1>(to, first + i * places.strides[Axis], places);
  }
  return to;
}

/// Fetches all the memory between the elements too.
template <class Space, class T, std::size_t Rank>
void fetch_elements(T* to, const T* first, const layout<Rank>& places) {
  index_t before = 0, length = 1;
  for (std::size_t axis = 0; axis != Rank; ++axis) {
    const index_t reach = (places.extents[axis] - 1) * places.strides[axis];
    before += reach < 0 ? -reach : 0;
    length += reach < 0 ? -reach : reach;
  }
  auto covering = empty<T>(length);
  memory<Space>::copy_to_host(covering.data(), first - before, static_cast<std::size_t>(length) * sizeof(T));
  gather_elements(to, covering.data() + before, places);
}

template <class Space, stored X, class T = typename X::value_type>
tensor<T, X::rank, Space> transferred(const X& x) {
  using from = home_space<X>;
  constexpr bool from_host = std::is_same_v<from, host>, to_host = std::is_same_v<Space, host>;
  const layout<X::rank> places = internals::layout_of(x);
  if constexpr (!to_host) {
    if (x.size() != 0 && !is_row_major(places)) return transferred<Space>(transferred<host>(x));
  }
  auto result = allocated<T, Space>(places.extents, contents::unspecified);
  const std::size_t bytes = static_cast<std::size_t>(x.size()) * sizeof(T);
  if (bytes == 0) return result;
  if constexpr (from_host) {
    if (is_row_major(places)) {
      memory<Space>::copy_from_host(result.data(), x.data(), bytes);
    } else {
      gather_elements(result.data(), x.data(), places);
    }
  } else if constexpr (!to_host) {
    memory<Space>::copy(result.data(), x.data(), bytes);
  } else if (is_row_major(places)) {
    memory<from>::copy_to_host(result.data(), x.data(), bytes);
  } else {
    fetch_elements<from>(result.data(), x.data(), places);
  }
  return result;
}

}  // namespace einloom::detail
