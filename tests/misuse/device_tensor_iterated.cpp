// error: el::to<el::host>
#include <einloom/core/tensor.hpp>

namespace el = einloom;

float total(el::tensor<float, 1, el::device>& x) {
  float sum = 0;
  for (const auto value : x) sum += static_cast<float>(value);
  return sum;
}
