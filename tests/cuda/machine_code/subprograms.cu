// The cooperative kernel of a recurrent network, and what check.py must find in its machine code.
#include <einloom/cuda.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using matrix = el::cuda::span<float, 2>;

// every subprogram_kernel has ATOM\S*\.GPU CCTL\S*\.PF2 FFMA SHFL LDS\S*\.128 LDG\S*\.128 STG\S*\.128
// A load by the read-only path could miss what the launch itself has written.
// no subprogram_kernel has LDG\S*\.CONSTANT
void recur(matrix last, el::cuda::span<float, 3> all, el::cuda::span<float, 3> xs, matrix start, matrix w) {
  constexpr auto f = el::fuse([](auto inputs, auto first, auto weights) {
    const auto step = [&](auto state, auto x) {
      auto next = el::tanh(el::matmul(state, weights) + x);
      return el::tuple(next, el::nn::softmax(next));
    };
    return el::scan(step, first, inputs);
  });
  el::assign(el::tie(last, all), f(xs, start, w));
}
