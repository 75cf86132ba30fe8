// The rows that are one algorithm of Thrust. None waits for the device.
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/transform.h>

#include <cmath>

#include <einloom/core/config.hpp>

#include "harness/kernel.hpp"
#include "rows/constants.hpp"

namespace bench {
namespace {

#ifdef __CUDACC__
const auto& policy = thrust::cuda::par_nosync;
#else
const auto& policy = thrust::host;
#endif

unsigned size_of(const arguments& a, int operand) {
  return static_cast<unsigned>(a.operands[operand].size());
}

struct trigonometry_of {
  EINLOOM_HD float operator()(float x, float z) const { return cosf(x) * sinf(x) + x / z; }
};

void trigonometry(const arguments& a) {
  thrust::transform(policy, a.data(0), a.data(0) + size_of(a, 0), a.data(1), a.data(2), trigonometry_of{});
}

struct bias_gelu_of {
  const float* bias;
  unsigned columns;
  EINLOOM_HD float operator()(float x, unsigned position) const {
    const float t = x + bias[position % columns];
    return 0.5F * t * (1 + erff(t * 0.70710678F));
  }
};

void bias_gelu(const arguments& a) {
  thrust::transform(policy, a.data(0), a.data(0) + size_of(a, 0), thrust::counting_iterator<unsigned>(0),
                    a.data(2), bias_gelu_of{a.data(1), size_of(a, 1)});
}

struct adam_of {
  using state = thrust::tuple<float, float, float>;
  EINLOOM_HD state operator()(float gradient, state before) const {
    const float mean = adam::mean_kept * thrust::get<1>(before) + adam::mean_added * gradient;
    const float square =
        adam::square_kept * thrust::get<2>(before) + adam::square_added * gradient * gradient;
    const float root = sqrtf(square) * adam::root_scale + adam::root_offset;
    return {thrust::get<0>(before) - adam::step * mean / root, mean, square};
  }
};

void adam_update(const arguments& a) {
  const auto state = thrust::make_zip_iterator(a.data(1), a.data(2), a.data(3));
  thrust::transform(policy, a.data(0), a.data(0) + size_of(a, 0), state, state, adam_of{});
}

struct add_transpose_of {
  const float* b;
  unsigned side;
  EINLOOM_HD float operator()(float a, unsigned position) const {
    return a + b[position % side * side + position / side];
  }
};

void add_transpose(const arguments& a) {
  thrust::transform(policy, a.data(0), a.data(0) + size_of(a, 0), thrust::counting_iterator<unsigned>(0),
                    a.data(2), add_transpose_of{a.data(1), static_cast<unsigned>(a.extent(1, 0))});
}

const registration kernels("thrust", {
                                         {"trigonometry", trigonometry},
                                         {"bias_gelu", bias_gelu},
                                         {"adam", adam_update},
                                         {"add_transpose", add_transpose},
                                     });

}  // namespace
}  // namespace bench
