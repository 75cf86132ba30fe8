// `view`: strided elements of a tensor's buffer, which it keeps alive.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/iterator.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/slice.hpp>
#include <einloom/core/span.hpp>
#include <einloom/core/storage.hpp>
#include <einloom/core/target.hpp>

namespace einloom {
namespace detail {

/// A window on the elements of `x`, seen as `T`: a view of a tensor or view, and a span of anything else.
template <class T, stored X, std::size_t Rank>
EINLOOM_INLINE constexpr auto alias(X&& x, const window<Rank>& chosen) {
  T* const first = x.data() + chosen.offset;
  if constexpr (has_buffer<X>) {
    return internals::make<view<T, Rank, home_space<X>>>(internals::owner_of(static_cast<X&&>(x)), first,
                                                         chosen.layout);
  } else {
    return internals::make<span<T, Rank, home_space<X>>>(first, chosen.layout);
  }
}

}  // namespace detail

/// Copying a view copies no elements. A const view of `T` still writes: the read-only one is a view of `const
/// T`.
template <class T, std::size_t Rank, class Space>
class view : public detail::operators::anchor {
  static_assert(detail::check_element_and_rank<std::remove_const_t<T>, Rank>());

 public:
  using value_type = std::remove_const_t<T>;
  using element_type = T;
  using space_type = Space;
  using iterator = detail::iteration::on_host<Space, detail::iteration::strided<T, Rank>>;
  using const_iterator = detail::iteration::on_host<Space, detail::iteration::strided<const T, Rank>>;
  static constexpr std::size_t rank = Rank;

  view() = default;
  EINLOOM_INLINE view(const view&) = default;
  EINLOOM_INLINE view(view&& other) noexcept
      : data_(other.data_), layout_(other.layout_), owner_(other.release()) {}
  EINLOOM_INLINE ~view() = default;

  template <detail::shareable_as<T, Rank, Space> Source>
  EINLOOM_INLINE view(Source&& source)
      : data_(source.data()),
        layout_(source.layout()),
        owner_(detail::internals::owner_of(static_cast<Source&&>(source))) {}

  /// Writes elements.
  template <detail::assignment_source Source, class Target = detail::native>
  EINLOOM_INLINE const view& operator=(Source&& source) const& {
    if constexpr (detail::check_assignment_to_named_view<Source>()) {
      assign_into(Target{}, const_cast<view&>(*this), static_cast<Source&&>(source));
    }
    return *this;
  }
  template <detail::assignment_source Source, class Target = detail::native>
  EINLOOM_INLINE const view& operator=(Source&& source) const&& {
    assign_into(Target{}, const_cast<view&>(*this), static_cast<Source&&>(source));
    return *this;
  }
  /// Takes the place of the implicit copy assignment, and always loses to the templates above.
  view& operator=(const view&) const volatile& = delete;

  /// Points this view at other elements.
  void rebind(view other) noexcept { swap(other); }
  void swap(view& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(layout_, other.layout_);
    std::swap(owner_, other.owner_);
  }
  friend void swap(view& a, view& b) noexcept { a.swap(b); }

  EINLOOM_INLINE std::array<index_t, Rank> shape() const { return layout_.extents.array(); }
  EINLOOM_INLINE std::array<index_t, Rank> strides() const { return layout_.strides.array(); }
  template <detail::index_like Axis>
  index_t extent(Axis axis) const {
    return layout_.extents[detail::wrap_axis(detail::to_index(axis), int{Rank})];
  }
  EINLOOM_INLINE index_t size() const { return layout_.extents.product(); }
  EINLOOM_INLINE T* data() const { return data_; }

  /// Over all the elements, in row-major order.
  iterator begin() const { return iterator(data_, layout_); }
  iterator end() const { return begin() + size(); }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }

  template <class... Indices>
  EINLOOM_INLINE T& operator()(Indices... indices) const {
    detail::check_host_access<Space>();
    detail::check_indices<Rank, Indices...>();
    return data_[layout_.offset(indices...)];
  }
  template <class... Indices>
  T& at(Indices... indices) const {
    detail::check_host_access<Space>();
    detail::check_indices<Rank, Indices...>();
    return data_[layout_.checked_offset(indices...)];
  }
  value_type item() const {
    detail::check_item<Rank>();
    return detail::read_element<Space>(data_);
  }

  template <detail::boolean_mask Mask, class Target = detail::native>
  auto operator[](const Mask& mask) const
      -> std::add_const_t<decltype(select_by_mask(Target{}, *this, mask))> {
    return select_by_mask(Target{}, *this, mask);
  }

  template <class... Specs>
  auto slice(Specs... specs) const& {
    return detail::alias<T>(*this, detail::sliced(layout_, specs...));
  }
  template <class... Specs>
  auto slice(Specs... specs) && {
    return detail::alias<T>(static_cast<view&&>(*this), detail::sliced(layout_, specs...));
  }

 private:
  friend detail::internals;
  template <class, std::size_t, class>
  friend class view;
  template <class, std::size_t, class>
  friend class span;

  EINLOOM_INLINE view(detail::internals, detail::buffer&& owner, T* first, const detail::layout<Rank>& places)
      : data_(first), layout_(places), owner_(static_cast<detail::buffer&&>(owner)) {}

  EINLOOM_INLINE const detail::layout<Rank>& layout() const { return layout_; }

  EINLOOM_INLINE detail::buffer release() noexcept {
    data_ = nullptr;
    layout_.extents = {};
    return static_cast<detail::buffer&&>(owner_);
  }

  T* data_ = nullptr;
  detail::layout<Rank> layout_{};
  detail::buffer owner_;  // Last, because taking it from an rvalue clears the source's other members.
};

template <detail::stored Source>
view(Source&&)
    -> view<detail::reachable_element<Source>, std::remove_cvref_t<Source>::rank, detail::home_space<Source>>;

}  // namespace einloom

// The general `std::swap` assigns, which views refuse, and a qualified call does not find the friend.
namespace std {
template <class T, size_t Rank, class Space>
void swap(einloom::view<T, Rank, Space>& a, einloom::view<T, Rank, Space>& b) noexcept {
  a.swap(b);
}
}  // namespace std
