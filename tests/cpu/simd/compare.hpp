// Compares a function on packs with its scalar form. Types are run-time values here, so that each of the
// hundreds of cases adds only its two small functions to the build.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <einloom/cpu/simd/simd.hpp>

namespace einloom::detail::testing {

constexpr int most_lanes = register_bytes<native>;

constexpr int lane_size(dtype type) {
  return type == dtype::boolean ? most_lanes : is_half(type) ? 4 : size_of(real_dtype(type));
}

/// The lanes of a body that has values of just these types.
template <class... T>
constexpr int lanes_for() {
  const int narrowest = std::min({lane_size(dtype_of<T>)...});
  return narrowest == most_lanes ? most_lanes : most_lanes / narrowest;
}

/// Values at which some operation or conversion changes its behaviour, and a few at random.
template <class T>
std::vector<T> awkward_values() {
  std::vector<T> values;
  std::mt19937_64 engine(7);
  const auto add = [&](auto value) { values.push_back(convert<T>(value)); };
  if constexpr (complex_float<T>) {
    for (double real : {0.0, -0.0, 1.0, -2.5, 0.1, 300.7, 1e30, infinity_of<double>, nan_of<double>})
      for (double imag : {0.0, 1.0, -0.3, -infinity_of<double>, nan_of<double>})
        add(std::complex{real, imag});
  } else if constexpr (std::is_same_v<T, bool>) {
    for (int i = 0; i < 67; ++i) add(engine() % 2);
  } else if constexpr (std::is_integral_v<T>) {
    for (int value : {0, 1, -1, 2, -2, 3, -3, 7, -7, 8, 15, 16, 31, 32, 33, 63, 64, 100}) add(value);
    for (int bit : {7, 8, 15, 16, 24, 31, 32, 52, 53, 63})
      for (std::uint64_t step : {0U, 1U, 2U}) add((std::uint64_t{1} << bit) - 1 + step);
    // Just past a tie of bfloat16 or float, by less than a double holds.
    for (int bit : {52, 36}) {
      add((std::int64_t{1} << 60) + (std::int64_t{1} << bit) + 1);
      add(-(std::int64_t{1} << 60) - (std::int64_t{1} << bit) - 1);
    }
    add((1 << 30) + (1 << 22) + 1);
    for (int i = 0; i < 20; ++i) add(engine());
  } else {
    for (double value : {0.0,
                         0.1,
                         0.5,
                         0.75,
                         1.0,
                         1.5,
                         2.0,
                         2.5,
                         3.0,
                         4.0,
                         5.0,
                         88.5,
                         89.0,
                         127.5,
                         128.0,
                         255.9,
                         256.0,
                         710.0,
                         32767.5,
                         65519.9,
                         65520.0,
                         0x1p23 - 0.5,
                         0x1p23 + 1,
                         0x1p31 - 128,
                         0x1p31 - 0.5,
                         0x1p31,
                         0x1p32 - 256,
                         0x1p32 - 0.5,
                         0x1p32,
                         1e10,
                         0x1p52 - 0.5,
                         0x1p52 + 1,
                         0x1p63,
                         0x1.8p63,
                         0x1p64,
                         1e30,
                         1e300,
                         1e-30,
                         0x1p-25,
                         0x1.8p-24,
                         0x1.ffcp-15,
                         0x1.0000000001p-134,
                         0x1.0020000001p0,
                         0x1.0100000001p0,
                         0x1.03p0,
                         double{std::numeric_limits<T>::denorm_min()},
                         double{smallest_normal_of<T>},
                         double{highest_of<T>},
                         infinity_of<double>,
                         nan_of<double>}) {
      add(value);
      add(-value);
    }
    using bits = simd::integer<sizeof(T), false>;
    values.push_back(__builtin_bit_cast(T, highest_of<bits>));
    for (int i = 0; i < 10; ++i) {
      const T value = __builtin_bit_cast(T, static_cast<bits>(engine()));
      if (!std::isnan(value)) values.push_back(value);  // A C library may treat a signalling NaN apart.
    }
  }
  return values;
}

/// Equal but for `ulps` units in the last place. Zeros must have the same sign, unless `any_zero`.
template <class T>
bool agree(T a, T b, double ulps, bool any_zero) {
  if constexpr (complex_float<T>) {
    return agree(a.real(), b.real(), ulps, any_zero) && agree(a.imag(), b.imag(), ulps, any_zero);
  } else if constexpr (std::is_integral_v<T>) {
    return std::memcmp(&a, &b, sizeof a) == 0;
  } else {
    using limits = std::numeric_limits<T>;
    const double x = a, y = b;
    if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y);
    if (x == y) return any_zero || std::signbit(x) == std::signbit(y);
    const double unit = std::max<double>(std::abs(y) * limits::epsilon(), limits::denorm_min());
    return std::isfinite(y) && std::signbit(x) == std::signbit(y) && std::abs(x - y) <= ulps * unit;
  }
}

using kernel = void (*)(const void* const* operands, void* result);

struct comparison {
  const char* name;
  std::vector<dtype> operands;
  dtype result;
  int lanes;
  kernel on_pack, on_scalar;
  double ulps = 0;
  bool any_zero = false;
};

inline std::string print(dtype type, const std::byte* from) {
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) {
    std::ostringstream text;
    text.precision(17);
    text << name_of(type) << ' ' << +*reinterpret_cast<const T*>(from);
    return text.str();
  });
}

