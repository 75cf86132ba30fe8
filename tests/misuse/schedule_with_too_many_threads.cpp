// error: limit of 1024 threads in a block
#include <einloom/cuda.hpp>

namespace el = einloom;

struct mine {};

template <>
struct el::schedule_traits<mine, el::cuda::gpu> {
  static constexpr el::schedule value = el::schedule().threads("y", {64, 32});
};

constexpr auto twice = el::fuse<mine>([](auto x) { return el::named<"y">(x * 2); });

void f(const el::cuda::tensor<float, 2>& x) { el::explain(twice(x)); }
