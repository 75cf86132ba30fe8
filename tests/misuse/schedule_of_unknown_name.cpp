// error: a name that the function does not give
#include <einloom/einloom.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::schedule_traits<mine, el::cpu> {
  static constexpr el::schedule value = el::schedule().split("totals", 0, 8);
};

constexpr auto rows =
    el::fuse<mine>([](auto x) { return el::named<"total">(el::sum(x, el::axis<1>, el::keepdims)); });

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = rows(x); }
