// Makes, copies and frees device tensors without nvcc. With no GPU it checks the error instead.
#include <thrust/version.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "scale.hpp"

namespace el = einloom;

int main() {
  const el::tensor<float, 1> x{1, 2, 3};
  try {
    const el::cuda::tensor<float, 1> scaled = scale(el::to<el::device>(x), 2);
    const el::tensor<float, 1> y = el::to<el::host>(scaled.slice(el::range(el::_, el::_, -1)));
    std::cout << y << '\n';
    return y(0) == 6 && y(1) == 4 && y(2) == 2 ? 0 : 1;
  } catch (const el::cuda::error& failure) {
    std::cout << failure.what() << '\n';
    const bool no_gpu = failure.code() == cudaErrorInsufficientDriver || failure.code() == cudaErrorNoDevice;
    const bool names_call = std::string_view(failure.what()).starts_with("cudaGetDevice failed");
    return no_gpu && names_call && x(2) == 3 && std::getenv("EINLOOM_REQUIRE_GPU") == nullptr ? 0 : 1;
  }
}
