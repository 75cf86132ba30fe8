// The budgets for tiles, whatever size of cache a system reports.
#include <algorithm>

#include <catch2/catch_test_macros.hpp>

#include <einloom/cpu/caches.hpp>

namespace einloom::detail {
namespace {

TEST_CASE("a budget grows with the cache, and leaves half of it free") {
  cache_budget before{1, 1};
  for (index_t bytes = 1; bytes < index_max / 2; bytes += bytes / 3 + 1) {
    CAPTURE(bytes);
    const cache_budget budget = budget_for(bytes);
    CHECK(budget.near >= before.near);
    CHECK(budget.far >= before.far);
    CHECK(budget.near >= 32 << 10);
    CHECK(budget.near < budget.far);
    CHECK(2 * budget.far <= std::clamp<index_t>(bytes, 256 << 10, 4 << 20));
    before = budget;
  }
  CHECK(budget_for(2 << 20).near == 2 * budget_for(1 << 20).near);
}

TEST_CASE("a cache of unknown size is taken to be of 512 KiB") {
  for (const index_t reported : {index_t{0}, index_t{-1}, index_min}) {
    CHECK(budget_for(reported).near == budget_for(512 << 10).near);
    CHECK(budget_for(reported).far == 256 << 10);
  }
}

}  // namespace
}  // namespace einloom::detail
