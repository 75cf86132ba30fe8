// The tile kernel: stencils, pipelines of them, windows and schedules.
#include <einloom/nn.hpp>

#include "cases.hpp"

using namespace einloom::cases;

struct in_blocks {};
template <>
struct el::schedule_traits<in_blocks, el::cuda::gpu> {
  static constexpr el::schedule value = el::schedule()
                                            .tile("blur", {96, 128})
                                            .threads("blur", {24, 16})
                                            .virtual_threads("blur", {2, 2})
                                            .compute_at("across", "blur", 1);
};

namespace {

using el::index_t;

constexpr auto heat_at(auto u, auto i, auto j) {
  return u(i, j) + 0.125 * (u(i - 1, j) + 2 * u(i + 1, j) + 3 * u(i, j - 1) + u(i, j + 1));
}

/// Each step has other rules.
constexpr auto three_steps = el::fuse([](auto u) {
  const auto step = [](auto from, auto... rules) {
    auto e = el::extend(from, rules...);
    return el::compute(from.shape(), [&](auto i, auto j) { return heat_at(e, i, j); });
  };
  return step(step(step(u, el::wrap, el::edge), el::constant(1), el::reflect), el::symmetric,
              el::constant(0));
});

/// It leans to one side, so at an edge it reads what no shifted halo holds.
constexpr auto leaning = el::fuse([](auto u, auto weights, auto source) {
  auto e = el::extend(u, el::edge, el::reflect, el::reflect);
  return el::compute(u.shape(), [&](auto i, auto j, auto k) {
    return weights(0) * e(i - 1, j, k) + weights(1) * e(i, j + 3, k) + e(i, j, k + 5) + source(i, j, k);
  });
});

constexpr auto down_and_up = el::fuse([](auto a) {
  auto fine = el::extend(a, el::edge);
  auto coarse = el::extend(el::compute({(a.extent(0) + 1) / 2, (a.extent(1) + 1) / 2},
                                       [&](auto i, auto j) {
                                         return fine(2 * i - 1, 2 * j) + 2 * fine(2 * i, 2 * j + 1) +
                                                3 * fine(2 * i + 1, 2 * j - 1) + fine(2 * i + 2, 2 * j + 2);
                                       }),
                           el::edge);
  return el::compute(a.shape(), [&](auto i, auto j) {
    return coarse(i / 2, j / 2) + 2 * coarse((i + 1) / 2, j / 2 - 1 + 2 * (j % 2)) +
           3 * coarse(i / 2 - 1, (j + 1) / 2) + coarse(i / 2 + 1, j / 2);
  });
});

constexpr auto blur_of(auto x) {
  auto across = el::named<"across">(el::compute({x.extent(0), x.extent(1) - 2}, [&](auto i, auto j) {
    return (el::cast<float>(x(i, j)) + x(i, j + 1) + x(i, j + 2)) / 3;
  }));
  return el::named<"blur">(el::compute({x.extent(0) - 2, across.extent(1)}, [&](auto i, auto j) {
    return (across(i, j) + across(i + 1, j) + across(i + 2, j)) / 3;
  }));
}
constexpr auto blur = el::fuse([](auto x) { return blur_of(x); });
constexpr auto scheduled_blur = el::fuse<in_blocks>([](auto x) { return blur_of(x); });

/// Whether `e` is one tile kernel, and is right.
template <class Expression>
outcome is_one_kernel(const Expression& e) {
  auto y = el::eval(e);
  const outcome right = matches(y, e);
  return right ? launches_of([&] { y = e; }).are({"tile_kernel"}) : right;
}

/// While it lives, einloom plans for a device with so much shared memory.
class less_shared_memory {
 public:
  explicit less_shared_memory(index_t bytes) { limits_.shared_per_block = bytes; }
  less_shared_memory(const less_shared_memory&) = delete;
  ~less_shared_memory() { limits_.shared_per_block = real_; }

 private:
  el::detail::gpu::device_limits& limits_ =
      el::detail::gpu::state_of<el::detail::gpu::known_limits>(el::detail::gpu::current_device()).limits;
  index_t real_ = limits_.shared_per_block;
};

}  // namespace

