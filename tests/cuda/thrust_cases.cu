// The cases of Thrust and CUB. On the emulator Thrust's device is the CPU, and there is no CUB.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#ifdef __CUDACC__
#include <cub/device/device_reduce.cuh>
#endif

#include <algorithm>
#include <iterator>
#include <numeric>
#include <random>

#include "runtime/support.hpp"
#include "runtime/thrust_on_emulator.hpp"

namespace einloom::cases {
namespace {

template <class Range>
std::vector<double> copied(const Range& range) {
  std::vector<float> values(static_cast<std::size_t>(range.size()));
  thrust::copy(range.begin(), range.end(), values.begin());
  return {values.begin(), values.end()};
}

CASE("a device_vector is borrowed for reading and writing") {
  thrust::device_vector<float> values(6, 3.0F);
  const cuda::span<float, 1> x = cuda::borrow(values);
  const cuda::span<const float, 1> read_only = cuda::borrow(std::as_const(values));
  x = read_only * counting(6);
  el::sync();
  CHECK(x.size() == 6 && values[5] == 15.0F);
  CHECK(cuda::borrow(values.data(), 2, 3).slice(1, 0).item() == 9);
  thrust::device_vector<float> nothing;
  CHECK(cuda::borrow(nothing).size() == 0);
}

CASE("a tensor is sorted, and scanned in place") {
  matrix x{{5, 3, 1}, {6, 2, 4}};
  const auto all = cuda::elements(x);
  static_assert(std::is_same_v<decltype(all.begin()), thrust::device_ptr<float>>);
  thrust::sort(all.begin(), all.end());
  thrust::inclusive_scan(all.begin(), all.end(), all.begin());
  CHECK(holds(x, {1, 3, 6, 10, 15, 21}));
}

CASE("a strided view is written in its own order, and no other element is touched") {
  matrix x{{5, 0, 1, 0, 3}, {6, 0, 2, 0, 4}};
  const auto odd = cuda::elements(transpose(x.slice(_, range(_, _, -2))));
  static_assert(std::is_same_v<thrust::iterator_system_t<decltype(odd.begin())>, thrust::device_system_tag>);
  CHECK(copied(odd) == std::vector<double>{3, 4, 1, 2, 5, 6} && odd.begin()[2] == 1.0F);
  thrust::sort(odd.begin(), odd.end());
  CHECK(holds(x, {5, 0, 3, 0, 1, 6, 0, 4, 0, 2}));
}

CASE("iterators follow any strides") {
  std::mt19937 random(2);
  const auto up_to = [&](index_t most) { return std::uniform_int_distribution<index_t>(0, most)(random); };
  const vector memory = counting(2000);
  for (int round = 0; round < 200; ++round) {
    const note given("round %d", round);
    std::array<index_t, 3> shape{}, strides{};
    for (std::size_t k = 3, dense = 1; k-- != 0;
         dense = static_cast<std::size_t>(std::abs(shape[k] * strides[k]))) {
      shape[k] = round < 10 ? up_to(1) : 1 + up_to(3);
      strides[k] = up_to(1) == 0 ? static_cast<index_t>(dense) : up_to(10) - 5;
    }
    const auto x = cuda::borrow(memory.data() + 1000, shape, strides);
    std::vector<double> wanted = doubles_of(x);
    CHECK(copied(cuda::elements(x)) == wanted);
    for (double& value : wanted) value = 2 * value + 1;
    CHECK(copied(cuda::elements(x * 2 + 1)) == wanted);
  }
}

CASE("an expression is computed as it is read, and owns its operands") {
  matrix x = random_tensor<float>(1, {5, 7});
  const auto formula = [&](vector row) {
    return exp(std::move(row)) * fixed<float, 5, 1>{{1}, {2}, {3}, {4}, {5}} + x;
  };
  const auto lazy = cuda::elements(formula(random_tensor<float>(2, {7})));
  const matrix later = random_tensor<float>(3, {5, 7});
  x = later;
  const std::vector<double> wanted = real_parts(reference(formula(random_tensor<float>(2, {7})))[0]);
  const double total = std::accumulate(wanted.begin(), wanted.end(), 0.0);
  CHECK(lazy.size() == 35 && std::abs(thrust::reduce(lazy.begin(), lazy.end()) - total) < 1e-3);

  vector sums = empty<float, device>(35);
  thrust::inclusive_scan(lazy.begin(), lazy.end(), cuda::elements(sums).begin());
  std::vector<double> running;
  std::partial_sum(wanted.begin(), wanted.end(), std::back_inserter(running));
  CHECK(close(sums, running, 1e-4));
  CHECK(throws<shape_error>("(5, 6)", [&] { cuda::elements(formula(counting(6))); }));

#ifdef __CUDACC__
  cuda::tensor<float, 0> sum;
  std::size_t bytes = 0;
  must(cub::DeviceReduce::Sum(nullptr, bytes, lazy.begin(), sum.data(), lazy.size()));
  auto scratch = empty<std::uint8_t, device>(bytes);
  must(cub::DeviceReduce::Sum(scratch.data(), bytes, lazy.begin(), sum.data(), lazy.size()));
  CHECK(std::abs(sum.item() - total) < 1e-3);
  CHECK(throws<cuda::error>("only the device", [&] { static_cast<void>(*lazy.begin()); }));
#endif
}

CASE("an iterator pads and gathers, and reports an index out of range") {
  const vector x{1, 2, 3};
  const auto read = [&](const cuda::tensor<int, 1>& indices) {
    return copied(cuda::elements(pad(take(x, indices) * 2, 1) + 1));
  };
  CHECK(read({2, -3}) == std::vector<double>{1, 7, 3, 1});
  read({0, 3});
  CHECK(throws<index_error>("3", [] { el::sync(); }));
}

}  // namespace
}  // namespace einloom::cases
