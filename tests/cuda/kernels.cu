// The library as host code under nvcc, and the element-wise kernel: on the CPU, and on a GPU if there is one.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <einloom/cuda/launch_map.hpp>

#include "cuda/host_side.hpp"

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

static_assert(el::kernel_count<decltype(el::nn::softmax(matrix{} * 0.5F))> == 1);

namespace {

int failures = 0;

void expect(bool holds, const char* what) {
  if (!holds) std::fprintf(stderr, "failed: %s\n", what);
  failures += holds ? 0 : 1;
}

template <class Error, class Action>
void expect_error(Action action, const char* what) {
  try {
    action();
    expect(false, what);
  } catch (const Error&) {
  }
}

template <class Expected>
void expect_elements(el::span<const float, 2> found, Expected expected, const char* what) {
  bool close = true;
  for (index_t i = 0; i < found.extent(0); ++i) {
    for (index_t j = 0; j < found.extent(1); ++j)
      close = close && std::abs(found(i, j) - expected(i, j)) < 1e-5;
  }
  expect(close, what);
}

void check_host_code() {
  const matrix x = host_side::make_matrix(5, 37, 1);
  const auto expected = [&](index_t i, index_t j) {
    double total = 0;
    for (index_t k = 0; k < x.extent(1); ++k) total += std::exp(double{x(i, k)});
    return std::exp(double{x(i, j)}) / total;
  };
  const matrix here = el::nn::softmax(x), there = host_side::softmax(x);
  expect_elements(here, expected, "softmax under nvcc");
  expect_elements(there, expected, "softmax in the other file");
  const el::fixed<float, 2, 2> small{{1, 2}, {3, 4}};
  const el::fixed<float, 2, 2> back = host_side::square_plus_one(small) - small;
  expect(back(0, 0) == 1 && back(0, 1) == 3 && back(1, 0) == 7 && back(1, 1) == 13, "fixed, both ways");
}

/// It has a scalar, a broadcast, a math function, a choice, and a read under a guard.
constexpr auto formula = el::fuse([](auto x, auto y, auto scale) {
  return el::where(x > 0, el::exp(x * scale), y) +
         el::pad(x.slice(el::_, el::range(1, el::_)), {{0, 0}, {0, 1}});
});

/// Plays each thread of a small grid in turn, last first.
struct on_cpu {
  static el::span<float, 2> place(matrix& x) { return x; }

  template <class Expression>
  static void run(const Expression& e, el::span<float, 2> to) {
    const el::detail::bound_map bound(e, to);
    constexpr index_t threads = 7;
    for (index_t thread = threads; thread-- > 0;)
      decltype(bound)::thread::run(bound.arguments, thread, threads);
  }
  static void fetch(matrix&, el::span<float, 2>) {}
};

class on_gpu {
 public:
  using device_span = el::span<float, 2, el::device>;

  on_gpu() { el::detail::check_cuda(cudaMalloc(&memory_, capacity * sizeof(float)), "allocating"); }
  on_gpu(const on_gpu&) = delete;
  ~on_gpu() { cudaFree(memory_); }

  device_span place(matrix& x) {
    float* const data = memory_ + used_;
    if ((used_ += x.size()) > capacity) throw el::error("the test needs more device memory");
    copy(data, x.data(), x.size());
    return el::detail::internals::make<device_span>(data, el::detail::internals::layout_of(x));
  }
  template <class Expression>
  static void run(const Expression& e, device_span to) {
    el::detail::launch_map(nullptr, e, to);
  }
  static void fetch(matrix& x, device_span from) { copy(x.data(), from.data(), x.size()); }

 private:
  static void copy(float* to, const float* from, index_t count) {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(float);
    el::detail::check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying");
  }

  static constexpr index_t capacity = index_t{1} << 24;
  float* memory_ = nullptr;
  index_t used_ = 0;
};

/// `x` is transposed, `y` is reversed and may be broadcast, and the destination is every other column.
template <class Runner>
void check_kernel(Runner& runner, index_t rows, index_t columns, index_t y_rows, index_t y_columns) {
  matrix x = host_side::make_matrix(columns, rows, 2), y = host_side::make_matrix(y_rows, y_columns, 3);
  matrix result = el::full<float>({rows, 2 * columns}, 9);
  const auto to = runner.place(result);
  runner.run(formula(el::transpose(runner.place(x)), el::flip(runner.place(y), el::axis<1>), 0.5F),
             to.slice(el::_, el::range(el::_, el::_, 2)));
  runner.fetch(result, to);
  const auto expected = [&](index_t i, index_t column) -> double {
    if (column % 2 == 1) return 9;
    const index_t j = column / 2;
    const double other = y(y_rows == 1 ? 0 : i, y_columns == 1 ? 0 : y_columns - 1 - j);
    return (x(j, i) > 0 ? std::exp(0.5 * x(j, i)) : other) + (j + 1 < columns ? x(j + 1, i) : 0);
  };
  expect_elements(result, expected, "the kernel's values");
}

template <class Runner>
void check_kernels(Runner runner) {
  check_kernel(runner, 5, 9, 5, 9);
  check_kernel(runner, 5, 9, 1, 9);
  check_kernel(runner, 5, 9, 5, 1);
  check_kernel(runner, 0, 9, 1, 1);
  check_kernel(runner, 1100, 1001, 1, 1001);  // more points than any grid has threads

  matrix square = host_side::make_matrix(4, 4, 4), wide = host_side::make_matrix(4, 5, 5);
  matrix spare = square;
  const matrix before = square;
  const auto a = runner.place(square), b = runner.place(wide), c = runner.place(spare);
  expect_error<el::shape_error>([&] { runner.run(formula(c, b, 0.5F), a); },
                                "operands that do not broadcast");
  expect_error<el::shape_error>([&] { runner.run(formula(b, b, 0.5F), a); },
                                "a destination of another shape");
  expect_error<el::error>([&] { runner.run(formula(c, el::transpose(a), 0.5F), a); }, "harmful overlap");
  runner.fetch(square, a);
  expect_elements(square, before, "an error comes before any write");

  runner.run(a * 2, a);
  runner.fetch(square, a);
  expect_elements(
      square, [&](index_t i, index_t j) { return 2 * before(i, j); }, "in place");
}

}  // namespace

int main() try {
  check_host_code();
  check_kernels(on_cpu{});
  if (failures != 0) return 1;

  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess || devices == 0) {
    std::printf("The host checks passed. There is no GPU: %s\n", cudaGetErrorString(status));
    const char* const required = std::getenv("EINLOOM_REQUIRE_GPU");
    return required != nullptr && std::string_view(required) == "1" ? 1 : 77;
  }
  check_kernels(on_gpu{});
  return failures == 0 ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "failed: %s\n", problem.what());
  return 1;
}
