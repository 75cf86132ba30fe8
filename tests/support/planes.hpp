// Images for stencil tests: fields of doubles for reference loops, and planes of borrowed memory in any
// layout, with canaries around and between their elements.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <ostream>
#include <vector>

#include <einloom/einloom.hpp>

namespace support {

namespace el = einloom;
using el::index_t;

struct field {
  index_t rows, columns;
  std::vector<double> values;

  double operator()(index_t i, index_t j) const { return values[static_cast<std::size_t>(i * columns + j)]; }

  template <class Rule>
  auto extended(Rule inside) const {
    return [this, inside](index_t i, index_t j) { return (*this)(inside(i, rows), inside(j, columns)); };
  }
  auto clamped() const {
    return extended([](index_t k, index_t n) { return std::clamp<index_t>(k, 0, n - 1); });
  }
  auto wrapped() const {
    return extended([](index_t k, index_t n) {
      while (k < 0 || k >= n) k += k < 0 ? n : -n;
      return k;
    });
  }
  auto reflected() const {
    return extended([](index_t k, index_t n) {
      while (n > 1 && (k < 0 || k >= n)) k = k < 0 ? -k : 2 * n - 2 - k;
      return n > 1 ? k : 0;
    });
  }
  auto filled(double fill) const {
    return [this, fill](index_t i, index_t j) {
      return i < 0 || i >= rows || j < 0 || j >= columns ? fill : (*this)(i, j);
    };
  }
};

template <class Function>
field field_of(index_t rows, index_t columns, Function value_at) {
  field made{rows, columns, std::vector<double>(static_cast<std::size_t>(rows * columns))};
  double* next = made.values.data();
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j) *next++ = value_at(i, j);
  }
  return made;
}

/// Whole numbers from 0 to 63, so that short sums of them are exact in a float.
inline field noise(index_t rows, index_t columns) {
  std::uint32_t state = 1;
  return field_of(rows, columns,
                  [&](index_t, index_t) { return (state = state * 1664525U + 1013904223U) >> 26; });
}

struct layout {
  index_t shift = 0;  ///< elements from a cache line to the lowest element
  index_t gap = 0;    ///< elements between rows
  index_t row_step = 1, column_step = 1;
  bool transposed = false;
};

inline std::ostream& operator<<(std::ostream& stream, const layout& x) {
  return stream << "shift " << x.shift << ", gap " << x.gap << ", steps " << x.row_step << ' '
                << x.column_step << (x.transposed ? ", transposed" : "");
}

template <class T>
class plane {
 public:
  plane(index_t rows, index_t columns, layout how) : rows_(rows), columns_(columns) {
    const index_t pitch = (how.transposed ? rows : columns) * std::abs(how.column_step) + how.gap;
    row_ = how.transposed ? how.column_step : pitch * how.row_step;
    column_ = how.transposed ? pitch * how.row_step : how.column_step;
    const index_t down = std::max<index_t>(rows - 1, 0) * row_,
                  across = std::max<index_t>(columns - 1, 0) * column_;
    memory_.assign(static_cast<std::size_t>(std::abs(down) + std::abs(across) + how.shift + 3 * margin),
                   canary);
    const auto to_line = -reinterpret_cast<std::uintptr_t>(memory_.data()) % 64 / sizeof(T);
    first_ = memory_.data() + to_line + margin + how.shift - std::min<index_t>(down, 0) -
             std::min<index_t>(across, 0);
  }
  plane(const field& x, layout how) : plane(x.rows, x.columns, how) {
    for (index_t i = 0; i < rows_; ++i) {
      for (index_t j = 0; j < columns_; ++j) first_[i * row_ + j * column_] = static_cast<T>(x(i, j));
    }
  }
  plane(const plane&) = delete;
  plane& operator=(const plane&) = delete;

  el::span<T, 2> elements() const { return el::borrow(first_, {rows_, columns_}, {row_, column_}); }

  field values() const {
    return field_of(rows_, columns_, [&](index_t i, index_t j) { return first_[i * row_ + j * column_]; });
  }

  /// Whether the elements are exactly `wanted`, and all other memory is still canaries.
  bool holds(const field& wanted) const {
    index_t right = 0, canaries = std::ssize(memory_) - rows_ * columns_;
    for (index_t i = 0; i < rows_; ++i) {
      for (index_t j = 0; j < columns_; ++j) {
        const T found = first_[i * row_ + j * column_];
        right += static_cast<double>(found) == wanted(i, j) ? 1 : 0;
        canaries += found == canary ? 1 : 0;
      }
    }
    return right == std::ssize(wanted.values) && std::ranges::count(memory_, canary) == canaries;
  }

 private:
  static constexpr index_t margin = 128;
  static constexpr T canary = static_cast<T>(sizeof(T) == 1 ? -101 : -1.01e9);

  index_t rows_, columns_, row_, column_;
  std::vector<T> memory_;
  T* first_;
};

}  // namespace support
