// The tensors of the interpreters: slow, and checked at every access.
#pragma once

#include <cstddef>
#include <vector>

#include <einloom/core/error.hpp>
#include <einloom/graph/arguments.hpp>

namespace einloom::detail {

/// A `std::vector` whose positions are signed, and checked.
template <class T>
struct checked_vector : std::vector<T> {
  using std::vector<T>::vector;
  static checked_vector filled(index_t count, const T& item = {}) {
    return checked_vector(static_cast<std::size_t>(count), item);
  }
  index_t count() const { return static_cast<index_t>(this->size()); }
  T& operator[](index_t k) { return this->at(static_cast<std::size_t>(k)); }
  const T& operator[](index_t k) const { return this->at(static_cast<std::size_t>(k)); }
};

/// Calls `visit(point)` throughout a box, in row-major order.
template <class Visit>
void for_each_point(const box& region, int rank, Visit visit) {
  if (region.empty(rank)) return;
  index_t point[max_rank]{};
  for (int k = 0; k < rank; ++k) point[k] = region[k].low;
  for (int k = 0; k >= 0;) {
    visit(static_cast<const index_t*>(point));
    for (k = rank - 1; k >= 0 && ++point[k] > region[k].high; --k) point[k] = region[k].low;
  }
}

/// The elements of a box of a tensor, in row-major order.
struct dense_values {
  dtype type = dtype::boolean;
  int rank = 0;
  box region{};
  checked_vector<any_scalar> items;

  dense_values() = default;
  dense_values(dtype of, int axes, const box& part) : type(of), rank(axes), region(part) {
    index_t count = 1;
    for (int k = 0; k < rank; ++k) count *= region[k].size();
    items = checked_vector<any_scalar>::filled(count);
  }

  index_t position(const index_t* point) const {
    index_t flat = 0;
    for (int k = 0; k < rank; ++k) {
      if (point[k] < region[k].low || point[k] > region[k].high) throw error("an access is out of range");
      flat = flat * region[k].size() + point[k] - region[k].low;
    }
    return flat;
  }

  /// The element that broadcasts to `point`, which has `axes` coordinates.
  const any_scalar& broadcast_to(const index_t* point, int axes) const {
    index_t own[max_rank];
    for (int k = 0; k < rank; ++k) own[k] = region[k].size() == 1 ? 0 : point[axes - rank + k];
    return items[position(own)];
  }
};

/// Calls `visit(in_part, in_whole)` with the two positions of each element of one step's `part` of `whole`.
template <class Visit>
void for_each_in_slice(const dense_values& part, const dense_values& whole, int along, index_t step,
                       Visit visit) {
  for_each_point(part.region, part.rank, [&](const index_t* point) {
    index_t at[max_rank];
    for (int k = 0; k < whole.rank; ++k) at[k] = k == along ? step : point[k < along ? k : k - 1];
    visit(part.position(point), whole.position(at));
  });
}

}  // namespace einloom::detail
