// What gdb_check.py has gdb print. Before each stop, it writes the text that it expects of the values.
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <random>
#include <utility>

#include <einloom/core/adopt.hpp>
#include <einloom/core/create.hpp>
#include <einloom/core/fixed.hpp>
#include <einloom/core/print.hpp>

namespace el = einloom;
using el::_;

extern "C" EINLOOM_NOINLINE void stop_for_random() { asm volatile(""); }
extern "C" EINLOOM_NOINLINE void stop_for_named() { asm volatile(""); }

namespace {

template <class X>
void show(const X& x) {
  std::cout << "<wanted>" << x << "</wanted>" << std::endl;
  stop_for_random();
}

/// Elements of few digits, of any digits over several ranges, and of any bits.
template <class T>
void show_random(std::mt19937_64& random) {
  for (int round = 0; round < 12; ++round) {
    const auto number = [&] {
      const double uniform = std::uniform_real_distribution<double>(-1, 1)(random);
      return static_cast<float>(round % 4 == 0 ? std::round(uniform * 400) / 4
                                               : uniform * std::pow(10, round - 5));
    };
    auto x = el::empty<T>(2, 1 + random() % 3, 1 + random() % 12);
    for (T& value : x) {
      const std::uint64_t bits[] = {random(), random()};
      if constexpr (std::is_same_v<T, bool>) {
        value = bits[0] % 2 == 0;
      } else if (std::is_integral_v<T> || round % 4 == 3) {
        std::memcpy(static_cast<void*>(&value), bits, sizeof(T));
      } else if constexpr (el::detail::complex_float<T>) {
        value = {number(), number()};
      } else {
        value = static_cast<T>(number());
      }
    }
    show(x.slice(el::range(_, _, -1)));
    show(x.slice(0, 0, 0));
  }
}

template <class... Types>
void show_each() {
  std::mt19937_64 random(1);
  (show_random<Types>(random), ...);
}

}  // namespace

int main() {
  show_each<bool, std::int8_t, std::uint64_t, el::float16, el::bfloat16, float, double,
            std::complex<float>>();

  el::tensor<float, 2> matrix{{1, 2.5F}, {-3, NAN}}, moved = matrix;
  [[maybe_unused]] const el::tensor<float, 2>& reference = matrix;
  [[maybe_unused]] el::tensor<int, 0> scalar = 7, moved_scalar = 8;
  const auto taken = std::pair(std::move(moved), std::move(moved_scalar));
  auto large = el::empty<int>(1000, 1000);
  for (int count = 0; int& value : large) value = count++;
  [[maybe_unused]] const auto column = el::span<const float, 2>(matrix).slice(_, 0);
  [[maybe_unused]] const auto deep = el::borrow(large.data(), {6, 6, 6, 6, 6, 6, 6}, {0, 0, 0, 0, 0, 0, 0});
  [[maybe_unused]] const el::fixed<std::complex<double>, 1, 2> small{{{1, 2}, {0, -0.5}}};
  [[maybe_unused]] const el::fixed<el::float16> small_scalar = 0.1;
  [[maybe_unused]] const el::float16 half = 0.1;
  [[maybe_unused]] const el::bfloat16 brain = 3.14159;

  // These have what memory might hold before a constructor has run.
  using words = std::array<std::int64_t, 3>;
  [[maybe_unused]] const auto on_device = std::bit_cast<el::span<float, 1, el::device>>(words{0x1000, 5, 1});
  [[maybe_unused]] const auto negative = std::bit_cast<el::span<float, 1>>(words{0x1000, -5, 1});
  [[maybe_unused]] const auto wild =
      std::bit_cast<el::span<float, 1>>(words{0x10, std::int64_t{1} << 60, INT64_MIN});
  stop_for_named();
}
