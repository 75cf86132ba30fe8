// error: must be nested as the first one is
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 1>& x) {
  el::tree_map([](auto& a, auto&) { return a.size(); }, std::tie(x, x), std::tie(x));
}
