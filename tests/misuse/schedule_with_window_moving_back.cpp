// error: does not move forward with its loop
#include <einloom/einloom.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::schedule_traits<mine, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_at("square", "total", 0).store_root("square");
};

constexpr auto rows = el::fuse<mine>([](auto x) {
  const auto square = el::named<"square">(x * x);
  return el::named<"total">(el::sum(el::flip(square, el::axis<0>), el::axis<1>, el::keepdims));
});

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = rows(x); }
