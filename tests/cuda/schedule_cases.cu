// Users' schedules: that each target obeys its own, and what `explain` says of them.
#include <string>

#include "../../examples/gpu_matmul_schedules.hpp"
#include "cuda/cases.hpp"

using namespace einloom::cases;

struct block_a_row;
struct small_tiles;
struct long_steps;
struct total_in_tile;

template <>
struct el::schedule_traits<block_a_row, el::cuda::gpu> {
  static constexpr el::schedule value = el::schedule().split("p", 0, 2).threads("p", {2});
};

template <>
struct el::schedule_traits<small_tiles, el::cuda::gpu> {
  static constexpr el::schedule choose(const el::schedule_context& on) {
    return el::schedule().tile("c", {16, 8 * on.lanes("c")}).threads("c", {4, 8}).cache_factors("c");
  }
};

template <>
struct el::schedule_traits<long_steps, el::cuda::gpu> {
  static constexpr el::schedule value = el::schedule().tile("c", {64, 64, 256}).cache_factors("c", 2);
};

template <>
struct el::schedule_traits<total_in_tile, el::cuda::gpu> {
  static constexpr el::schedule value = el::schedule().tile("out", {32, 32}).compute_at("total", "out", 1);
};

namespace {

constexpr auto over_total = el::fuse<total_in_tile>(
    [](auto x, auto w) { return el::named<"out">(x / el::named<"total">(el::sum(w))); });

constexpr auto softmax = el::fuse<block_a_row>([](auto x) {
  auto e = el::exp(x - el::max(x, el::axis<-1>, el::keepdims));
  return el::named<"p">(e / el::sum(e, el::axis<-1>, el::keepdims));
});

constexpr auto named_matmul = el::fuse([](auto a, auto b) { return el::named<"c">(el::matmul(a, b)); });

bool says(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

}  // namespace

CASE("a schedule takes the place of the kernel for rows") {
  const auto x = random_tensor<float>(1, {9, 40});
  el::cuda::tensor<float, 2> y;
  const auto log = launches_of([&] { y = softmax(x); });
  CHECK(log.are({"tile_kernel"}));
  CHECK(log.all[0].blocks == 5);
  CHECK(matches(y, softmax(x)));
  static_assert(el::kernel_count<decltype(softmax(x)), el::cuda::gpu> == 1);
  static_assert(el::temporary_count<decltype(softmax(x)), el::cuda::gpu> == 0);
}

CASE("a named product of 16-bit floats takes its schedule") {
  const auto a = random_tensor<el::float16>(1, {20, 19}), b = random_tensor<el::float16>(2, {19, 70});
  const auto c = named_matmul.with<small_tiles>()(a, b);
  el::cuda::tensor<el::float16, 2> y;
  const auto log = launches_of([&] { y = c; });
  CHECK(log.are(1));
  CHECK(log.all[0].blocks == 4 && log.all[0].threads == 32);
  CHECK(matches(y, c, 2e-3));
  CHECK(says(el::explain(c), "on 4 threads") && says(el::explain(c), "factors in shared memory"));
}

CASE("a tile may hold a value of rank 0") {
  const auto e = over_total(random_tensor<float>(1, {40, 70}), random_tensor<float>(2, {4}, 1, 2));
  el::cuda::tensor<float, 2> y;
  CHECK(launches_of([&] { y = e; }).are({"tile_kernel"}));
  CHECK(matches(y, e));
}

CASE("a schedule for one target leaves the other its contractions") {
  const auto a = random_tensor<float>(1, {8, 8});
  const auto host = el::to<el::host>(a);
  CHECK(says(el::explain(product.with<naive>()(a, a)), "  contract"));
  CHECK(!says(el::explain(product.with<naive>()(host, host)), "  contract"));
  CHECK(says(el::explain(product.with<small_tiles>()(host, host)), "  contract"));
  CHECK(!says(el::explain(product.with<small_tiles>()(host, host)), "threads"));
}

CASE("a product past the device's shared memory is refused before any write") {
  const auto a = random_tensor<float>(1, {8, 8});
  auto y = el::ones<float, el::device>(2, 2);
  CHECK(throws<el::cuda::error>("shared memory", [&] { y = product.with<long_steps>()(a, a); }));
  CHECK(close(y, std::vector<double>(4, 1)));
}
