// error: cannot write to a slice or an element
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto clear = el::fuse([](auto x) {
  x.slice(0) = x.slice(1);
  return x;
});

void f(el::tensor<float, 2>& y) { y = clear(y); }
