// The kernels that sort one line, against `std::stable_sort`.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <einloom/cpu/sort/spread.hpp>
#include <einloom/cpu/sort/stable_order.hpp>

#include "support/sorting.hpp"

namespace {

using namespace support;
using namespace einloom::detail::sorting;
using einloom::index_t;
using einloom::detail::native;

/// Each length up to a little past the largest network, and then some that take several partitions.
template <class Check>
void for_each_case(index_t stride, Check check) {
  for (index_t length = 0; length < 40000;
       length += length < 530 ? 1 + length / 16 * stride % 7 : 3 * length) {
    for (int pattern = 0; pattern < pattern_count; ++pattern) {
      CAPTURE(length, pattern);
      check(length, pattern);
    }
  }
}

TEMPLATE_TEST_CASE("keys are sorted and selected", "", std::int32_t, std::int64_t) {
  for_each_case(0, [](index_t length, int pattern) {
    std::vector<TestType> given(static_cast<std::size_t>(length)), wanted;
    fill_pattern(given.data(), length, pattern, static_cast<std::uint64_t>(length));
    for (const index_t k : stable_indices(given.data(), length)) wanted.push_back(given.data()[k]);
    auto keys = given;
    quicksort<TestType, native>::sort(keys.data(), length);
    REQUIRE(std::ranges::equal(keys, wanted));

    const index_t ranks[] = {length / 2, length - 2, length * 7919 / 13 % (length + 1) / 2};
    keys = given;
    quicksort<TestType, native>::select(keys.data(), length, ranks, 3);
    bool parted = true;
    for (const index_t rank : ranks) {
      for (index_t k = 0; k < length && length > 1; ++k) {
        const TestType own = keys.data()[k];
        parted = parted && (k < rank       ? own <= wanted.data()[rank]
                            : k > rank + 1 ? own >= wanted.data()[rank + 1]
                                           : own == wanted.data()[k]);
      }
    }
    REQUIRE(parted);
  });
}

TEMPLATE_TEST_CASE("elements sort in NumPy's order", "", bool, std::int8_t, std::uint16_t, std::uint32_t,
                   std::uint64_t, einloom::float16, einloom::bfloat16, float, double, std::complex<float>,
                   std::complex<double>) {
  using T = TestType;
  for_each_case(3, [](index_t length, int pattern) {
    const auto size = static_cast<std::size_t>(length);
    const bool descending = (length + pattern) % 2 == 0;
    const auto line = std::make_unique<T[]>(size), sorted = std::make_unique<T[]>(size);
    fill_pattern(line.get(), length, pattern, size);
    const std::vector<index_t> wanted = stable_indices(line.get(), length, descending);
    const stable_order<T, native> order(line.get(), length, descending);
    std::vector<index_t> found(size);
    order.write_all(found.data());
    REQUIRE(std::ranges::equal(found, wanted));

    if constexpr (!einloom::detail::complex_float<T>) {
      const line_keys<T, native> coding(descending);
      using key = typename line_keys<T, native>::key;
      std::vector<key> keys(size);
      coding.make_exact(keys.data(), line.get(), length);
      quicksort<key, native>::sort(keys.data(), length);
      coding.restore(sorted.get(), keys.data(), length);
      bool same = true;
      std::uint64_t balance = 0;  // No bit pattern is lost, not even of a NaN.
      for (index_t k = 0; k < length; ++k) {
        same = same && sorts_with(sorted.get()[k], line.get()[wanted.data()[k]]);
        balance += std::uint64_t{read(sorted.get() + k).at[0]} - read(line.get() + k).at[0];
      }
      REQUIRE((same && balance == 0));

      if (const two_runs<T, native> runs(line.get(), length, descending); runs.found()) {
        runs.write_elements(sorted.get());
        for (index_t k = 0; k < length; ++k)
          same = same && sorts_with(sorted.get()[k], line.get()[wanted.data()[k]]);
        REQUIRE(same);
      }

      for (const index_t count : {std::min<index_t>(length, 3), (length + 1) / 2}) {
        if (count == 0) continue;
        std::vector<index_t> first(static_cast<std::size_t>(count));
        order.write_first(first.data(), count, keys.data());
        REQUIRE(std::equal(first.begin(), first.end(), wanted.begin()));
      }
    }
  });
}

TEST_CASE("a mask is spread to the places where it holds") {
  for_each_case(3, [](index_t length, int pattern) {
    const auto mask = std::make_unique<bool[]>(static_cast<std::size_t>(length));
    fill_pattern(mask.get(), length, pattern, 1);
    std::vector<index_t> wanted;
    for (index_t k = 0; k < length; ++k) {
      if (mask.get()[k]) wanted.push_back(k);
    }
    std::vector<index_t> found(wanted.size());
    spread<native>(found.data(), std::ssize(found), mask.get());
    REQUIRE(std::ranges::equal(found, wanted));
  });
}

}  // namespace
