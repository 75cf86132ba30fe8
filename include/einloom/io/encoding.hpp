// How a file encodes one number, and the decoding of a run of them into an element type.
#pragma once

#include <bit>
#include <complex>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include <einloom/core/config.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/graph/scalar_convert.hpp>

namespace einloom::detail {

inline constexpr bool little_endian = std::endian::native == std::endian::little;

struct encoding {
  dtype type = dtype::boolean;
  /// In the other byte order than this machine's.
  bool swapped = false;
  /// This machine's `long double` stands in for each `double` of `type`. No tensor holds these.
  bool extended = false;

  int parts() const { return kind_of(type) == kind::complex ? 2 : 1; }
  std::size_t part_bytes() const {
    return extended ? sizeof(long double) : static_cast<std::size_t>(size_of(real_dtype(type)));
  }
  std::size_t bytes() const { return part_bytes() * static_cast<std::size_t>(parts()); }
  const char* name() const { return !extended ? name_of(type) : parts() == 2 ? "clongdouble" : "longdouble"; }
};

template <std::size_t Width>
void reverse_each(std::byte* items, std::size_t count) {
  for (std::byte* number = items; number != items + count * Width; number += Width) {
    EINLOOM_UNROLL
    for (std::size_t i = 0; i < Width / 2; ++i) {
      const std::byte kept = number[i];
      number[i] = number[Width - 1 - i];
      number[Width - 1 - i] = kept;
    }
  }
}

/// Makes raw bytes valid values of their type: puts them in this machine's order, and makes each bool 0 or 1.
inline void make_native(const encoding& code, std::byte* raw, std::size_t count) {
  if (code.type == dtype::boolean) {
    for (std::size_t i = 0; i < count; ++i) raw[i] = static_cast<std::byte>(raw[i] != std::byte{0});
  } else if (code.swapped) {
    const std::size_t items = count * static_cast<std::size_t>(code.parts());
    if (code.extended) return reverse_each<sizeof(long double)>(raw, items);
    if (code.part_bytes() == 2) return reverse_each<2>(raw, items);
    if (code.part_bytes() == 4) return reverse_each<4>(raw, items);
    if (code.part_bytes() == 8) return reverse_each<8>(raw, items);
  }
}

template <class From>
From load_element(const std::byte* raw, std::size_t position) {
  From value{};
  std::memcpy(static_cast<void*>(&value), raw + position * sizeof(From), sizeof(From));
  return value;
}

template <class T>
void decode_extended(const encoding& code, const std::byte* raw, T* to, std::size_t count) {
  using part = std::conditional_t<real_dtype(dtype_of<T>) == dtype::f32, float, double>;
  const auto number = [raw](std::size_t i) { return static_cast<part>(load_element<long double>(raw, i)); };
  for (std::size_t i = 0; i < count; ++i) {
    to[i] = convert<T>(code.parts() == 2 ? std::complex<part>(number(2 * i), number(2 * i + 1)) : number(i));
  }
}

/// Converts native values to `T`, which is of their kind or a higher one.
template <class T>
void decode(const encoding& code, const std::byte* raw, T* to, std::size_t count) {
  if constexpr (kind_of(dtype_of<T>) >= kind::real) {
    if (code.extended) return decode_extended(code, raw, to, count);
  }
  visit_dtype(code.type, [=]<class From>(std::type_identity<From>) {
    if constexpr (kind_of(dtype_of<From>) <= kind_of(dtype_of<T>)) {
      for (std::size_t i = 0; i < count; ++i) to[i] = convert<T>(load_element<From>(raw, i));
    }
  });
}

}  // namespace einloom::detail
