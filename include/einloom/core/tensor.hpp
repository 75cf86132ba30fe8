// `tensor`: the owner of row-major elements, with the semantics of a value.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/iterator.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/literal.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/core/slice.hpp>
#include <einloom/core/storage.hpp>
#include <einloom/core/target.hpp>
#include <einloom/core/view.hpp>

namespace einloom {
namespace detail {

/// What a tensor of rank 0 reads as after it has been moved from.
template <class T>
inline constexpr T zero_element{};

template <class Source>
constexpr void refuse_assignment_to_const() {
  static_assert(never<Source>,
                "einloom: cannot write to a const tensor; remove the const, or write to a copy; to write "
                "through a mask, use el::place");
}

}  // namespace detail

/// Copies are deep. Views and expressions follow the buffer: assigning the same shape writes into it, move
/// and swap hand it over, and another shape leaves it to them. A default or moved-from tensor has extents of
/// 0, or at rank 0 the value 0.
///
/// Writing from anything but a tensor of the same type is the job of `assign_into` and `initialize_from`,
/// which are in ops/assign.hpp and are found through their `Target` argument.
template <class T, std::size_t Rank, class Space>
class tensor : public detail::operators::anchor {
  static_assert(!std::is_const_v<T>, "einloom: write const el::tensor<T, Rank>, or el::view<const T, Rank>");
  static_assert(detail::check_element_and_rank<std::remove_const_t<T>, Rank>());

 public:
  using value_type = T;
  using element_type = T;
  using space_type = Space;
  using iterator = detail::iteration::on_host<Space, T*>;
  using const_iterator = detail::iteration::on_host<Space, const T*>;
  static constexpr std::size_t rank = Rank;

  tensor() noexcept(Rank > 0) { restore_scalar(); }
  tensor(const tensor& other) : tensor(detail::internals{}, other.extents_, detail::contents::unspecified) {
    copy_elements(other);
  }
  EINLOOM_INLINE tensor(tensor&& other) noexcept
      : data_(other.data_), extents_(other.extents_), owner_(other.release()) {}
  EINLOOM_INLINE ~tensor() = default;

  /// Braces hold values, nested once for each axis.
  tensor(std::initializer_list<detail::brace_item<T, Rank>> values) requires(Rank > 0) {
    detail::measure_braces<Rank>(values, extents_.values);
    if constexpr (std::is_same_v<Space, host>) {
      allocate(detail::contents::unspecified);
      T* next = data_;
      if (!detail::copy_braces<Rank>(values, extents_.values, next)) {
        detail::fail_shape("ragged braces: the first lists give the shape ", extents_.values, int{Rank},
                           ", but a later one has another length");
      }
    } else {
      const tensor<T, Rank, host> staged(values);
      allocate(detail::contents::unspecified);
      if (size() > 0)
        detail::memory<Space>::copy_from_host(data_, staged.data(),
                                              static_cast<std::size_t>(size()) * sizeof(T));
    }
  }

  template <detail::element Scalar>
  requires(Rank == 0) tensor(Scalar scalar) {
    const T value = detail::scalar_as<T>(scalar);
    allocate(detail::contents::unspecified);
    detail::memory<Space>::copy_from_host(data_, &value, sizeof(T));
  }

  template <detail::index_like First, detail::index_like... Rest>
  requires(Rank > 0) explicit tensor(First, Rest...) {
    static_assert(detail::never<First>,
                  "einloom: a tensor's constructor takes values, in one level of braces for "
                  "each axis; for a shape use el::zeros<T>(extents...) or el::empty");
  }

  /// Evaluates an expression, or copies stored elements.
  template <detail::array_other_than<tensor> Source, class Target = detail::native>
  EINLOOM_INLINE tensor(Source&& source) {
    initialize_from(Target{}, *this, static_cast<Source&&>(source));
  }

  tensor& operator=(const tensor& other) {
    if (extents_ != other.extents_) return *this = tensor(other);
    if (this != &other) copy_elements(other);
    return *this;
  }
  tensor& operator=(tensor&& other) noexcept {
    tensor(static_cast<tensor&&>(other)).swap(*this);
    return *this;
  }
  template <detail::source_other_than<tensor> Source, class Target = detail::native>
  EINLOOM_INLINE tensor& operator=(Source&& source) {
    assign_into(Target{}, *this, static_cast<Source&&>(source));
    return *this;
  }
  template <detail::source_other_than<tensor> Source>
  void operator=(Source&&) const {
    detail::refuse_assignment_to_const<Source>();
  }
  template <class Delayed = void>
  void operator=(const tensor&) const {
    detail::refuse_assignment_to_const<Delayed>();
  }

  void swap(tensor& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(extents_, other.extents_);
    std::swap(owner_, other.owner_);
  }
  friend void swap(tensor& a, tensor& b) noexcept { a.swap(b); }