inline std::vector<std::byte> awkward_bytes(dtype type) {
  return visit_dtype(type, []<class T>(std::type_identity<T>) {
    std::vector<std::byte> bytes;
    for (const T value : awkward_values<T>()) {
      bytes.resize(bytes.size() + sizeof value);
      std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
    }
    return bytes;
  });
}

/// Tries every pair of awkward values for the last two operands; a single operand meets every lane. The
/// buffers are exactly one pack long. Each lane must also give the same bits when all lanes are like it.
inline void compare(const comparison& test) {
  const auto lanes = static_cast<std::size_t>(test.lanes), arity = test.operands.size();
  const auto size = static_cast<std::size_t>(size_of(test.result));
  std::vector<std::vector<std::byte>> pools, mixed, uniform;
  std::vector<std::size_t> sizes;
  std::vector<const void*> mixed_data, uniform_data;
  for (const dtype type : test.operands) {
    pools.push_back(awkward_bytes(type));
    sizes.push_back(static_cast<std::size_t>(size_of(type)));
    mixed_data.push_back(mixed.emplace_back(lanes * sizes.back()).data());
    uniform_data.push_back(uniform.emplace_back(lanes * sizes.back()).data());
  }
  std::vector<std::byte> result(lanes * size), alone(lanes * size), expected(size);
  const auto same = [&](const std::byte* a, const std::byte* b, double ulps, bool any_zero) {
    return visit_dtype(test.result, [&]<class T>(std::type_identity<T>) {
      return agree(*reinterpret_cast<const T*>(a), *reinterpret_cast<const T*>(b), ulps, any_zero);
    });
  };

  const std::size_t count = pools.back().size() / sizes.back();
  for (std::size_t first = 0; first < (arity == 1 ? count : count * count); first += arity == 1 ? 1 : lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t number = first + lane,
                        picks[] = {number, number / count + number % count, number / 3};
      for (std::size_t i = 0; i < arity; ++i)
        std::memcpy(&mixed[i][lane * sizes[i]], &pools[i][picks[arity - 1 - i] * sizes[i] % pools[i].size()],
                    sizes[i]);
    }
    test.on_pack(mixed_data.data(), result.data());
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      // Bodies have as many as 64 lanes, and one lane a pack is enough to show any dependence.
      const bool try_alone = lane == (arity == 1 ? first : first / lanes) % lanes || lanes <= 8;
      for (std::size_t i = 0; i < arity; ++i)
        for (std::size_t to = 0; to < (try_alone ? lanes : 1); ++to)
          std::memcpy(&uniform[i][to * sizes[i]], &mixed[i][lane * sizes[i]], sizes[i]);
      test.on_scalar(uniform_data.data(), expected.data());
      if (try_alone) test.on_pack(uniform_data.data(), alone.data());
      const std::byte* value = &result[lane * size];
      const bool is_independent = !try_alone || same(value, alone.data(), 0, false);
      if (is_independent && same(value, expected.data(), test.ulps, test.any_zero)) continue;
      std::string operands;
      for (std::size_t i = 0; i < arity; ++i) operands += print(test.operands[i], uniform[i].data()) + ", ";
      FAIL_CHECK(test.name << " of " << operands << "in lane " << lane << " of " << lanes << ", gave "
                           << print(test.result, value) << " and not "
                           << print(test.result, is_independent ? expected.data() : alone.data()));
      return;
    }
  }
  SUCCEED();
}

template <op Op, int Lanes, class T, std::size_t... Operand>
void compare_op(std::index_sequence<Operand...>) {
  using result = result_of<Op, T>;
  const auto on_pack = [](const void* const* operands, void* to) {
    store(static_cast<result*>(to),
          apply<Op>(load<pack<T, Lanes, native>>(static_cast<const T*>(operands[Operand]))...));
  };
  const auto on_scalar = [](const void* const* operands, void* to) {
    if constexpr (Op == op::fma) {
      *static_cast<T*>(to) = scalar::multiply_add(*static_cast<const T*>(operands[Operand])...);
    } else {
      *static_cast<result*>(to) = apply<Op>(*static_cast<const T*>(operands[Operand])...);
    }
  };
  constexpr bool is_approximate = (Op > op::sqrt && Op < op::real) || Op == op::cis || Op == op::pow ||
                                  Op == op::hypot || Op == op::atan2 || (Op == op::abs && complex_float<T>);
  compare({row_of(Op).name, std::vector<dtype>(sizeof...(Operand), dtype_of<T>), dtype_of<result>, Lanes,
           on_pack, on_scalar, is_approximate ? 4.0 : 0.0, Op == op::maximum || Op == op::minimum});
}

template <op Op, class T, int Lanes = lanes_for<T>()>
void compare_op() {
  if constexpr (has_scalar_form<Op, T> && Op != op::where)
    compare_op<Op, Lanes, T>(std::make_index_sequence<static_cast<std::size_t>(row_of(Op).arity)>{});
}

template <class T, int Lanes = lanes_for<T>()>
void compare_every_op() {
  []<int... Op>(std::integer_sequence<int, Op...>) { (compare_op<static_cast<op>(Op), T, Lanes>(), ...); }
  (std::make_integer_sequence<int, op_count>{});
}

/// Calls `function(std::type_identity<T>{})` for all element types.
template <class Function>
void for_every_type(Function function) {
  for (int type = 0; type < dtype_count; ++type) visit_dtype(static_cast<dtype>(type), function);
}

}  // namespace einloom::detail::testing
