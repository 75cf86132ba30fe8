// NumPy's order of elements, written with comparisons, and lines that are hard on a sort.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include <einloom/core/dtype.hpp>

namespace support {

template <class T>
bool sorts_before(T a, T b) {
  if constexpr (einloom::detail::complex_float<T>) {
    const auto nans = [](T x) { return 2 * int{std::isnan(x.real())} + int{std::isnan(x.imag())}; };
    if (nans(a) != nans(b)) return nans(a) < nans(b);
    return sorts_before(a.real(), b.real()) ||
           (!sorts_before(b.real(), a.real()) && sorts_before(a.imag(), b.imag()));
  } else {
    return a < b || (b != b && a == a);
  }
}

template <class T>
bool sorts_with(T a, T b) {
  return !sorts_before(a, b) && !sorts_before(b, a);
}

/// With this one comparison for every element type, `std::stable_sort` is compiled once.
struct index_order {
  bool (*before)(const void*, std::int64_t, std::int64_t);
  const void* line;
  bool descending;

  bool operator()(std::int64_t a, std::int64_t b) const {
    return descending ? before(line, b, a) : before(line, a, b);
  }
};

/// The indices that sort `length` elements, `step` apart.
template <class T>
std::vector<std::int64_t> stable_indices(const T* line, std::int64_t length, bool descending = false,
                                         std::int64_t step = 1) {
  struct comparison {
    const T* line;
    std::int64_t step;
  } const own{line, step};
  const auto before = [](const void* erased, std::int64_t a, std::int64_t b) {
    const comparison& c = *static_cast<const comparison*>(erased);
    return sorts_before(c.line[a * c.step], c.line[b * c.step]);
  };
  std::vector<std::int64_t> indices(static_cast<std::size_t>(length));
  std::iota(indices.begin(), indices.end(), 0);
  std::stable_sort(indices.begin(), indices.end(), index_order{before, &own, descending});
  return indices;
}

inline constexpr int pattern_count = 12;

/// Any bits; few values; special values; close values among far ones; powers of two; ascending; descending;
/// rising and falling; one value; and three kinds of runs with ties.
template <class T>
void fill_pattern(T* line, std::int64_t length, int pattern, std::uint64_t seed) {
  if constexpr (einloom::detail::complex_float<T>) {
    fill_pattern(reinterpret_cast<typename T::value_type*>(line), 2 * length, pattern, seed);
  } else {
    using limits = std::numeric_limits<T>;
    std::mt19937_64 random(seed);
    const std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(T) - 1), base = random();
    const T special[] = {T(0),
                         T(1),
                         limits::max(),
                         limits::lowest(),
                         limits::infinity(),
                         limits::quiet_NaN(),
                         limits::denorm_min()};
    for (std::int64_t k = 0; k < length; ++k) {
      const auto at = static_cast<std::uint64_t>(k), all = static_cast<std::uint64_t>(length), any = random();
      std::uint64_t bits = 0;
      std::memcpy(&bits, &special[any % 7], sizeof(T));
      const std::uint64_t choices[] = {any,
                                       base * (any % 5),
                                       bits ^ (any >> 8 & sign) ^ (any >> 20 & any >> 21 & 1),
                                       any % 16 == 0 ? random() : base + any % 300,
                                       std::uint64_t{1} << any % (8 * sizeof(T)),
                                       at,
                                       all - at,
                                       std::min(at, all - at),
                                       base,
                                       (all - at) / 3,
                                       (at > all / 3 ? at - all / 3 : all / 3 - at) / 2,
                                       (all - at) % (all / 2 + 1) / 2};
      bits = std::is_same_v<T, bool> ? choices[pattern] & 1 : choices[pattern];
      std::memcpy(static_cast<void*>(line + k), &bits, sizeof(T));
    }
  }
}

}  // namespace support
