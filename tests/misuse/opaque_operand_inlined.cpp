// error: an opaque function reads this value whole
#include <einloom/einloom.hpp>

namespace el = einloom;

struct tag {};
template <>
struct el::schedule_traits<tag, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_inline("twice");
};

constexpr auto f = el::opaque([](auto, auto) {}, [](auto x) { return x; });
constexpr auto g = el::fuse<tag>([](auto x) { return f(el::named<"twice">(x * 2)); });

void misuse(el::tensor<float, 1>& x) { x = g(x); }
