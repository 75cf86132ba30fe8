// error: give the result a new name
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto halve = el::fuse([](auto x) {
  x = x * 0.5;
  return x;
});

void f(el::tensor<int, 1>& y) { y = halve(y); }
