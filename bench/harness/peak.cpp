// Keeps the FMA units as busy as they can be.
#include "harness/peak.hpp"

#include <utility>

#include <xsimd/xsimd.hpp>

namespace bench {
namespace {

using vector = xsimd::batch<float>;

// More than the units times their latency, and few enough to stay in registers.
constexpr int chains = 12;
constexpr int steps = 1 << 19;

template <int... Chain>
void burst(std::integer_sequence<int, Chain...>) {
  volatile float hidden = 0.5F;
  const vector factor(hidden), term(hidden);
  vector sums[] = {vector(hidden + Chain)...};
  for (int step = 0; step < steps; ++step) ((sums[Chain] = xsimd::fma(sums[Chain], factor, term)), ...);
  hidden = xsimd::reduce_add((sums[Chain] + ...));
}

}  // namespace

double flops_in_burst() { return 2.0 * vector::size * chains * steps; }

void multiply_and_add(int threads) {
#pragma omp parallel num_threads(threads)
  burst(std::make_integer_sequence<int, chains>{});
}

}  // namespace bench
