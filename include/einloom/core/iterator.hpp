// The iterator of views and spans: elements in row-major order, whatever the strides.
#pragma once

#include <cstddef>
#include <span>  // For the iterator tags and the traits of ranges, at a fraction of the cost of <iterator>.
#include <type_traits>

#include <einloom/core/config.hpp>
#include <einloom/core/layout.hpp>

// A namespace of its own, so that an unqualified call on iterators finds none of the library's functions.
namespace einloom::detail::iteration {

/// An odometer. A step only adds, and a jump divides only if it leaves the innermost axis. It has its own
/// copy of the layout, so it outlives the view or span that made it.
template <class T, std::size_t Rank>
class strided {
  static constexpr std::size_t axes = Rank == 0 ? 1 : Rank, last = axes - 1;

 public:
  using value_type = std::remove_const_t<T>;
  using reference = T&;
  using pointer = T*;
  using difference_type = index_t;
  using iterator_category = std::random_access_iterator_tag;

  EINLOOM_HD constexpr strided() : strided(nullptr, layout<Rank>{}) {}

  /// At the first element. Axes that follow each other in memory become one, at the inner end.
  EINLOOM_HD constexpr strided(T* first, const layout<Rank>& places) : first_(first) {
    for (std::size_t axis = 0; axis != axes; ++axis) extents_[axis] = 1;
    if (places.extents.product() == 0) return;
    EINLOOM_UNROLL
    for (std::size_t axis = 0; axis != Rank; ++axis) append_axis(places.extents[axis], places.strides[axis]);
  }

  template <class Writable>
  requires(std::is_const_v<T>&& std::is_same_v<Writable, value_type>)
      EINLOOM_HD constexpr strided(const strided<Writable, Rank>& other)
      : first_(other.first_),
        offset_(other.offset_),
        position_(other.position_),
        indices_(other.indices_),
        extents_(other.extents_),
        strides_(other.strides_) {}

  EINLOOM_HD constexpr T& operator*() const { return first_[offset_]; }
  EINLOOM_HD constexpr T* operator->() const { return first_ + offset_; }

  EINLOOM_HD EINLOOM_INLINE constexpr strided& operator++() {
    ++position_;
    step_forward<last>();
    return *this;
  }
  EINLOOM_HD EINLOOM_INLINE constexpr strided& operator--() {
    --position_;
    step_back<last>();
    return *this;
  }
  EINLOOM_HD EINLOOM_INLINE constexpr strided& operator+=(index_t count) {
    position_ += count;
    offset_ += count * strides_[last];
    if constexpr (last > 0) {
      indices_[last] += count;
      if (indices_[last] < 0 || indices_[last] >= extents_[last]) seek();
    }
    return *this;
  }

  EINLOOM_HD constexpr T& operator[](index_t count) const { return *(*this + count); }
  EINLOOM_HD friend constexpr strided operator++(strided& a, int) {
    strided before = a;
    ++a;
    return before;
  }
  EINLOOM_HD friend constexpr strided operator--(strided& a, int) {
    strided before = a;
    --a;
    return before;
  }
  EINLOOM_HD friend constexpr strided operator+(strided a, index_t count) {
    a += count;
    return a;
  }
  EINLOOM_HD friend constexpr strided operator+(index_t count, const strided& a) { return a + count; }
  EINLOOM_HD friend constexpr strided operator-(const strided& a, index_t count) { return a + -count; }
  EINLOOM_HD friend constexpr strided& operator-=(strided& a, index_t count) { return a += -count; }
  EINLOOM_HD friend constexpr index_t operator-(const strided& a, const strided& b) {
    return a.position_ - b.position_;
  }
  EINLOOM_HD friend constexpr bool operator==(const strided& a, const strided& b) {
    return a.position_ == b.position_;
  }
  // Not `<=>`, whose result's operators are not device functions.
  EINLOOM_HD friend constexpr bool operator<(const strided& a, const strided& b) {
    return a.position_ < b.position_;
  }
  EINLOOM_HD friend constexpr bool operator>(const strided& a, const strided& b) { return b < a; }
  EINLOOM_HD friend constexpr bool operator<=(const strided& a, const strided& b) { return !(b < a); }
  EINLOOM_HD friend constexpr bool operator>=(const strided& a, const strided& b) { return !(a < b); }

 private:
  template <class, std::size_t>
  friend class strided;

  /// Every subscript is a constant once the loop is unrolled, which lets the members live in registers.
  EINLOOM_HD EINLOOM_INLINE constexpr void append_axis(index_t extent, index_t stride) {
    if (extent == 1) return;
    if (strides_[last] == extent * stride) {
      extents_[last] *= extent;
    } else {
      EINLOOM_UNROLL
      for (std::size_t axis = 0; axis != last; ++axis) {
        extents_[axis] = extents_[axis + 1];
        strides_[axis] = strides_[axis + 1];
      }
      extents_[last] = extent;
    }
    strides_[last] = stride;
  }

  // The outermost axis never wraps, and so needs no index.

  template <std::size_t Axis>
  EINLOOM_HD EINLOOM_INLINE constexpr void step_forward() {
    offset_ += strides_[Axis];
    if constexpr (Axis > 0) {
      if (++indices_[Axis] != extents_[Axis]) return;
      indices_[Axis] = 0;
      offset_ -= extents_[Axis] * strides_[Axis];
      step_forward<Axis - 1>();
    }
  }

  template <std::size_t Axis>
  EINLOOM_HD EINLOOM_INLINE constexpr void step_back() {
    offset_ -= strides_[Axis];
    if constexpr (Axis > 0) {
      if (--indices_[Axis] >= 0) return;
      indices_[Axis] = extents_[Axis] - 1;
      offset_ += extents_[Axis] * strides_[Axis];
      step_back<Axis - 1>();
    }
  }

  EINLOOM_HD EINLOOM_INLINE constexpr void seek() {
    index_t rest = position_;
    offset_ = 0;
    EINLOOM_UNROLL
    for (std::size_t axis = last; axis != 0; --axis) {
      indices_[axis] = rest % extents_[axis];
      rest /= extents_[axis];
      offset_ += indices_[axis] * strides_[axis];
    }
    offset_ += rest * strides_[0];
  }

  T* first_ = nullptr;
  index_t offset_ = 0, position_ = 0;
  per_axis<axes> indices_{}, extents_{}, strides_{};
};

/// What `begin()` gives for memory that the host cannot touch. It is no iterator, so generic code may ask
/// whether a device tensor is a range, and a loop gets the error.
template <class Space>
struct not_on_the_host {
  not_on_the_host() = default;
  template <class... Parts>
  constexpr explicit not_on_the_host(const Parts&...) {}

  constexpr not_on_the_host operator+(index_t) const { return *this; }
  constexpr bool operator==(not_on_the_host) const { return check_host_access<Space>(), true; }
  constexpr index_t operator-(not_on_the_host) const { return check_host_access<Space>(), 0; }
  constexpr void operator++() const { check_host_access<Space>(); }
  constexpr index_t operator*() const { return check_host_access<Space>(), 0; }
};

template <class Space, class Iterator>
using on_host = std::conditional_t<std::is_same_v<Space, host>, Iterator, not_on_the_host<Space>>;

/// A kernel may loop over a span.
template <class Space, class Iterator>
#ifdef __CUDACC__
using where_usable = Iterator;
#else
using where_usable = on_host<Space, Iterator>;
#endif

}  // namespace einloom::detail::iteration
