// error: a step of scan cannot change what it captures
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto add_up = el::fuse([](auto total, auto xs) {
  const auto step = [&](auto carry, auto x) {
    total = total + x;
    return el::tuple(carry, x);
  };
  el::scan(step, el::_, xs);
  return total;
});

void f(el::tensor<float, 1>& total, const el::tensor<float, 2>& xs) { total = add_up(total, xs); }
