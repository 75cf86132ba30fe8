// `span`: strided elements that someone else owns.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/iterator.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/slice.hpp>
#include <einloom/core/storage.hpp>
#include <einloom/core/target.hpp>

namespace einloom {
namespace detail {

template <class Source>
constexpr bool check_assignment_to_named_view() {
  constexpr bool ambiguous = is_view<Source> || is_span<Source>;
  static_assert(!ambiguous,
                "einloom: assigning a view or span to a named one is ambiguous; say el::assign(v, w) "
                "to copy the elements, or v.rebind(w) to point v at them");
  return !ambiguous;
}

template <class T, std::size_t Rank>
EINLOOM_HD constexpr bool check_element_and_rank() {
  constexpr bool known = element<T>;
  static_assert(known,
                "einloom: the element type must be bool, an integer, float, double, el::float16, "
                "el::bfloat16, or std::complex of float or double");
  static_assert(Rank <= std::size_t{max_rank},
                "einloom: a rank above el::max_rank is not supported; merge axes");
  return true;
}

}  // namespace detail

/// Trivially copyable, and usable in a CUDA kernel. Like a pointer it can dangle, and a const span of `T`
/// still writes: the read-only one is a span of `const T`.
template <class T, std::size_t Rank, class Space>
class span : public detail::operators::anchor {
  static_assert(detail::check_element_and_rank<std::remove_const_t<T>, Rank>());

 public:
  using value_type = std::remove_const_t<T>;
  using element_type = T;
  using space_type = Space;
  using iterator = detail::iteration::where_usable<Space, detail::iteration::strided<T, Rank>>;
  using const_iterator = detail::iteration::where_usable<Space, detail::iteration::strided<const T, Rank>>;
  static constexpr std::size_t rank = Rank;

  constexpr span() = default;
  constexpr span(const span&) = default;

  template <detail::shareable_as<T, Rank, Space> Source>
  EINLOOM_INLINE span(Source&& source) : data_(source.data()), layout_(source.layout()) {}

  template <detail::pointable_as<T, Rank, Space> Source>
  EINLOOM_HD EINLOOM_INLINE constexpr span(Source&& source)
      : data_(source.data()), layout_(source.layout()) {}

  /// Writes elements.
  template <detail::assignment_source Source, class Target = detail::native>
  EINLOOM_INLINE const span& operator=(Source&& source) const& {
    if constexpr (detail::check_assignment_to_named_view<Source>()) {
      assign_into(Target{}, const_cast<span&>(*this), static_cast<Source&&>(source));
    }
    return *this;
  }
  template <detail::assignment_source Source, class Target = detail::native>
  EINLOOM_INLINE const span& operator=(Source&& source) const&& {
    assign_into(Target{}, const_cast<span&>(*this), static_cast<Source&&>(source));
    return *this;
  }
  /// Takes the place of the implicit copy assignment, and always loses to the templates above.
  span& operator=(const span&) const volatile& = delete;

  /// Points this span at other elements.
  EINLOOM_HD constexpr void rebind(const span& other) noexcept {
    data_ = other.data_;
    layout_ = other.layout_;
  }
  EINLOOM_HD constexpr void swap(span& other) noexcept {
    const span kept = other;
    other.rebind(*this);
    rebind(kept);
  }
  EINLOOM_HD friend constexpr void swap(span& a, span& b) noexcept { a.swap(b); }

  EINLOOM_HD EINLOOM_INLINE constexpr std::array<index_t, Rank> shape() const {
    return layout_.extents.array();
  }
  EINLOOM_HD EINLOOM_INLINE constexpr std::array<index_t, Rank> strides() const {
    return layout_.strides.array();
  }
  template <detail::index_like Axis>
  EINLOOM_HD constexpr index_t extent(Axis axis) const {
    return layout_.extents[detail::wrap_axis(detail::to_index(axis), int{Rank})];
  }
  EINLOOM_HD EINLOOM_INLINE constexpr index_t size() const { return layout_.extents.product(); }
  EINLOOM_HD EINLOOM_INLINE constexpr T* data() const { return data_; }

  /// Over all the elements, in row-major order.
  EINLOOM_HD constexpr iterator begin() const {
#ifdef __CUDACC__
    return iterator(elements(), layout_);
#else
    return iterator(data_, layout_);
#endif
  }
  EINLOOM_HD constexpr iterator end() const { return begin() + size(); }
  EINLOOM_HD constexpr const_iterator cbegin() const { return begin(); }
  EINLOOM_HD constexpr const_iterator cend() const { return end(); }

  template <class... Indices>
  EINLOOM_HD EINLOOM_INLINE constexpr T& operator()(Indices... indices) const {
    detail::check_indices<Rank, Indices...>();
    return elements()[layout_.offset(indices...)];
  }
  template <class... Indices>
  EINLOOM_HD constexpr T& at(Indices... indices) const {
    detail::check_indices<Rank, Indices...>();
    return elements()[layout_.checked_offset(indices...)];
  }
  EINLOOM_HD constexpr value_type item() const {
    detail::check_item<Rank>();
#ifndef __CUDA_ARCH__
    if constexpr (!std::is_same_v<Space, host>) return detail::read_element<Space>(data_);
#endif
    return *data_;
  }

  template <detail::boolean_mask Mask, class Target = detail::native>
  auto operator[](const Mask& mask) const
      -> std::add_const_t<decltype(select_by_mask(Target{}, *this, mask))> {
    return select_by_mask(Target{}, *this, mask);
  }

  template <class... Specs>
  EINLOOM_HD constexpr auto slice(Specs... specs) const {
    return part(detail::sliced(layout_, specs...));
  }

 private:
  friend detail::internals;
  template <class, std::size_t, class>
  friend class span;

  EINLOOM_HD EINLOOM_INLINE constexpr span(detail::internals, T* first, const detail::layout<Rank>& places)
      : data_(first), layout_(places) {}

  EINLOOM_HD EINLOOM_INLINE constexpr const detail::layout<Rank>& layout() const { return layout_; }

  EINLOOM_HD EINLOOM_INLINE constexpr T* elements() const {
#ifndef __CUDACC__
    detail::check_host_access<Space>();
#elif !defined(__CUDA_ARCH__)
    // nvcc's host pass also instantiates the bodies of kernels, so only running shows whose access this is.
    if (!std::is_same_v<Space, host>)
      throw error("the host cannot touch elements in device memory; copy them with el::to<el::host>(x)");
#endif
    return data_;
  }

  template <std::size_t NewRank>
  EINLOOM_HD constexpr span<T, NewRank, Space> part(const detail::window<NewRank>& chosen) const {
    return {detail::internals{}, data_ + chosen.offset, chosen.layout};
  }

  T* data_ = nullptr;
  detail::layout<Rank> layout_{};
};

template <detail::stored Source>
span(Source&&)
    -> span<detail::reachable_element<Source>, std::remove_cvref_t<Source>::rank, detail::home_space<Source>>;

}  // namespace einloom

// The general `std::swap` assigns, which spans refuse, and a qualified call does not find the friend.
namespace std {
template <class T, size_t Rank, class Space>
constexpr void swap(einloom::span<T, Rank, Space>& a, einloom::span<T, Rank, Space>& b) noexcept {
  a.swap(b);
}

template <class T, size_t Rank, class Space>
inline constexpr bool ranges::enable_borrowed_range<einloom::span<T, Rank, Space>> = true;
}  // namespace std
