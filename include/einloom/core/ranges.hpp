// `flat` and `rows`: stored data as ranges that the standard's adaptors can hold.
#pragma once

#include <compare>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <einloom/core/concepts.hpp>
#include <einloom/core/fixed.hpp>
#include <einloom/core/iterator.hpp>

namespace einloom {
namespace detail::iteration {

/// A view or span whose assignment rebinds, as the standard expects of a range or an iterator.
template <class Whole>
struct rebinding {
  rebinding() = default;
  explicit rebinding(const Whole& given) : whole(given) {}
  rebinding(const rebinding&) = default;
  rebinding& operator=(const rebinding& other) {
    whole.rebind(other.whole);
    return *this;
  }

  Whole whole;
};

template <class Whole>
class element_range {
 public:
  element_range() = default;
  explicit element_range(const Whole& whole) : held_(whole) {}

  auto begin() const { return held_.whole.begin(); }
  auto end() const { return held_.whole.end(); }
  index_t size() const { return held_.whole.size(); }

 private:
  rebinding<Whole> held_;
};

/// It has its own share in the buffer, so it outlives its range.
template <class Whole>
class row_iterator {
 public:
  using value_type = decltype(std::declval<const Whole&>().slice(0));
  using reference = value_type;
  using pointer = void;
  using difference_type = index_t;
  using iterator_category = std::random_access_iterator_tag;

  row_iterator() = default;
  row_iterator(const Whole& whole, index_t row) : held_(whole), row_(row) {}

  value_type operator*() const { return (*this)[0]; }
  value_type operator[](index_t count) const { return held_.whole.slice(row_ + count); }
  row_iterator& operator+=(index_t count) {
    row_ += count;
    return *this;
  }
  row_iterator& operator-=(index_t count) { return *this += -count; }
  row_iterator& operator++() { return *this += 1; }
  row_iterator& operator--() { return *this -= 1; }
  row_iterator operator++(int) { return {held_.whole, row_++}; }
  row_iterator operator--(int) { return {held_.whole, row_--}; }
  row_iterator operator+(index_t count) const { return {held_.whole, row_ + count}; }
  row_iterator operator-(index_t count) const { return {held_.whole, row_ - count}; }
  friend row_iterator operator+(index_t count, const row_iterator& a) { return a + count; }
  index_t operator-(const row_iterator& other) const { return row_ - other.row_; }
  bool operator==(const row_iterator& other) const { return row_ == other.row_; }
  std::strong_ordering operator<=>(const row_iterator& other) const { return row_ <=> other.row_; }

 private:
  rebinding<Whole> held_;
  index_t row_ = 0;
};

template <class Whole>
class row_range {
 public:
  row_range() = default;
  explicit row_range(const Whole& whole) : held_(whole) {}

  row_iterator<Whole> begin() const { return {held_.whole, 0}; }
  row_iterator<Whole> end() const { return {held_.whole, size()}; }
  index_t size() const { return held_.whole.extent(0); }

 private:
  rebinding<Whole> held_;
};

}  // namespace detail::iteration

/// The elements in row-major order. Unlike a temporary view or span, it can start a pipeline of `std::views`.
template <detail::stored X>
auto flat(X&& x) {
  detail::check_host_access<detail::home_space<X>>();
  return detail::iteration::element_range(static_cast<X&&>(x).slice());
}

/// `x.slice(0)`, `x.slice(1)` and so on. It touches no element, so it serves any space.
template <detail::stored X>
auto rows_of(X&& x) {
  static_assert(std::remove_cvref_t<X>::rank > 0, "einloom: rank 0 has no rows; use item()");
  return detail::iteration::row_range(static_cast<X&&>(x).slice());
}

}  // namespace einloom

namespace std::ranges {
template <class Whole>
inline constexpr bool enable_view<einloom::detail::iteration::element_range<Whole>> = true;
template <class Whole>
inline constexpr bool enable_borrowed_range<einloom::detail::iteration::element_range<Whole>> =
    einloom::detail::is_span<Whole>;
template <class Whole>
inline constexpr bool enable_view<einloom::detail::iteration::row_range<Whole>> = true;
template <class Whole>
inline constexpr bool enable_borrowed_range<einloom::detail::iteration::row_range<Whole>> = true;
}  // namespace std::ranges
