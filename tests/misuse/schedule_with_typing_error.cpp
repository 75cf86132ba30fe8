// error: spilt
// lines: 1000
#include <einloom/einloom.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::schedule_traits<mine, el::cpu> {
  static constexpr el::schedule value = el::schedule().spilt("total", 0, 8);
};

constexpr auto total = el::fuse<mine>([](auto x) { return el::named<"total">(el::sum(x, el::axis<1>)); });

void f(el::tensor<float, 1>& y, const el::tensor<float, 2>& x) { y = total(x); }
