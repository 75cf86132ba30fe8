// `el::scan`: all its steps in one launch where they fit, with their weights kept on the chip.
#include "cuda/cases.hpp"

using namespace einloom::cases;
using el::index_t;

namespace {

struct recur {
  template <class Inputs, class Matrix>
  constexpr auto operator()(Inputs xs, Matrix start, Matrix w) const {
    const auto step = [&](auto state, auto x) {
      auto next = el::tanh(el::matmul(state, w) + x);
      return el::tuple(next, next);
    };
    return el::scan(step, start, xs);
  }
};

struct chain_layers {
  template <class Matrix, class Stack>
  constexpr auto operator()(Matrix x, Stack layers) const {
    return el::scan(
        [](auto y, auto w) { return el::tuple(el::tanh(el::matmul(y, w)), el::sum(y, el::axis<0>)); }, x,
        layers);
  }
};

struct apart {};

auto recurrence(index_t steps, index_t batch, index_t width) {
  return el::fuse(recur{})(random_tensor<float>(1, {steps, batch, width}),
                           random_tensor<float>(2, {batch, width}),
                           random_tensor<float>(3, {width, width}, -0.2, 0.2));
}

/// Checks the last carry and what is stacked, and returns the launches.
template <std::size_t Rank = 3, class Expression>
launch_log checked_launches(const Expression& e) {
  el::cuda::tensor<float, 2> last;
  el::cuda::tensor<float, Rank> all;
#ifdef EINLOOM_EMULATED
  launch_log log = counted_launches_of([&] { el::tie(last, all) = e; });
#else
  launch_log log = launches_of([&] { el::tie(last, all) = e; });
#endif
  CHECK(matches(el::tuple(last, all), e, 1e-4));
  return log;
}

}  // namespace

template <>
struct el::fusion_traits<apart> : el::default_fusion_traits {
  static constexpr bool subprograms = false;
};

CASE("the launches of a scan do not grow with its steps") {
  for (const auto& [batch, width] : {std::pair{1, 5}, {3, 37}, {20, 16}, {70, 9}}) {
    const std::size_t count = checked_launches(recurrence(2, batch, width)).all.size();
    for (const index_t steps : {0, 1, 3, 6}) {
      const note shape("%d steps of %d x %d", static_cast<int>(steps), batch, width);
      const launch_log log = checked_launches(recurrence(steps, batch, width));
      CHECK(steps < 2 || (log.are(count) && log.include("subprogram")));
    }
  }
}

CASE("stacked weights may change their alignment from step to step") {
  const auto x = random_tensor<float>(1, {40, 24});
  const auto memory = random_tensor<float>(2, {5, 24 * 24 + 4}, -0.3, 0.3);
  for (const index_t gap : {1, 2, 4}) {
    const auto layers = el::cuda::borrow(memory.data(), {5, 24, 24}, {24 * 24 + gap, 24, 1});
    const launch_log log = checked_launches<2>(el::fuse(chain_layers{})(x, layers));
    CHECK(log.include("subprogram") && log.all.size() < 5);
  }
}

CASE("a fold whose slices change their alignment stays within its workspace") {
  constexpr auto add_columns = el::fuse([](auto start, auto xs) {
    return el::scan(
        [](auto total, auto x) {
          auto next = total + el::sum(x, el::axis<1>);
          return el::tuple(next, next);
        },
        start, xs);
  });
  const auto memory = random_tensor<float>(2, {2, 1000 * 64 + 1});
  const auto xs = el::cuda::borrow(memory.data(), {2, 1, 1000, 64}, {1000 * 64 + 1, 0, 64, 1});
  const without_subprograms plain;
  checked_launches(add_columns(random_tensor<float>(1, {1, 64}), xs));
}

CASE("a step that is a pipeline of stencils runs in tiles") {
  constexpr auto diffuse = el::fuse([](auto start, auto sources) {
    const auto blur = [](auto inside) {
      auto u = el::extend(inside, el::edge);
      return el::compute(inside.shape(),
                         [&](auto i, auto j) { return el::tanh(u(i - 1, j) + u(i + 1, j) - u(i, j + 1)); });
    };
    return el::scan([&](auto u, auto source) { return el::tuple(blur(blur(u + source)), u); }, start,
                    sources);
  });
  const fewer_multiprocessors small(2);
  for (const auto& [rows, columns] : {std::pair{3, 5}, {40, 64}, {33, 67}}) {
    const launch_log log = checked_launches(
        diffuse(random_tensor<float>(1, {rows, columns}), random_tensor<float>(2, {5, rows, columns})));
    CHECK(log.include("subprogram") && log.all.size() < 5);
  }
}

CASE("with the trait off, or a step that is large, each step has its own launches") {
  const auto e = el::fuse<apart>(recur{})(random_tensor<float>(1, {6, 3, 8}), random_tensor<float>(2, {3, 8}),
                                          random_tensor<float>(3, {8, 8}));
  const launch_log log = checked_launches(e);
  CHECK(!log.include("subprogram") && log.all.size() >= 6);
  const fewer_multiprocessors small(1);
  CHECK(checked_launches(recurrence(5, 4200, 4)).all.size() >= 5);
}

#ifdef EINLOOM_EMULATED
CASE("invariant weights are read once, if shared memory has room for them") {
  constexpr index_t width = 128, weight_bytes = width * width * 4;
  const auto bytes_of_a_step = [] {
    index_t bytes = 0;
    for (const launch_record& each : checked_launches(recurrence(3, 1, width)).all)
      bytes += each.counted.read.bytes;
    for (const launch_record& each : checked_launches(recurrence(2, 1, width)).all)
      bytes -= each.counted.read.bytes;
    return bytes;
  };
  auto& limits = el::detail::gpu::state_of<el::detail::gpu::known_limits>(0).limits;
  const auto real = limits;
  // Every warp still reads the state, for each of its four rows.
  const index_t state_bytes = weight_bytes + 4096;
  for (const int multiprocessors : {132, 1}) {
    limits.multiprocessors = multiprocessors;
    CHECK(bytes_of_a_step() <= state_bytes);
  }
  limits.shared_per_block = 24 << 10;
  CHECK(bytes_of_a_step() >= 2 * weight_bytes);
  limits = real;
}
#endif
