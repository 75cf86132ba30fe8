// `fixed`: a small row-major array whose extents are in its type and whose elements are in the object.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/literal.hpp>
#include <einloom/core/span.hpp>
#include <einloom/core/target.hpp>
#include <einloom/core/tensor.hpp>

namespace einloom {

/// Trivially copyable, with the size and alignment of a plain array of `T` under any compiler flags.
template <class T, index_t... Extents>
class fixed : public detail::operators::anchor {
  static_assert(!std::is_const_v<T>, "einloom: write const el::fixed<T, ...>, with a plain element type");
  static_assert(detail::check_element_and_rank<std::remove_const_t<T>, sizeof...(Extents)>());
  static_assert(((Extents >= 0) && ...),
                "einloom: the extents of el::fixed cannot be negative; use el::tensor "
                "for extents that are known only at run time");
  static constexpr index_t count = (Extents * ... * 1);

 public:
  using value_type = T;
  using element_type = T;
  /// An expression copies it, so it goes with operands of any space.
  using space_type = void;
  using iterator = T*;
  using const_iterator = const T*;
  static constexpr std::size_t rank = sizeof...(Extents);

  /// Zeros.
  EINLOOM_HD constexpr fixed() : values_{} {}

  /// Braces hold every value, nested once for each axis.
  EINLOOM_HD constexpr fixed(
      std::initializer_list<detail::brace_item<T, sizeof...(Extents)>> values) requires(sizeof...(Extents) >
                                                                                        0)
      : values_{} {
    const index_t extents[] = {Extents...};
    T* next = values_;
    if (!detail::copy_braces<rank>(values, extents, next)) {
      detail::fail_with<shape_error>("fixed: each list in the braces must be as long as its axis");
    }
  }

  template <detail::element Scalar>
  requires(sizeof...(Extents) == 0) constexpr fixed(Scalar scalar) : values_{detail::scalar_as<T>(scalar)} {}

  /// Evaluates an expression, or copies stored elements.
  template <detail::array_other_than<fixed> Source, class Target = detail::native>
  EINLOOM_INLINE fixed(Source&& source) {
    initialize_from(Target{}, *this, static_cast<Source&&>(source));
  }
  template <detail::array_other_than<fixed> Source, class Target = detail::native>
  requires detail::spaceless<Source> EINLOOM_HD EINLOOM_INLINE fixed(Source&& source) {
    assign_values(Target{}, source, *this);
  }

  template <detail::source_other_than<fixed> Source, class Target = detail::native>
  EINLOOM_INLINE fixed& operator=(Source&& source) {
    assign_into(Target{}, *this, static_cast<Source&&>(source));
    return *this;
  }
  template <detail::source_other_than<fixed> Source, class Target = detail::native>
  requires detail::spaceless<Source> EINLOOM_HD EINLOOM_INLINE fixed& operator=(Source&& source) {
    assign_values(Target{}, source, *this);
    return *this;
  }
  template <detail::source_other_than<fixed> Source>
  void operator=(Source&&) const {
    detail::refuse_assignment_to_const<Source>();
  }

  EINLOOM_HD static constexpr std::array<index_t, rank> shape() { return {Extents...}; }
  EINLOOM_HD static constexpr std::array<index_t, rank> strides() { return layout().strides.array(); }
  template <detail::index_like Axis>
  EINLOOM_HD static constexpr index_t extent(Axis axis) {
    return layout().extents[detail::wrap_axis(detail::to_index(axis), int{rank})];
  }
  EINLOOM_HD static constexpr index_t size() { return count; }

  EINLOOM_HD EINLOOM_INLINE constexpr T* data() { return values_; }
  EINLOOM_HD EINLOOM_INLINE constexpr const T* data() const { return values_; }

  /// Over all the elements, in row-major order.
  EINLOOM_HD constexpr T* begin() { return values_; }
  EINLOOM_HD constexpr T* end() { return values_ + count; }
  EINLOOM_HD constexpr const T* begin() const { return values_; }
  EINLOOM_HD constexpr const T* end() const { return values_ + count; }
  EINLOOM_HD constexpr const T* cbegin() const { return begin(); }
  EINLOOM_HD constexpr const T* cend() const { return end(); }

  template <class... Indices>
  EINLOOM_HD EINLOOM_INLINE constexpr T& operator()(Indices... indices) {
    detail::check_indices<rank, Indices...>();
    return values_[layout().offset(indices...)];
  }
  template <class... Indices>
  EINLOOM_HD EINLOOM_INLINE constexpr const T& operator()(Indices... indices) const {
    detail::check_indices<rank, Indices...>();
    return values_[layout().offset(indices...)];
  }
  template <class... Indices>
  EINLOOM_HD constexpr T& at(Indices... indices) {
    detail::check_indices<rank, Indices...>();
    return values_[layout().checked_offset(indices...)];
  }
  template <class... Indices>
  EINLOOM_HD constexpr const T& at(Indices... indices) const {
    detail::check_indices<rank, Indices...>();
    return values_[layout().checked_offset(indices...)];
  }
  EINLOOM_HD constexpr T item() const {
    detail::check_item<rank>();
    return values_[0];
  }

  template <detail::boolean_mask Mask, class Target = detail::native>
  auto operator[](const Mask& mask) const
      -> std::add_const_t<decltype(select_by_mask(Target{}, *this, mask))> {
    return select_by_mask(Target{}, *this, mask);
  }

  template <class... Specs>
  EINLOOM_HD constexpr auto slice(Specs... specs) & {
    return span<T, rank>(*this).slice(specs...);
  }
  template <class... Specs>
  EINLOOM_HD constexpr auto slice(Specs... specs) const& {
    return span<const T, rank>(*this).slice(specs...);
  }
  /// A span of a temporary would dangle, so this is a view of a copy.
  template <class... Specs>
  auto slice(Specs... specs) const&& {
    auto copy = detail::internals::make<tensor<T, rank>>(layout().extents, detail::contents::unspecified);
    for (index_t i = 0; i < count; ++i) copy.data()[i] = values_[i];
    return detail::alias<const T>(copy, detail::sliced(layout(), specs...));
  }

 private:
  friend detail::internals;
  template <class, std::size_t, class>
  friend class span;

  EINLOOM_HD EINLOOM_INLINE static constexpr detail::layout<rank> layout() {
    constexpr auto result = detail::layout<rank>::row_major(detail::per_axis<rank>{{Extents...}});
    return result;
  }

  T values_[static_cast<std::size_t>(count > 0 ? count : 1)];
};

}  // namespace einloom
