// Turns a contiguous line of elements into keys, and back.
#pragma once

#include <einloom/core/order.hpp>
#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail::sorting {

template <class T, class = native>
EINLOOM_INLINE sortable<T> read(const T* element) {
  sortable<T> made;
  __builtin_memcpy(&made, element, sizeof(T));
  return made;
}

/// Stores `convert(bits)` of each item. One that is narrower than `Bits` lies at their top.
template <class Bits, class To, class From, class Convert, class = native>
EINLOOM_INLINE void convert_line(To* to, const From* from, index_t count, Convert convert) {
  using V = simd::vector<Bits>;
  index_t at = 0;
  if constexpr (sizeof(To) == sizeof(From)) {
    for (; at + simd::lane_count<V> <= count; at += simd::lane_count<V>) {
      const V made = convert(simd::load_bundle<V>(from + at));
      __builtin_memcpy(static_cast<void*>(to + at), &made, sizeof(V));
    }
  }
  for (; at < count; ++at) {
    const auto made = static_cast<simd::integer<sizeof(To), false>>(convert(read(from + at).aligned()) >>
                                                                    8 * (sizeof(Bits) - sizeof(To)));
    __builtin_memcpy(static_cast<void*>(to + at), &made, sizeof(To));
  }
}

/// With `descending` every bit of a key is inverted, which reverses their order.
template <class T, class Target>
struct line_keys {
  using order = typename sortable<T>::order;
  using key = typename order::key;
  using bits = typename order::bits;

  explicit line_keys(bool descending) : flip(descending ? ~bits{0} : 0) {}

  void make_tied(key* to, const T* from, index_t count) const {
    convert_line<bits>(to, from, count,
                       [own = flip](auto x) EINLOOM_LAMBDA_INLINE { return order::tie_key(x) ^ own; });
  }
  void make_exact(key* to, const T* from, index_t count) const {
    convert_line<bits>(to, from, count,
                       [own = flip](auto x) EINLOOM_LAMBDA_INLINE { return order::exact_key(x) ^ own; });
  }
  void restore(T* to, const key* from, index_t count) const {
    if (std::is_signed_v<T> && !order::is_real && flip == 0 && static_cast<const void*>(to) == from) return;
    convert_line<bits>(to, from, count,
                       [own = flip](auto x) EINLOOM_LAMBDA_INLINE { return order::from_exact_key(x ^ own); });
  }
  EINLOOM_INLINE key word(const T* element, int k) const {
    return read(element).word(k) ^ static_cast<key>(flip);
  }

  bits flip;
};

}  // namespace einloom::detail::sorting
