// error: the cut is not complete
#include <einloom/cut.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;

constexpr auto whole = el::fuse([](auto x) {
  const auto skipped = el::exp(x);
  return el::named<"h">(skipped * 2) + skipped;
});

void f(vector& y, const vector& x) { y = el::cut<"h">(whole).front(x); }
