// What the lanes of a warp do together, against plain loops. On a GPU this checks the seam's instructions,
// and so also that the emulator has their layouts right.
#include <cstdint>
#include <vector>

#include "cuda/cases.hpp"

using namespace einloom::cases;
namespace gpu = el::detail::gpu;

namespace {

template <class T>
struct product {
  const T *a, *b;  ///< 16 by 16 each
  float* c;        ///< `a` times `b`, and then `a` times the transpose of `b`
};

template <class T>
__global__ void multiply(const __grid_constant__ product<T> given) {
  const int lane = static_cast<int>(threadIdx.x);
  T* const tile = reinterpret_cast<T*>(gpu::shared_memory());
  gpu::copy_async(tile + 8 * lane, given.a + 8 * lane, 16);
  // The last three elements of `b` are left out, and so become 0.
  gpu::copy_part(tile + 256 + 8 * lane, given.b + 8 * lane, lane == 31 ? 10 : 16);
  gpu::commit_copies();
  gpu::wait_for_copies<0>();
  __syncwarp();
  std::uint32_t a[4], b[2][4];
  gpu::load_matrices<false>(a, tile + lane % 16 * 16 + lane / 16 * 8);
  gpu::load_matrices<true>(b[0], tile + 256 + lane % 16 * 16 + lane / 16 * 8);
  gpu::load_matrices<false>(b[1], tile + 256 + (lane % 8 + lane / 16 * 8) * 16 + lane / 8 % 2 * 8);
  for (int k = 0; k < 4; ++k) {
    float sums[4] = {1, 1, 1, 1};
    const std::uint32_t half[2] = {b[k / 2][k % 2 * 2], b[k / 2][k % 2 * 2 + 1]};
    gpu::multiply_matrices<std::is_same_v<T, el::bfloat16>>(sums, a, half);
    for (int r = 0; r < 4; ++r)
      gpu::store(given.c + k / 2 * 256 + (lane / 4 + r / 2 * 8) * 16 + k % 2 * 8 + lane % 4 * 2 + r % 2,
                 sums[r]);
  }
}

template <class T>
outcome multiplies() {
  const auto a = random_tensor<T>(1, {16, 16}), b = random_tensor<T>(2, {16, 16});
  auto c = el::empty<float, el::device>(2, 16, 16);
  gpu::launch(multiply<T>, {1, 32, 1024}, gpu::current_stream(), {a.data(), b.data(), c.data()});
  std::vector<double> left = doubles_of(a), right = doubles_of(b), wanted(512, 1);
  right[253] = right[254] = right[255] = 0;
  for (std::size_t at = 0; at < 256; ++at) {
    for (std::size_t k = 0; k < 16; ++k) {
      wanted[at] += left[at / 16 * 16 + k] * right[k * 16 + at % 16];
      wanted[256 + at] += left[at / 16 * 16 + k] * right[at % 16 * 16 + k];
    }
  }
  return close(c, wanted);
}

constexpr int exchanges = 12;

__global__ void exchange(double* const to) {
  const unsigned thread = threadIdx.x, lane = thread % 32;
  const double found[exchanges] = {__shfl_sync(~0U, thread + 0.5, 11, 8),
                                   __shfl_up_sync(~0U, static_cast<float>(thread), 3, 16),
                                   static_cast<double>(__shfl_down_sync(~0U, (1LL << 40) + thread, 3, 16)),
                                   static_cast<double>(__shfl_xor_sync(~0U, thread, 5)),
                                   static_cast<double>(__shfl_xor_sync(~0U, thread, 8, 8)),
                                   static_cast<double>(__ballot_sync(0x55555555U << lane % 2, lane < 6)),
                                   static_cast<double>(__match_any_sync(~0U, lane / 4)),
                                   static_cast<double>(__any_sync(~0U, thread == 40) != 0),
                                   static_cast<double>(__all_sync(~0U, thread != 40) != 0),
                                   static_cast<double>(__syncthreads_count(thread % 3 == 0)),
                                   static_cast<double>(__syncthreads_or(thread == 63) != 0),
                                   static_cast<double>(__syncthreads_and(thread != 63) != 0)};
  for (int k = 0; k < exchanges; ++k) gpu::store(to + thread * exchanges + k, found[k]);
}

}  // namespace

CASE("copies, ldmatrix and mma make a product") {
  CHECK(multiplies<el::float16>());
  CHECK(multiplies<el::bfloat16>());
}

CASE("shuffles and votes") {
  auto found = el::empty<double, el::device>(64, exchanges);
  gpu::launch(exchange, {1, 64}, gpu::current_stream(), found.data());
  std::vector<double> wanted;
  for (long long t = 0; t < 64; ++t) {
    wanted.push_back(static_cast<double>(t - t % 8 + 3) + 0.5);
    // A lane may read from an earlier group of `width` lanes by xor, but not from a later one.
    for (const long long each :
         {t % 16 < 3 ? t : t - 3, (1LL << 40) + (t % 16 > 12 ? t : t + 3), t ^ 5, t & ~8LL, 0x15LL << t % 2,
          15LL << t % 32 / 4 * 4, t / 32, 1 - t / 32, 22LL, 1LL, 0LL})
      wanted.push_back(static_cast<double>(each));
  }
  CHECK(close(found, wanted, 0));
}

CASE("the comparisons can fail") {
  const auto x = random_tensor<float>(1, {3, 5}), other = random_tensor<float>(2, {3, 5});
  std::vector<double> wanted = doubles_of(x);
  wanted[7] += 1e-3;
  CHECK(close(x, wanted).reason.find("1 elements of (3, 5) differ; at (1, 2)") == 0);
  CHECK(close(x, wanted, 2e-3));
  wanted[7] = NAN;
  CHECK(!close(x, wanted, 1));
  CHECK(matches(x, el::maximum(x, x)) && !matches(x, el::maximum(x, other)));
  CHECK(!matches(el::transpose(x), el::maximum(x, x)));
}
