// Random-access iterators over device elements in row-major order, as Thrust and CUB take them. Thrust's
// headers take seconds to compile, so its `device_ptr` is only declared here, and all else is found through
// it.
#pragma once

#include <thrust/detail/config.h>

#include <cstddef>
#include <iterator>
#include <type_traits>

#include <einloom/core/layout.hpp>

THRUST_NAMESPACE_BEGIN
template <typename T>
class device_ptr;
THRUST_NAMESPACE_END

namespace einloom::detail::gpu {

template <class T>
using thrust_pointer = THRUST_NS_QUALIFIER::device_ptr<T>;

/// Turns a row-major position into a point. An axis of extent 1 costs no division, nor does the outermost.
template <std::size_t Rank>
EINLOOM_HD EINLOOM_INLINE void find_point(index_t position, const per_axis<Rank>& extents, index_t* point) {
  for (std::size_t k = Rank; k-- != 0;) {
    const index_t outer = position < extents[k] ? 0 : extents[k] == 1 ? position : position / extents[k];
    point[k] = position - outer * extents[k];
    position = outer;
  }
}

/// Stored elements of any strides.
template <class T, std::size_t Rank>
struct strided_elements {
  using value_type = std::remove_const_t<T>;
  using reference = typename thrust_pointer<T>::reference;

  T* first = nullptr;
  layout<Rank> places{};

  strided_elements() = default;
  strided_elements(T* data, const layout<Rank>& given) : first(data), places(given) {
    // An axis that continues the next is merged into it.
    for (std::size_t k = 1; k < Rank; ++k) {
      if (places.extents[k] == 1) places.strides[k] = places.strides[k - 1];
      if (places.extents[k - 1] != 1 && places.strides[k - 1] != places.strides[k] * places.extents[k])
        continue;
      places.extents[k] *= places.extents[k - 1];
      places.extents[k - 1] = 1;
    }
  }

  EINLOOM_HD reference operator()(index_t position) const {
    per_axis<Rank> point{};
    find_point(position, places.extents, point.values);
    index_t offset = 0;
    for (std::size_t k = 0; k != Rank; ++k) offset += point[k] * places.strides[k];
    return *thrust_pointer<T>(first + offset);
  }
};

/// `Elements` gives the element at a position.
template <class Elements>
class element_iterator {
 public:
  using value_type = typename Elements::value_type;
  using reference = typename Elements::reference;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_category = typename std::iterator_traits<thrust_pointer<value_type>>::iterator_category;

  element_iterator() = default;
  explicit element_iterator(const Elements& elements) : elements_(elements) {}

  EINLOOM_HD reference operator*() const { return elements_(at_); }
  EINLOOM_HD reference operator[](difference_type n) const { return elements_(at_ + n); }

  EINLOOM_HD element_iterator& operator+=(difference_type n) {
    at_ += n;
    return *this;
  }
  EINLOOM_HD element_iterator& operator-=(difference_type n) { return *this += -n; }
  EINLOOM_HD element_iterator& operator++() { return *this += 1; }
  EINLOOM_HD element_iterator& operator--() { return *this -= 1; }
  EINLOOM_HD element_iterator operator++(int) { return (*this += 1) - 1; }
  EINLOOM_HD element_iterator operator--(int) { return (*this -= 1) + 1; }
  EINLOOM_HD element_iterator operator+(difference_type n) const { return element_iterator(*this) += n; }
  EINLOOM_HD element_iterator operator-(difference_type n) const { return element_iterator(*this) -= n; }
  EINLOOM_HD friend element_iterator operator+(difference_type n, const element_iterator& x) { return x + n; }
  EINLOOM_HD difference_type operator-(const element_iterator& other) const { return at_ - other.at_; }

  // The members of `std::strong_ordering` are not device functions.
  EINLOOM_HD bool operator==(const element_iterator& other) const { return at_ == other.at_; }
  EINLOOM_HD bool operator<(const element_iterator& other) const { return at_ < other.at_; }
  EINLOOM_HD bool operator>(const element_iterator& other) const { return at_ > other.at_; }
  EINLOOM_HD bool operator<=(const element_iterator& other) const { return at_ <= other.at_; }
  EINLOOM_HD bool operator>=(const element_iterator& other) const { return at_ >= other.at_; }

 private:
  Elements elements_;
  index_t at_ = 0;
};

}  // namespace einloom::detail::gpu
