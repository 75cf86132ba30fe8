// error: an opaque kernel has no derivative
#include <einloom/einloom.hpp>
namespace el = einloom;

constexpr auto kernel = el::opaque([](auto, auto) {}, [](auto x) { return x; });

void misuse(el::tensor<float, 1>& x) {
  x = el::grad([](auto v) { return el::sum(kernel(v)); })(x);
}
