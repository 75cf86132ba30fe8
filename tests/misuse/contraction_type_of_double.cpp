// error: contraction_type is el::float16, el::bfloat16 or void
#include <einloom/einloom.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::fusion_traits<mine> : el::default_fusion_traits {
  using contraction_type = double;
};

constexpr auto square = el::fuse<mine>([](auto x) { return el::matmul(x, x); });

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = square(x); }
