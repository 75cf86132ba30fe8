// Every scalar operation, conversion and reducer in a kernel, against the interpreter on the host. One kernel
// serves all the operations on a type, which keeps this file cheap to compile.
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <utility>
#include <vector>

#include "cuda/cases.hpp"

using namespace einloom::cases;
using namespace einloom::detail;
using el::index_t;

namespace scalars {

struct task {
  const void *a, *b, *c;
  void* result;
  int choice;  ///< an `op`, a `dtype` or a `reducer`
};

template <class T, int N>
EINLOOM_DEVICE gpu::lanes<T, N> read(const void* from, unsigned at = blockIdx.x * blockDim.x + threadIdx.x) {
  return gpu::load_lanes<T, N>(static_cast<const gpu::lanes<T, N>*>(from) + at);
}
template <class T, int N>
EINLOOM_DEVICE void write(void* to, const gpu::lanes<T, N>& x) {
  gpu::store_lanes(static_cast<gpu::lanes<T, N>*>(to) + (blockIdx.x * blockDim.x + threadIdx.x), x);
}

template <op Op, class T>
inline constexpr int arity_on = Op == op::where || !has_scalar_form<Op, T> ? 0 : row_of(Op).arity;

template <class T, int... Ops>
__global__ void operate(const task given) {
  const auto a = read<T, 1>(given.a), b = read<T, 1>(given.b), c = read<T, 1>(given.c);
  const auto run = [&]<op Op>(std::integral_constant<op, Op>) {
    if (given.choice != static_cast<int>(Op)) return;
    if constexpr (Op == op::where) write(given.result, gpu::apply<Op>(gpu::convert<bool>(a), b, c));
    if constexpr (arity_on<Op, T> == 1) write(given.result, gpu::apply<Op>(a));
    if constexpr (arity_on<Op, T> == 2) write(given.result, gpu::apply<Op>(a, b));
    if constexpr (arity_on<Op, T> == 3) write(given.result, gpu::apply<Op>(a, b, c));
  };
  (run(std::integral_constant<op, static_cast<op>(Ops)>{}), ...);
}

template <class T, int... Types>
__global__ void convert_pairs(const task given) {
  const auto x = read<T, 2>(given.a);
  ((given.choice == Types ? write(given.result, gpu::convert<type_of<static_cast<dtype>(Types)>>(x))
                          : void()),
   ...);
}

/// Each thread reduces a row of four, as two blocks.
template <class T, reducer... Hows>
__global__ void reduce_rows(const task given) {
  const unsigned first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const auto run = [&]<class How>(How) {
    const auto block = [&](unsigned from) {
      const auto x = read<T, 1>(given.a, first + from), y = read<T, 1>(given.a, first + from + 1);
      const auto at = static_cast<position_of<T>>(from);
      const typename How::position here{{at}}, next{{at + 1}};
      const auto opened = How::open(x, here);
      return How::join(How::step(opened, x, here), How::step(How::fork(opened), y, next));
    };
    write(given.result, How::finish(How::combine(block(0), block(2))));
  };
  ((given.choice == static_cast<int>(Hows) ? run(reduction<Hows, T, gpu::lane_form<1>>{}) : void()), ...);
}

constexpr double infinity = std::numeric_limits<double>::infinity(),
                 nan = std::numeric_limits<double>::quiet_NaN();

/// Values of `type` at which something may go wrong. Their number is a multiple of 4.
std::vector<any_scalar> edge_values(dtype type) {
  std::vector<any_scalar> all;
  if (kind_of(type) <= kind::integer) {
    // The last three lie just past a tie of bfloat16 or float16, where rounding twice would show.
    const index_t wholes[] = {0,
                              1,
                              -1,
                              2,
                              -3,
                              7,
                              8,
                              31,
                              64,
                              least_of(type),
                              greatest_of(type),
                              least_of(type) + 1,
                              65519,
                              2051,
                              0x40400001,
                              0x4040000000000001};
    for (const index_t x : wholes)
      all.push_back({.whole = type == dtype::boolean ? x & 1 : wrap_to(type, x)});
  } else if (kind_of(type) == kind::real) {
    for (const double x : {0.0, 0x1p-149, 0x1p-24, 0.3, 0.5, 1.0, 0x1.0020000001p0, 0x1.0100000001p0, 2.5,
                           3.0, 88.5, 255.5, 65519.0, 0x1p31, 1e10, 0x1p63, 3e38, infinity}) {
      all.insert(all.end(), {{.real = round_to(type, x)}, {.real = round_to(type, -x)}});
    }
    all.insert(all.end(), {{.real = nan}, {.real = 0x1p64}, {.real = 127}, {.real = -129}});
    for (any_scalar& x : all) x.real = round_to(type, x.real);
  } else {
    const double parts[] = {0.0, -0.0, 0.25, 1, -1, -2.5, 30, -0x1p70, infinity, nan};
    for (const double x : parts) {
      for (const double y : parts) all.push_back({.real = x, .imag = y});
    }
  }
  return all;
}

/// Element `k` is `values[k / period % size]`.
elements cycled(dtype type, const std::vector<any_scalar>& values, std::size_t count, std::size_t period) {
  elements made{type, {static_cast<index_t>(count)}, {}};
  for (std::size_t k = 0; k < count; ++k) made.items.push_back(values[k / period % values.size()]);
  return made;
}

el::cuda::tensor<std::uint8_t, 1> upload(const elements& x) {
  auto bytes = el::empty<std::uint8_t>(std::ssize(x.items) * size_of(x.type));
  visit_dtype(x.type, [&]<class T>(std::type_identity<T>) {
    T* next = reinterpret_cast<T*>(bytes.data());
    for (const any_scalar& item : x.items) *next++ = from_scalar<T>(item);
  });
  auto sent = el::empty<std::uint8_t, el::device>(bytes.size());
  memory<el::device>::copy_from_host(sent.data(), bytes.data(), static_cast<std::size_t>(bytes.size()));
  return sent;
}

/// `ulps` is relative to the larger part of a complex number. With none, zeros must have the right sign.
outcome agree(const elements& found, const elements& wanted, double ulps,
              const std::vector<elements>& inputs) {
  const bool single = real_dtype(wanted.type) == dtype::f32;
  for (std::size_t k = 0; k < wanted.items.size(); ++k) {
    const any_scalar &x = found.items[k], &y = wanted.items[k];
    const auto size = [](double part) { return std::isfinite(part) ? std::fabs(part) : 0; };
    const double room = ulps * (std::fmax(size(y.real), size(y.imag)) * (single ? 0x1p-23 : 0x1p-52) +
                                (single ? 0x1p-149 : 0x1p-1074));
    const auto same = [&](double a, double b) {
      if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
      // C leaves the sign of an infinity open beside a NaN.
      if (std::isnan(y.real + y.imag) && std::isinf(b) && ulps != 0) return std::isinf(a);
      return ulps == 0 ? a == b && std::signbit(a) == std::signbit(b) : a == b || std::fabs(a - b) <= room;
    };
    if (x.whole == y.whole && same(x.real, y.real) && same(x.imag, y.imag)) continue;
    const auto text = [](const any_scalar& z) {
      char letters[96];
      std::snprintf(letters, sizeof letters, "(%lld, %.9g, %.9g) ", static_cast<long long>(z.whole), z.real,
                    z.imag);
      return std::string(letters);
    };
    return {false, "found " + text(x) + "for " + text(y) + "from " + text(inputs[0].items[k]) +
                       text(inputs[inputs.size() > 1 ? 1 : 0].items[k])};
  }
  return true;
}

/// Runs `kernel` with a thread for every `lanes` results, and compares it with `result` of the graph.
void compare(void (*kernel)(task), int choice, int lanes, builder& b, id result,
             const std::vector<elements>& inputs, double ulps) {
  b.results.push(result);
  const elements wanted = einloom::cases::interpret(b.finish(), inputs, {})[0];
  const auto x = upload(inputs[0]), y = upload(inputs[1 % inputs.size()]), z = upload(inputs.back());
  auto room = el::empty<std::uint8_t, el::device>(wanted.shape[0] * size_of(wanted.type));
  const int threads = wanted.shape[0] / lanes % 4 == 0 ? 4 : 1;
  gpu::launch(kernel, {wanted.shape[0] / lanes / threads, threads}, gpu::current_stream(),
              task{x.data(), y.data(), z.data(), room.data(), choice});
  const tensor_data place{reinterpret_cast<std::byte*>(room.data()), {wanted.shape[0]}, {1}};
  CHECK(agree(fetch(place, wanted.type, 1, &memory<el::device>::copy_to_host), wanted, ulps, inputs));
}

id add_input(builder& b, dtype type) {
  const index_t any = -1;
  return b.input(type, 1, &any);
}

/// The host's own error adds to the device's.
double ulps_for(op operation, dtype type) {
  const bool approximate = (operation > op::sqrt && operation < op::real) || operation == op::cis ||
                           operation == op::pow || operation == op::hypot || operation == op::atan2;
  if (kind_of(type) == kind::complex) {
    const bool rounds = operation == op::multiply || operation == op::divide || operation == op::abs ||
                        operation == op::sign || operation == op::sqrt;
    return operation == op::pow ? 256 : approximate || rounds ? 16 : 0;
  }
  const bool either_zero = operation >= op::maximum && operation <= op::fmin;
  return approximate ? 6 : either_zero ? 0.01 : 0;
}

void check_operations(dtype type, void (*kernel)(task)) {
  for (int k = 0; k < op_count; ++k) {
    const auto operation = static_cast<op>(k);
    if (operation == op::cast || operation == op::custom || !accepts(operation, type)) continue;
    const note which("%s of %s", row_of(operation).name, name_of(type));
    std::vector<any_scalar> values = edge_values(type);
    // Where products round or overflow, it matters whether the host has an FMA.
    if (operation == op::fma ||
        (kind_of(type) == kind::complex && operation >= op::multiply && operation <= op::pow)) {
      std::erase_if(values, [](const any_scalar& x) {
        const auto simple = [](double part) {
          return !std::isfinite(part) || (std::fabs(part) < 4 && std::fmod(part, 0.25) == 0);
        };
        return !simple(x.real) || !simple(x.imag) || (x.imag != 0 && !std::isfinite(x.real + x.imag));
      });
    }
    const std::size_t size = values.size(), count = row_of(operation).arity == 1 ? size : size * size;
    const std::vector<elements> inputs{cycled(type, values, count, 1), cycled(type, values, count, size),
                                       cycled(type, values, count, 3)};
    builder b;
    const id x = add_input(b, type), y = add_input(b, type), z = add_input(b, type);
    const id result = b.map(operation, operation == op::where ? b.cast(x, dtype::boolean) : x, y, z);
    compare(kernel, k, 1, b, result, inputs, ulps_for(operation, type));
  }
}

void check_conversions(dtype from, void (*kernel)(task)) {
  const std::vector<any_scalar> values = edge_values(from);
  for (int to = 0; to < dtype_count; ++to) {
    const note which("%s to %s", name_of(from), name_of(static_cast<dtype>(to)));
    builder b;
    const id result = b.cast(add_input(b, from), static_cast<dtype>(to));
    compare(kernel, to, 2, b, result, {cycled(from, values, values.size(), 1)}, 0);
  }
}

template <class T, reducer... Hows>
void check_reducers() {
  const bool real = kind_of(dtype_of<T>) == kind::real;
  std::vector<any_scalar> values;
  for (const double x : {3.0, 7.0, 7.0, 1.0, 2.0, 1.0, 5.0, 1.0, 4.0, real ? nan : 6, 9.0, real ? nan : 0}) {
    values.push_back(to_scalar(convert<T>(std::complex<double>(x, 4 - x))));
  }
  for (const reducer how : {Hows...}) {
    const note which("%s of %s", name_of(how), name_of(dtype_of<T>));
    builder b;
    const index_t extents[] = {3, 4};
    const id result = b.reduce(how, b.input(dtype_of<T>, 2, extents), only(1), false);
    elements rows = cycled(dtype_of<T>, values, 12, 1);
    rows.shape = {3, 4};
    compare(reduce_rows<T, Hows...>, static_cast<int>(how), 1, b, result, {rows},
            how == reducer::deviation ? 4 : 0);
  }
}

template <class... Types, int... Ops>
void check_all_operations(std::integer_sequence<int, Ops...>) {
  (check_operations(dtype_of<Types>, operate<Types, Ops...>), ...);
}

template <class T, int... Types>
void check_conversions_from(std::integer_sequence<int, Types...>) {
  check_conversions(dtype_of<T>, convert_pairs<T, Types...>);
}

struct spiral_body {
  EINLOOM_HD std::complex<float> operator()(float radius, float angle) const {
    return complex_parts<float>(radius * angle, radius - angle);
  }
};

}  // namespace scalars

