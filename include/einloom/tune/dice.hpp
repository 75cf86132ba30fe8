// Random choices that a seed repeats on every platform.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace einloom::detail::tuning {

/// SplitMix64.
class dice {
 public:
  explicit dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  /// Between 0 and 1, and neither.
  double fraction() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  bool chance(double likelihood) { return fraction() < likelihood; }
  std::size_t below(std::size_t count) { return bits() % count; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t k = items.size(); k > 1; --k) std::swap(items[k - 1], items[below(k)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace einloom::detail::tuning
