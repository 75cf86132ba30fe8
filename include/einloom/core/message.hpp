// The text of an error. It is built in a plain array, as `std::string` arithmetic would be compiled again
// in every file that evaluates anything.
#pragma once

#include <cstdint>

#include <einloom/core/config.hpp>

namespace einloom::detail {

/// A shape, to be written as "(2, 3)", "(3,)" or "()".
struct shape_of_rank {
  const index_t* extents;
  int rank;
};

/// It heeds no locale, and has room for two shapes of any rank and a sentence about them.
class message {
 public:
  [[gnu::cold]] EINLOOM_NOINLINE message& operator<<(char letter) {
    if (length_ + 1 < room) text_[length_++] = letter;
    return *this;
  }
  [[gnu::cold]] EINLOOM_NOINLINE message& operator<<(const char* words) {
    while (*words != 0) *this << *words++;
    return *this;
  }
  [[gnu::cold]] EINLOOM_NOINLINE message& operator<<(index_t number) {
    if (number < 0 && number > -10) *this << '-';
    if (number / 10 != 0) *this << number / 10;
    return *this << static_cast<char>('0' + (number < 0 ? -(number % 10) : number % 10));
  }
  [[gnu::cold]] EINLOOM_NOINLINE message& operator<<(shape_of_rank shape) {
    *this << '(';
    for (int axis = 0; axis < shape.rank; ++axis) *this << (axis > 0 ? ", " : "") << shape.extents[axis];
    return *this << (shape.rank == 1 ? ",)" : ")");
  }

  const char* text() const { return text_; }

 private:
  static constexpr int room = 1024;
  char text_[room]{};
  int length_ = 0;
};

}  // namespace einloom::detail
