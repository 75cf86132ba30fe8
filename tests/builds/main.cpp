// Checks that what one side makes, the other can use and free.
#include <array>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <utility>

#include "builds/side.hpp"

namespace {

void require(bool condition, const char* claim) {
  if (!condition) throw std::logic_error(claim);
}

/// The sum of `2 * (i + j) + 1`, which `float` holds exactly at these sizes.
float expected_sum(int rows, int columns) {
  return static_cast<float>(rows * columns * (rows + columns - 1));
}

void check_handover(const builds::side& maker, const builds::side& user) {
  for (const int columns : {1, 7, 64, 131}) {
    builds::matrix x = maker.make_matrix(67, columns);
    require(reinterpret_cast<std::uintptr_t>(x.data()) % 64 == 0, "a tensor is aligned to 64 bytes");
    require(user.consume_matrix(std::move(x)) == expected_sum(67, columns), "a tensor keeps its values");
  }
  require(user.consume_small_matrix(maker.make_small_matrix()) == expected_sum(4, 4),
          "a fixed tensor keeps its values");
}

void check_misaligned_borrow(const builds::side& user) {
  alignas(64) std::array<float, 133> values{};
  values.fill(3);
  user.update_borrowed(&values[1], 131);
  require(values.front() == 3 && values.back() == 3, "nothing is written outside a borrowed span");
  for (std::size_t i = 1; i <= 131; ++i) require(values[i] == 7, "a misaligned span is read and written");
}

}  // namespace

int main() try {
  const builds::side first = builds::first_side();
  const builds::side second = builds::second_side();
  require(first.layout == second.layout, "sizes and alignments do not depend on flags");
  check_handover(first, second);
  check_handover(second, first);
  check_misaligned_borrow(first);
  check_misaligned_borrow(second);
} catch (const std::exception& failure) {
  std::cerr << "failed: " << failure.what() << '\n';
  return 1;
}