  EINLOOM_INLINE std::array<index_t, Rank> shape() const { return extents_.array(); }
  EINLOOM_INLINE std::array<index_t, Rank> strides() const { return layout().strides.array(); }
  template <detail::index_like Axis>
  index_t extent(Axis axis) const {
    return extents_[detail::wrap_axis(detail::to_index(axis), int{Rank})];
  }
  EINLOOM_INLINE index_t size() const { return extents_.product(); }

  EINLOOM_INLINE T* data() {
    restore_scalar();
    return data_;
  }
  EINLOOM_INLINE const T* data() const {
    if constexpr (Rank == 0 && std::is_same_v<Space, host>) {
      if (data_ == nullptr) return &detail::zero_element<T>;
    } else if constexpr (Rank == 0) {
      if (data_ == nullptr) return static_cast<const T*>(detail::memory<Space>::zero_element());
    }
    return data_;
  }

  /// Over all the elements, in row-major order.
  iterator begin() { return iterator(data()); }
  iterator end() { return begin() + size(); }
  const_iterator begin() const { return const_iterator(data()); }
  const_iterator end() const { return begin() + size(); }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }

  template <class... Indices>
  EINLOOM_INLINE T& operator()(Indices... indices) {
    check_access<Indices...>();
    return data()[layout().offset(indices...)];
  }
  template <class... Indices>
  EINLOOM_INLINE const T& operator()(Indices... indices) const {
    check_access<Indices...>();
    return data()[layout().offset(indices...)];
  }
  template <class... Indices>
  T& at(Indices... indices) {
    check_access<Indices...>();
    return data()[layout().checked_offset(indices...)];
  }
  template <class... Indices>
  const T& at(Indices... indices) const {
    check_access<Indices...>();
    return data()[layout().checked_offset(indices...)];
  }
  T item() const {
    detail::check_item<Rank>();
    return data_ == nullptr ? T{} : detail::read_element<Space>(data_);
  }

  /// A copy of the elements where `mask` holds. It is const, as writing to it would change nothing here.
  template <detail::boolean_mask Mask, class Target = detail::native>
  auto operator[](const Mask& mask) const
      -> std::add_const_t<decltype(select_by_mask(Target{}, *this, mask))> {
    return select_by_mask(Target{}, *this, mask);
  }

  template <class... Specs>
  auto slice(Specs... specs) & {
    return detail::alias<T>(*this, detail::sliced(layout(), specs...));
  }
  template <class... Specs>
  auto slice(Specs... specs) const& {
    return detail::alias<const T>(*this, detail::sliced(layout(), specs...));
  }
  template <class... Specs>
  auto slice(Specs... specs) && {
    return detail::alias<T>(static_cast<tensor&&>(*this), detail::sliced(layout(), specs...));
  }

 private:
  friend detail::internals;
  template <class, std::size_t, class>
  friend class view;
  template <class, std::size_t, class>
  friend class span;

  tensor(detail::internals, const detail::per_axis<Rank>& extents, detail::contents initial)
      : extents_(extents) {
    allocate(initial);
  }

  template <class... Indices>
  EINLOOM_INLINE static void check_access() {
    detail::check_host_access<Space>();
    detail::check_indices<Rank, Indices...>();
  }

  EINLOOM_INLINE detail::layout<Rank> layout() const { return detail::layout<Rank>::row_major(extents_); }

  void allocate(detail::contents initial) {
    const auto count = static_cast<std::size_t>(detail::checked_size(extents_.values, int{Rank}, sizeof(T)));
    if (count == 0) return;
    owner_ = detail::memory<Space>::allocate(count * sizeof(T), initial);
    data_ = static_cast<T*>(owner_.data());
  }

  /// Rank 0 has no empty shape, and a move cannot allocate, so the element comes back when it is next needed.
  EINLOOM_INLINE void restore_scalar() {
    if constexpr (Rank == 0) {
      if (data_ == nullptr) allocate(detail::contents::zeros);
    }
  }

  void copy_elements(const tensor& other) {
    if (size() > 0)
      detail::memory<Space>::copy(data(), other.data(), static_cast<std::size_t>(size()) * sizeof(T));
  }

  EINLOOM_INLINE detail::buffer release() noexcept {
    data_ = nullptr;
    extents_ = {};
    return static_cast<detail::buffer&&>(owner_);
  }

  T* data_ = nullptr;
  detail::per_axis<Rank> extents_{};
  detail::buffer owner_;  // Last, because taking it from an rvalue clears the source's other members.
};

template <detail::stored_or_lazy Source>
tensor(const Source&) -> tensor<typename Source::value_type, Source::rank, detail::home_space<Source>>;
template <detail::element T>
tensor(std::initializer_list<T>) -> tensor<T, 1>;
template <detail::element T>
tensor(std::initializer_list<std::initializer_list<T>>) -> tensor<T, 2>;
template <detail::element T>
tensor(std::initializer_list<std::initializer_list<std::initializer_list<T>>>) -> tensor<T, 3>;

}  // namespace einloom
