// error: give schedule_traits either
#include <einloom/einloom.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::schedule_traits<mine, el::cpu> {
  static constexpr el::schedule schedule = el::schedule().serial("y");
};

constexpr auto twice = el::fuse<mine>([](auto x) { return el::named<"y">(x + x); });

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = twice(x); }
