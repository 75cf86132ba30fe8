// Elements of any type, to and from memory of any alignment.
#pragma once

#include <cstddef>
#include <cstring>

#include <einloom/graph/dynamic_forms.hpp>

namespace einloom::detail::testing {

template <class T>
T load_bytes(const std::byte* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

/// Lanes beyond a block's end may hold anything, so any byte is taken as a bool.
inline any_scalar load_element(dtype type, const std::byte* from) {
  if (type == dtype::boolean) return {.whole = *from != std::byte{0} ? 1 : 0};
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) { return to_scalar(load_bytes<T>(from)); });
}

inline void store_element(dtype type, std::byte* to, const any_scalar& value) {
  visit_dtype(type, [&]<class T>(std::type_identity<T>) {
    const T item = from_scalar<T>(value);
    std::memcpy(to, &item, sizeof item);
  });
}

}  // namespace einloom::detail::testing
