// error: has a reader outside the loop
#include <einloom/einloom.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::schedule_traits<mine, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_at("square", "total", 0);
};

constexpr auto rows = el::fuse<mine>([](auto x) {
  const auto square = el::named<"square">(x * x);
  return square / el::named<"total">(el::sum(square, el::axis<1>, el::keepdims));
});

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = rows(x); }
