// `adopt`: a view that keeps another library's owner of the elements alive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/core/borrow.hpp>
#include <einloom/core/storage.hpp>
#include <einloom/core/view.hpp>

namespace einloom {
namespace detail {

template <class Owner, class Space>
struct adopted_owner : buffer_header {
  adopted_owner(Owner&& given, const void* element)
      : buffer_header{1, nullptr, release}, use(element), owner(static_cast<Owner&&>(given)) {}

  static void release(buffer_header* header) noexcept {
    auto* const self = static_cast<adopted_owner*>(header);
    self->use.finish();
    delete self;
  }

  shared_use<Space> use;
  Owner owner;
};

template <class T, std::size_t Rank, class Space>
view<T, Rank, Space> kept_by(buffer&& owner, const span<T, Rank, Space>& elements) {
  return internals::make<view<T, Rank, Space>>(static_cast<buffer&&>(owner), elements.data(),
                                               internals::layout_of(elements));
}

template <class Owner>
constexpr bool check_adopted() {
  constexpr bool movable = !std::is_reference_v<Owner> && !std::is_const_v<Owner>;
  static_assert(movable, "einloom: adopt takes the owner over; pass std::move(owner), or use el::borrow");
  constexpr bool owner = !movable || !owns_nothing<std::remove_cvref_t<Owner>>();
  static_assert(
      owner,
      "einloom: adopting a reference to elements would keep nothing alive; use el::borrow, or for a smart "
      "pointer el::adopt(owner, span)");
  return movable && owner;
}

}  // namespace detail

/// Takes over an object that `borrow` knows and that owns its elements, such as a `std::vector`.
template <class Owner>
auto adopt(Owner&& owner) {
  if constexpr (detail::check_adopted<Owner>()) {
    static_assert(detail::ownership_of<Owner>() == detail::ownership::all,
                  "einloom: this object may not own its elements; use el::borrow");
    auto* const held = new detail::adopted_owner<Owner, host>(static_cast<Owner&&>(owner), nullptr);
    detail::buffer share(held);
    // Only now, as the elements of some owners move with them.
    const auto elements = einloom::borrow(held->owner);
    return detail::kept_by(static_cast<detail::buffer&&>(share), elements);
  }
}

/// The same for a contiguous container, seen in a row-major shape. One extent may be -1. An error leaves
/// `owner` as it was.
template <class Owner, detail::index_like First, detail::index_like... Rest>
requires detail::flat_range<std::remove_reference_t<Owner>>
auto adopt(Owner&& owner, First first, Rest... rest) {
  if constexpr (detail::check_adopted<Owner>()) {
    constexpr std::size_t rank = 1 + sizeof...(Rest);
    detail::per_axis<rank> extents{detail::to_index(first), detail::to_index(rest)...};
    const index_t size = detail::to_index(owner.size());
    detail::resolve_reshape(&size, 1, extents.values, int{rank}, sizeof(*owner.data()));
    const auto all = einloom::adopt(static_cast<Owner&&>(owner));
    return detail::kept_by(detail::internals::owner_of(all), detail::borrowed(all.data(), extents));
  }
}

/// `elements`, kept alive by any `owner` that can move while they stay, such as a smart pointer. It is
/// destroyed with the last view or expression, on that one's thread.
template <class Owner, class T, std::size_t Rank, class Space>
view<T, Rank, Space> adopt(Owner&& owner, const span<T, Rank, Space>& elements) {
  static_assert(!std::is_reference_v<Owner> && !std::is_const_v<Owner>,
                "einloom: adopt takes the owner over; pass std::move(owner), or use el::borrow");
  using plain = std::remove_cvref_t<Owner>;
  const void* const first = elements.size() == 0 ? nullptr : elements.data();
  const auto home = reinterpret_cast<std::uintptr_t>(__builtin_addressof(owner));
  if (reinterpret_cast<std::uintptr_t>(first) - home < sizeof(plain))
    throw error("adopt: the elements lie inside the owner, and would not move with it; use adopt(owner)");
  auto* const held = new detail::adopted_owner<plain, Space>(const_cast<plain&&>(owner), first);
  return detail::kept_by(detail::buffer(held), elements);
}

}  // namespace einloom
