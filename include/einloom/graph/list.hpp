// The containers of the compiler. They work alike in the constant evaluator and at run time, and are
// built on plain arrays, which the evaluator handles several times faster than standard containers.
#pragma once

#include <cstdint>

#include <einloom/core/config.hpp>

namespace einloom::detail {

/// A position in a list.
using id = std::int32_t;
inline constexpr id none = -1;

/// A set of axes, one bit for each.
using axis_set = unsigned;
constexpr bool has(axis_set set, int axis) { return (set >> axis & 1U) != 0; }
constexpr axis_set only(int axis) { return 1U << axis; }
constexpr axis_set all_axes(int rank) { return (1U << rank) - 1; }

template <class T>
EINLOOM_HD constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}
template <class T>
EINLOOM_HD constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

/// Under UBSan, g++ cannot tell two addresses apart in a constant expression, only that they are not the
/// same.
constexpr bool same_address(const void* a, const void* b) {
  return (!__builtin_is_constant_evaluated() || __builtin_constant_p(a == b)) && a == b;
}

/// A growing array. It may instead borrow constant items, which it copies before it grows.
template <class T>
class list {
 public:
  constexpr list() = default;
  constexpr explicit list(id count, const T& item = {}) : count_(count) {
    if (count == 0) return;
    items_ = new T[static_cast<std::size_t>(count)];
    room_ = count;
    for (id i = 0; i < count; ++i) items_[i] = item;
  }
  constexpr list(const list& other) : items_(other.items_), count_(other.count_) {
    if (other.room_ != 0) reserve(other.room_);
  }
  constexpr list(list&& other) noexcept : items_(other.items_), count_(other.count_), room_(other.room_) {
    other.count_ = other.room_ = 0;
  }
  constexpr list& operator=(list other) noexcept {
    if (room_ != 0) delete[] items_;
    items_ = other.items_;
    count_ = other.count_;
    room_ = other.room_;
    other.room_ = 0;
    return *this;
  }
  constexpr ~list() {
    if (room_ != 0) delete[] items_;
  }

  /// Borrowed items must not be changed in place.
  constexpr void borrow(const T* items, id count) {
    items_ = const_cast<T*>(items);
    count_ = count;
  }

  constexpr id size() const { return count_; }
  constexpr bool empty() const { return count_ == 0; }
  constexpr T& operator[](id i) { return items_[i]; }
  constexpr const T& operator[](id i) const { return items_[i]; }
  constexpr T* begin() { return items_; }
  constexpr T* end() { return items_ + count_; }
  constexpr const T* begin() const { return items_; }
  constexpr const T* end() const { return items_ + count_; }

  /// Returns the new item's position. References to other items may not survive.
  constexpr id push(T item) {
    if (count_ >= room_) reserve(2 * count_ + 8);
    items_[count_] = item;
    return count_++;
  }

  constexpr void reserve(id room) {
    if (room <= room_ || room < count_) return;
    T* const fresh = new T[static_cast<std::size_t>(room)];
    for (id i = 0; i < count_; ++i) fresh[i] = items_[i];
    if (room_ != 0) delete[] items_;
    items_ = fresh;
    room_ = room;
  }

 private:
  T* items_ = nullptr;
  id count_ = 0;
  id room_ = 0;
};

/// Finds an item of a list by value, in constant time. Items give `hash()` and `==`.
class list_index {
 public:
  /// The position of an item equal to `item`, which is appended if there is none.
  template <class T>
  constexpr id intern(list<T>& items, const T& item) {
    if (2 * items.size() >= slots_.size()) {
      slots_ = list<id>(8 * items.size() + 31, none);
      seen_ = 0;
    }
    for (; seen_ < items.size(); ++seen_) {
      if (id& earliest = slot_of(items, items[seen_]); earliest == none) earliest = seen_;
    }
    id& slot = slot_of(items, item);
    if (slot == none) {
      slot = items.push(item);
      ++seen_;
    }
    return slot;
  }

 private:
  template <class T>
  constexpr id& slot_of(const list<T>& items, const T& item) {
    id* const slots = slots_.begin();
    const auto room = static_cast<unsigned>(slots_.size());
    unsigned at = (item.hash() * 2654435761U >> 4) % room;
    while (slots[at] != none && !(items[slots[at]] == item)) at = (at + 1) % room;
    return slots[at];
  }

  list<id> slots_;
  id seen_ = 0;
};

/// One id for each axis: the extents of a shape, or the coordinates of an index.
struct dims {
  int size = 0;
  id at[max_rank]{};

  constexpr id& operator[](int axis) { return at[axis]; }
  constexpr id operator[](int axis) const { return at[axis]; }
  constexpr void push(id item) { at[size++] = item; }

  constexpr unsigned hash() const {
    auto sum = static_cast<unsigned>(size);
    for (int k = 0; k < size; ++k) sum = sum * 131 + static_cast<unsigned>(at[k]);
    return sum;
  }
  constexpr bool operator==(const dims& other) const {
    for (int k = 0; k < size; ++k) {
      if (at[k] != other.at[k]) return false;
    }
    return size == other.size;
  }
};

}  // namespace einloom::detail
