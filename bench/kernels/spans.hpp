// A kernel's arguments as einloom spans and options.
#pragma once

#include <utility>

#include <einloom/einloom.hpp>

#include "harness/kernel.hpp"

namespace bench {

template <int Rank, class T = float>
auto output(const arguments& a, int operand) {
  return [&]<int... Axes>(std::integer_sequence<int, Axes...>) {
    return einloom::borrow(a.data<T>(operand), a.extent(operand, Axes)...);
  }
  (std::make_integer_sequence<int, Rank>{});
}

template <int Rank, class T = float>
auto input(const arguments& a, int operand) {
  return output<Rank, const T>(a, operand);
}

inline einloom::cpu options(const arguments& a) { return {.threads = a.threads}; }

}  // namespace bench
