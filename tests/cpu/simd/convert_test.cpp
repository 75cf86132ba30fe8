#include <cstdint>

#include "compare.hpp"

namespace einloom::detail::testing {

template <class To, class From, int Lanes = lanes_for<To, From>()>
void compare_conversion() {
  const auto on_pack = [](const void* const* operands, void* to) {
    store(static_cast<To*>(to),
          convert<To>(load<pack<From, Lanes, native>>(static_cast<const From*>(operands[0]))));
  };
  const auto on_scalar = [](const void* const* operands, void* to) {
    *static_cast<To*>(to) = convert<To>(*static_cast<const From*>(operands[0]));
  };
  compare({"convert", {dtype_of<From>}, dtype_of<To>, Lanes, on_pack, on_scalar});
}

TEST_CASE("packs convert between every pair of types as scalars do") {
  for_every_type([]<class To>(std::type_identity<To>) {
    for_every_type([]<class From>(std::type_identity<From>) { compare_conversion<To, From>(); });
  });
}

TEST_CASE("packs convert in a body that has a narrower type") {
  for_every_type([]<class T>(std::type_identity<T>) {
    compare_conversion<T, double, most_lanes>();
    compare_conversion<bool, T, most_lanes>();
    compare_conversion<T, bool, most_lanes>();
  });
  compare_conversion<long long, long>();
  compare_conversion<float, char>();
}

/// Every 16-bit value to float, and back from the floats on both sides of each tie. Doubles are rounded in
/// software.
template <class Half>
int count_half_mismatches() {
  constexpr int lanes = lanes_for<float>();
  int mismatches = 0;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const Half value = Half::from_bits(static_cast<std::uint16_t>(bits));
    mismatches +=
        !agree<float>(first_lane(convert<float>(splat<pack<Half, lanes, native>>(value))), value, 0, false);
    const float tie = value + (Half::from_bits(static_cast<std::uint16_t>(bits + 1)) - value) / 2;
    for (const float x : {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)})
      mismatches += !agree(first_lane(convert<Half>(splat<pack<float, lanes, native>>(x))), Half(double{x}),
                           0, false) ||
                    !agree(Half(x), Half(double{x}), 0, false);
  }
  return mismatches;
}

TEST_CASE("packs of 16-bit floats convert exactly") {
  CHECK(count_half_mismatches<float16>() == 0);
  CHECK(count_half_mismatches<bfloat16>() == 0);
}

}  // namespace einloom::detail::testing
