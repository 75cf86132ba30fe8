#include <complex>
#include <cstdint>

#include "compare.hpp"

namespace einloom::detail::testing {

TEST_CASE("bool packs match the scalar forms") {
  compare_every_op<bool>();
  compare_every_op<bool, most_lanes / 8>();
}

TEST_CASE("integer packs match the scalar forms") {
  for_every_type([]<class T>(std::type_identity<T>) {
    if constexpr (kind_of(dtype_of<T>) == kind::integer) compare_every_op<T>();
  });
}

TEST_CASE("real packs match the scalar forms") {
  compare_every_op<float>();
  compare_every_op<double>();
}

TEST_CASE("complex packs match the scalar forms") {
  compare_every_op<std::complex<float>>();
  compare_every_op<std::complex<double>>();
}

TEST_CASE("packs of several registers match the scalar forms") {
  compare_op<op::less, double, most_lanes>();
  compare_op<op::equal, std::int32_t, most_lanes / 2>();
  compare_op<op::fma, float, most_lanes>();
  compare_op<op::cis, double, most_lanes / 2>();
  compare_op<op::remainder, std::int32_t, most_lanes / 2>();
  compare_op<op::floor_divide, long long, most_lanes>();
  compare_op<op::multiply, std::complex<double>, most_lanes / 4>();
}

template <class T, int Lanes>
void compare_where() {
  const auto on_pack = [](const void* const* operands, void* to) {
    using values = pack<T, Lanes, native>;
    store(static_cast<T*>(to),
          apply<op::where>(load<pack<bool, Lanes, native>>(static_cast<const bool*>(operands[0])),
                           load<values>(static_cast<const T*>(operands[1])),
                           load<values>(static_cast<const T*>(operands[2]))));
  };
  const auto on_scalar = [](const void* const* operands, void* to) {
    *static_cast<T*>(to) = *static_cast<const T*>(operands[*static_cast<const bool*>(operands[0]) ? 1 : 2]);
  };
  compare({"where", {dtype::boolean, dtype_of<T>, dtype_of<T>}, dtype_of<T>, Lanes, on_pack, on_scalar});
}

TEST_CASE("where chooses between packs of every type") {
  for_every_type([]<class T>(std::type_identity<T>) {
    compare_where<T, lanes_for<T>()>();
    compare_where<T, most_lanes>();
  });
}

TEST_CASE("a product is rounded before it is added to") {
  using floats = pack<float, lanes_for<float>(), native>;
  volatile float tenth = 0.1F, product = tenth * tenth;
  const auto x = splat<floats>(tenth);
  CHECK(first_lane(apply<op::subtract>(apply<op::multiply>(x, x), splat<floats>(product))) == 0);
}

}  // namespace einloom::detail::testing
