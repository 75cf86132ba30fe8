#include <cstdint>
#include <cstring>
#include <vector>

#include "compare.hpp"

namespace einloom::detail::testing {
namespace {

/// Whether lane `l` of `value` is `expected(l)`.
template <class T, int Lanes, class Expected>
bool holds(pack<T, Lanes, native> value, Expected expected) {
  T lanes[std::size_t{Lanes}];
  store(lanes, value);
  for (int lane = 0; lane < Lanes; ++lane) {
    if (!agree(lanes[lane], convert<T>(expected(lane)), 0, false)) return false;
  }
  return true;
}

template <class T, int Lanes, int Distance = 1>
bool butterflies_exchange(pack<T, Lanes, native> numbers) {
  if constexpr (Distance == Lanes) {
    return true;
  } else {
    return holds(butterfly<Distance>(numbers), [](int lane) { return lane ^ Distance; }) &&
           butterflies_exchange<T, Lanes, 2 * Distance>(numbers);
  }
}

template <class T, int Lanes>
void check_pack() {
  using values = pack<T, Lanes, native>;
  static_assert(std::is_trivial_v<values> && std::is_aggregate_v<values>);
  INFO(name_of(dtype_of<T>) << " in " << Lanes << " lanes");
  const auto number = [](int lane) { return lane; };
  T source[std::size_t{Lanes} + 1];
  for (int i = 0; i <= Lanes; ++i) source[i] = convert<T>(i - 1);
  const auto numbers = load<values>(source + 1);
  CHECK(holds(numbers, number));
  CHECK(holds(splat<values>(source[0]), [](int) { return -1; }));
  CHECK(holds(splat<values>(convert<T>(-0.0)), [](int) { return -0.0; }));
  CHECK(agree(first_lane(load<values>(source)), source[0], 0, false));

  alignas(64) T streamed[std::size_t{Lanes} + 1];
  streamed[Lanes] = source[0];
  store_streaming(streamed, numbers);
  streaming_fence<native>();
  CHECK(holds(load<values>(streamed), number));
  CHECK(agree(streamed[Lanes], source[0], 0, false));

  if constexpr (!std::is_same_v<T, bool> && !half_float<T>) {
    CHECK(butterflies_exchange(numbers));
    if constexpr (!complex_float<T>) CHECK(holds(lane_numbers<values>(), number));
  }
}

template <int Lanes>
void check_masks() {
  for (int count = 0; count <= Lanes; ++count)
    CHECK(holds(first_lanes<Lanes, native>(count), [&](int lane) { return lane < count; }));
  std::uint8_t bytes[std::size_t{Lanes}];
  for (int lane = 0; lane < Lanes; ++lane) bytes[lane] = static_cast<std::uint8_t>(lane % 3 * 64);
  CHECK(holds(load<pack<bool, Lanes, native>>(reinterpret_cast<const bool*>(bytes)),
              [](int lane) { return lane % 3; }));
}

template <std::size_t Size>
void check_transpose() {
  constexpr auto side = std::size_t{transpose_side<Size, native>};
  constexpr std::size_t from_row = side * Size + 3, to_row = side * Size + 5;
  std::vector<std::byte> from(side * from_row), to(side * to_row), expected = to;
  std::mt19937 engine(3);
  for (auto& byte : from) byte = static_cast<std::byte>(engine());
  for (std::size_t row = 0; row < side; ++row)
    for (std::size_t column = 0; column < side; ++column)
      std::memcpy(&expected[column * to_row + row * Size], &from[row * from_row + column * Size], Size);
  transpose_block<Size, native>(from.data(), from_row, to.data(), to_row);
  INFO(Size << " bytes");
  CHECK(std::memcmp(to.data(), expected.data(), to.size()) == 0);
}

}  // namespace

TEST_CASE("packs of every type load, store, splat and exchange lanes") {
  for_every_type([]<class T>(std::type_identity<T>) { check_pack<T, lanes_for<T>()>(); });
  check_pack<bool, most_lanes / 4>();
  check_pack<float16, most_lanes>();
  check_pack<std::int64_t, most_lanes>();
  check_pack<std::complex<float>, most_lanes / 2>();
}

TEST_CASE("masks have every width, and any byte but 0 is true") {
  check_masks<most_lanes>();
  check_masks<most_lanes / 2>();
  check_masks<most_lanes / 4>();
  check_masks<most_lanes / 8>();
}

TEST_CASE("map_lanes calls a scalar function on packs of mixed types") {
  constexpr int lanes = lanes_for<float>();
  const auto result =
      map_lanes<double>([](float x, bool flag) { return flag ? x / 4.0 : -1.0; },
                        lane_numbers<pack<float, lanes, native>>(), first_lanes<lanes, native>(3));
  CHECK(holds(result, [](int lane) { return lane < 3 ? lane / 4.0 : -1.0; }));
}

TEST_CASE("transpose_block transposes a square and writes nothing else") {
  check_transpose<1>();
  check_transpose<2>();
  check_transpose<4>();
  check_transpose<8>();
  check_transpose<16>();
}

}  // namespace einloom::detail::testing
