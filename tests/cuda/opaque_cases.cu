// `opaque` on the device: a user's kernel between einloom's own.
#include <cstddef>
#include <span>
#include <stdexcept>

#include "cuda/cases.hpp"
#include "cuda/cases/device_spans.hpp"

using namespace einloom::cases;

namespace user {

template <class T>
using matrix = el::span<T, 2, el::device>;

struct mirror_arguments {
  matrix<float> out;
  matrix<const float> in;
  float scale;
};

__global__ void mirror_kernel(const mirror_arguments given) {
  const el::index_t columns = given.in.extent(1);
  for (el::index_t j = threadIdx.x; j < columns; j += blockDim.x)
    given.out(blockIdx.x, j) = given.scale * given.in(blockIdx.x, columns - 1 - j);
}

void start_mirror(mirror_arguments given, cudaStream_t stream, unsigned threads = 32) {
  void* pointers[] = {&given};
  static_cast<void>(cudaLaunchKernel(mirror_kernel, dim3(static_cast<unsigned>(given.in.extent(0))),
                                     dim3(threads), pointers, 0, stream));
}

constexpr auto like_first = [](auto x) { return x; };
constexpr auto mirror = el::opaque<"mirror">(
    [](auto out, auto in, float scale, cudaStream_t stream) {
      start_mirror({out, in, scale}, stream);
    },
    like_first);
constexpr auto between = el::fuse([](auto x, auto scale) { return mirror(x + 1, scale) - x; });

std::vector<double> mirrored(const std::vector<double>& x, std::size_t columns, double scale,
                             double shift = 0) {
  std::vector<double> wanted;
  for (std::size_t k = 0; k < x.size(); ++k)
    wanted.push_back(scale * (x[k - k % columns + (columns - 1 - k % columns)] + shift));
  return wanted;
}

}  // namespace user

using namespace user;

CASE("a user's kernel runs between fused work, on the evaluation's stream") {
  const auto x = random_tensor<float>(1, {5, 70});
  const std::vector<double> values = doubles_of(x);
  std::vector<double> wanted = mirrored(values, 70, 2, 1);
  for (std::size_t k = 0; k < wanted.size(); ++k) wanted[k] -= values[k];
  auto y = el::empty<float, el::device>(5, 70);
  static_assert(el::kernel_count<decltype(mirror(x, 2.0F)), el::cuda::gpu> == 1);
  const auto prepared = el::prepare(y, between(x, 2.0F));
  CHECK(launches_of([&] { prepared.run(); }).are({"map_kernel", "mirror_kernel", "map_kernel"}));
  CHECK(close(y, wanted));
}

CASE("operands that are strided or that overlap the destination") {
  auto x = random_tensor<float>(2, {9, 9});
  auto y = el::empty<float, el::device>(9, 9);
  const std::vector<double> turned = mirrored(doubles_of(el::transpose(x)), 9, 1);
  CHECK(launches_of([&] { y = mirror(el::transpose(x), 1.0F); }).are({"mirror_kernel"}));
  CHECK(close(y, turned));

  bool dense = false;
  const auto packed = el::opaque(
      [&](matrix<const float> in, matrix<float> out) {
        dense = in.strides()[0] == 9 && in.strides()[1] == 1;
        start_mirror({out, in, 2}, el::cuda::current_stream());
      },
      like_first, el::row_major_operands);
  CHECK(launches_of([&] { y = packed(el::transpose(x)); }).are({"copy_kernel", "mirror_kernel"}));
  CHECK(dense);
  CHECK(close(y, mirrored(doubles_of(el::transpose(x)), 9, 2)));

  const std::vector<double> wanted = mirrored(doubles_of(x), 9, 3);
  x = mirror(x, 3.0F);
  CHECK(close(x, wanted));
  y.slice(el::range(0, 2), el::range(0, 2)) = mirror(el::fixed<float, 2, 2>{{1, 2}, {3, 4}}, 1.0F);
  CHECK(close(y.slice(el::range(0, 2), el::range(0, 2)), {2, 1, 4, 3}));
}

CASE("an evaluation inside the function leaves the workspace alone") {
  const auto x = random_tensor<float>(3, {4, 33});
  auto room = el::empty<std::uint8_t, el::device>(1 << 16);
  const auto nested = el::opaque(
      [](matrix<float> out, matrix<const float> in) { el::assign(out, between(in, 1.0F)); }, like_first);
  const auto wanted = doubles_of(el::eval(between(el::eval(x + 1), 1.0F)));
  const el::scope on{el::cuda::gpu{.workspace = {reinterpret_cast<std::byte*>(room.data()), 1 << 16}}};
  CHECK(close(el::eval(nested(x + 1)), wanted));
}

CASE("failures in the function reach the caller") {
  const auto x = random_tensor<float>(4, {2, 3});
  el::cuda::tensor<float, 2> y;
  const auto too_wide = el::opaque<"too_wide">(
      [](auto out, auto in) {
        start_mirror({out, in, 1}, el::cuda::current_stream(), 2048);
      },
      like_first);
  CHECK(throws<el::cuda::error>("in the function too_wide", [&] { y = too_wide(x); }));
  const auto failing = el::opaque([](auto, auto) { throw std::domain_error("refused"); }, like_first);
  CHECK(throws<std::domain_error>("refused", [&] { y = failing(x); }));
  CHECK(y.size() == 0);
}