CASE("steps under every boundary rule are one kernel") {
  const fewer_multiprocessors small(1);
  for (const auto& [rows, columns] : {std::pair{1, 1}, {2, 3}, {9, 4}, {5, 700}, {65, 129}, {40, 264}}) {
    const note shape("%d x %d", rows, columns);
    CHECK(is_one_kernel(three_steps(random_tensor<float>(1, {rows, columns}))));
  }
}

CASE("a pipeline takes any strides, and may overwrite its operand") {
  auto x = random_tensor<float>(2, {37, 72});
  CHECK(is_one_kernel(three_steps(x.slice(el::range(el::_, el::_, -1), el::range(1, el::_)))));
  CHECK(is_one_kernel(three_steps(x.slice(el::_, el::range(el::_, el::_, -2)))));
  CHECK(is_one_kernel(three_steps(el::transpose(x))));
  const auto wanted = reference(three_steps(x));
  x = three_steps(x);
  CHECK(close(x, wanted[0]));
  CHECK(el::eval(three_steps(random_tensor<float>(2, {0, 7}))).size() == 0);
}

CASE("a lone stencil fetches its halo") {
  const auto weights = random_tensor<double>(3, {2});
  for (const auto& [planes, rows, columns] : {std::array{1, 1, 16}, {5, 17, 65}, {9, 12, 34}}) {
    const note shape("%d x %d x %d", planes, rows, columns);
    CHECK(is_one_kernel(leaning(random_tensor<double>(4, {planes, rows, columns}), weights,
                                random_tensor<double>(5, {planes, rows, columns}))));
  }
  const auto narrow = random_tensor<double>(6, {4, 9, 3});
  CHECK(matches(leaning(narrow, weights, narrow)));
}

CASE("tiles follow down- and up-sampling") {
  const fewer_multiprocessors small(2);
  for (const auto& [rows, columns] : {std::pair{1, 2}, {33, 131}, {48, 200}}) {
    const note shape("%d x %d", rows, columns);
    CHECK(is_one_kernel(down_and_up(random_tensor<float>(7, {rows, columns}))));
  }
}

CASE("windows of a run-time size are folded in the tile") {
  const auto x = random_tensor<float>(8, {2, 3, 21, 50});
  CHECK(is_one_kernel(el::nn::max_pool2d(x, 3, {.stride = 2, .padding = 1})));
  CHECK(is_one_kernel(el::nn::max_pool2d(x, 2, {.stride = 1})));
}

CASE("narrow elements are fetched in vectors, or not") {
  const fewer_multiprocessors small(2);
  for (const int columns : {160, 162, 35})
    CHECK(is_one_kernel(blur(random_tensor<std::uint8_t>(9, {45, columns}, 0, 255))));
}

CASE("a pipeline that fits no tile runs stage by stage") {
  const less_shared_memory small(128);
  const auto x = random_tensor<float>(10, {20, 40});
  auto y = el::eval(three_steps(x));
  CHECK(matches(y, three_steps(x)));
  CHECK(launches_of([&] { y = three_steps(x); }).are(3));
}

CASE("a schedule has its own tiles and threads, or an error") {
  const auto x = random_tensor<float>(11, {110, 262});
  auto y = el::eval(scheduled_blur(x));
  CHECK(matches(y, scheduled_blur(x)));
  const auto log = launches_of([&] { y = scheduled_blur(x); });
  CHECK(log.are({"tile_kernel"}));
  CHECK(log.all[0].blocks == 2 * 3 && log.all[0].threads == 24 * 16);
  const less_shared_memory small(40000);
  CHECK(throws<el::cuda::error>("bytes of shared memory for a block, and the device allows 40000",
                                [&] { y = scheduled_blur(x); }));
}

#ifdef EINLOOM_EMULATED
CASE("a pipeline reads each element about once, in whole sectors, and meets in few banks") {
  const fewer_multiprocessors small(1);
  const auto x = random_tensor<float>(12, {128, 512});
  auto y = el::eval(three_steps(x));
  const auto counted = counted_launches_of([&] { y = three_steps(x); }).all[0].counted;
  const auto bytes = static_cast<double>(x.size() * 4);
  CHECK(static_cast<double>(counted.read.bytes) < 1.4 * bytes);
  CHECK(static_cast<double>(counted.written.sectors) * 32 < 1.1 * bytes);
  CHECK(static_cast<double>(counted.shared_read.wavefronts) <
        1.25 * static_cast<double>(counted.shared_read.ideal_wavefronts));
}
#endif