using namespace scalars;

CASE("every operation on every type") {
  check_all_operations<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                       std::uint16_t, std::uint32_t, std::uint64_t, float, double, std::complex<float>,
                       std::complex<double>>(std::make_integer_sequence<int, op_count>{});
}

CASE("every conversion") {
  []<int... Types>(std::integer_sequence<int, Types...> all) {
    (check_conversions_from<type_of<static_cast<dtype>(Types)>>(all), ...);
  }
  (std::make_integer_sequence<int, dtype_count>{});
}

CASE("every reducer") {
  using enum reducer;
  check_reducers<float, sum, prod, min, max, argmin, argmax, deviation>();
  check_reducers<double, sum, prod, min, max, argmin, argmax, deviation>();
  check_reducers<std::int32_t, sum, prod, min, max, argmin, argmax>();
  check_reducers<std::uint64_t, sum, prod, min, max, argmin, argmax>();
  check_reducers<std::complex<float>, sum, prod, min, max, argmin, argmax>();
}

CASE("the sine, cosine and tangent that a device takes of a float") {
  double worst = 0;
  const auto measure = [&](float found, double wanted) {
    worst =
        std::fmax(worst, std::fabs(found - wanted) / std::ldexp(1.0, larger(std::ilogb(wanted), -126) - 23));
  };
  const auto visit = [&](float x) {
    measure(scalar::waves_of(x).imag, std::sin(double{x}));
    measure(scalar::waves_of(-x).imag, -std::sin(double{x}));
    measure(scalar::waves_of(x).real, std::cos(double{x}));
    measure(scalar::tangent_of(x), std::tan(double{x}));
  };
  for (std::uint32_t bits = 1; bits < 0x7f800000; bits += 40009) visit(__builtin_bit_cast(float, bits));
  for (int k = 1; k < 90000; k += 3) visit(static_cast<float>(k * 1.5707963267948966));
  CHECK(worst <= 4);
  CHECK(std::signbit(scalar::waves_of(-0.0F).imag));
  CHECK(std::isnan(scalar::waves_of(static_cast<float>(scalars::infinity)).real));
}

CASE("a scalar function of the user's, and complex numbers, in an expression") {
  constexpr auto spiral = el::elementwise<"spiral">(spiral_body{});
  const auto x = random_tensor<el::bfloat16>(1, {5, 37});
  const auto z = random_tensor<std::complex<float>>(2, {37});
  CHECK(matches(el::exp(spiral(el::cast<float>(x), 3)) * z + std::complex<float>(1, 2), 1e-5));
}
