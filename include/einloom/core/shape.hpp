// Checks on shapes and indices, and the text of their errors. Nothing here depends on a rank or an element
// type.
#pragma once

#include <string>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/error.hpp>
#include <einloom/core/message.hpp>

namespace einloom::detail {

inline constexpr index_t largest_index = INT64_MAX;

/// An unsigned value too large for `index_t` stays too large, instead of turning negative.
template <index_like Integer>
EINLOOM_HD constexpr index_t to_index(Integer value) {
  if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) >= sizeof(index_t)) {
    if (value > static_cast<Integer>(largest_index)) return largest_index;
  }
  return static_cast<index_t>(value);
}

/// An integer of any type, so that a braced shape may mix `int` and `size_t` without narrowing.
struct any_index {
  template <index_like Integer>
  constexpr any_index(Integer given) : value(to_index(given)) {}
  index_t value;
};

/// "(2, 3)", "(3,)" or "()", in any locale.
inline std::string shape_text(const index_t* extents, int rank) {
  return (message() << shape_of_rank{extents, rank}).text();
}

/// Throws "`before` (shape) `after`".
[[noreturn]] EINLOOM_NOINLINE inline void fail_shape(const char* before, const index_t* extents, int rank,
                                                     const char* after) {
  throw shape_error((message() << before << shape_of_rank{extents, rank} << after).text());
}

/// Throws "`before` (first) `between` (second)".
[[noreturn]] EINLOOM_NOINLINE inline void fail_shapes(const char* before, const index_t* first,
                                                      int first_rank, const char* between,
                                                      const index_t* second, int second_rank) {
  throw shape_error((message() << before << shape_of_rank{first, first_rank} << between
                               << shape_of_rank{second, second_rank})
                        .text());
}

// Device code cannot throw, so there the next three stop the kernel.

[[noreturn]] EINLOOM_HD EINLOOM_NOINLINE inline void fail_index([[maybe_unused]] index_t index,
                                                                [[maybe_unused]] int axis,
                                                                [[maybe_unused]] index_t extent) {
#ifdef __CUDA_ARCH__
  __trap();
  __builtin_unreachable();
#else
  throw index_error((message() << "index " << index << " is out of bounds for axis " << index_t{axis}
                               << " with size " << extent)
                        .text());
#endif
}

[[noreturn]] EINLOOM_HD EINLOOM_NOINLINE inline void fail_axis([[maybe_unused]] index_t axis,
                                                               [[maybe_unused]] int rank) {
#ifdef __CUDA_ARCH__
  __trap();
  __builtin_unreachable();
#else
  throw index_error((message() << "axis " << axis << " is out of bounds for rank " << index_t{rank}).text());
#endif
}

template <class Error>
[[noreturn]] EINLOOM_HD EINLOOM_NOINLINE void fail_with([[maybe_unused]] const char* text) {
#ifdef __CUDA_ARCH__
  __trap();
  __builtin_unreachable();
#else
  throw Error(text);
#endif
}

/// Counts a negative index from the end, and checks it.
EINLOOM_HD constexpr index_t wrap_index(index_t index, int axis, index_t extent) {
  if (index < -extent || index >= extent) fail_index(index, axis, extent);
  return index < 0 ? index + extent : index;
}

EINLOOM_HD constexpr std::size_t wrap_axis(index_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail_axis(axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

/// The number of elements, or -1 if an extent is negative or the bytes do not fit `index_t`. An extent of 0
/// does not excuse the others, since strides are products of them.
inline index_t size_if_valid(const index_t* extents, int rank, std::size_t element_bytes) {
  auto bytes = static_cast<index_t>(element_bytes);
  index_t size = 1;
  for (int axis = 0; axis < rank; ++axis) {
    if (extents[axis] < 0) return -1;
    if (extents[axis] > 0 && __builtin_mul_overflow(bytes, extents[axis], &bytes)) return -1;
    size *= extents[axis];
  }
  return size;
}

[[noreturn]] EINLOOM_NOINLINE inline void fail_size(const index_t* extents, int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    if (extents[axis] < 0) fail_shape("the shape ", extents, rank, " has a negative extent");
  }
  fail_shape("the shape ", extents, rank, " is too large: its size in bytes does not fit in 63 bits");
}

/// The number of elements of a shape that can be stored; `shape_error` for any other.
inline index_t checked_size(const index_t* extents, int rank, std::size_t element_bytes) {
  const index_t size = size_if_valid(extents, rank, element_bytes);
  if (size < 0) fail_size(extents, rank);
  return size;
}

/// Checks that `to` has as many elements as `from`, after working out its one extent of -1, if it has one.
inline void resolve_reshape(const index_t* from, int from_rank, index_t* to, int to_rank,
                            std::size_t element_bytes) {
  int unknown = -1;
  for (int axis = 0; axis < to_rank; ++axis) {
    if (to[axis] == -1) unknown = axis;
  }
  if (unknown >= 0) to[unknown] = 1;
  const index_t known = size_if_valid(to, to_rank, element_bytes);
  const index_t size = size_if_valid(from, from_rank, 1);
  const bool fits = unknown < 0 ? known == size : known > 0 && size % known == 0;
  if (unknown >= 0) to[unknown] = fits ? size / known : -1;
  if (!fits) fail_shapes("reshape: cannot turn the shape ", from, from_rank, " into ", to, to_rank);
}

}  // namespace einloom::detail
