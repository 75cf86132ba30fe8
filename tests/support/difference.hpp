// Compares the results of two interpreters.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include <einloom/graph/interpret.hpp>

namespace einloom::detail::testing {

/// NaN is NaN, and the sign of a zero does not count.
inline bool same_value(const any_scalar& a, const any_scalar& b) {
  const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
  return a.whole == b.whole && same(a.real, b.real) && same(a.imag, b.imag);
}

/// Where `found` first differs from `wanted`, or nothing.
inline std::string difference(const checked_vector<dense_values>& found,
                              const checked_vector<dense_values>& wanted) {
  if (found.size() != wanted.size()) return "the number of results";
  for (index_t r = 0; r < wanted.count(); ++r) {
    const dense_values &a = found[r], &b = wanted[r];
    const std::string result = "result " + std::to_string(r);
    if (a.type != b.type || a.rank != b.rank ||
        !std::equal(a.region.along, a.region.along + a.rank, b.region.along))
      return "the type or shape of " + result;
    for (index_t k = 0; k < b.items.count(); ++k) {
      if (!same_value(a.items[k], b.items[k])) return "element " + std::to_string(k) + " of " + result;
    }
  }
  return "";
}

}  // namespace einloom::detail::testing
