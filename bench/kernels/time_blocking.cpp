// Eight heat steps in einloom, with no schedule: as one fused function, and as eight assignments.
#include "harness/buffer.hpp"
#include "kernels/spans.hpp"
#include "kernels/stencil_formulas.hpp"

namespace el = einloom;

namespace bench {
namespace {

template <const auto& Step, int Rank>
void fused(const arguments& a) {
  constexpr auto steps = el::fuse([](auto u) {
    for (int step = 0; step < time_steps; ++step) u = Step(u);
    return u;
  });
  el::assign(output<Rank>(a, 1), steps(input<Rank>(a, 0)), options(a));
}

template <const auto& Step, int Rank>
void single(const arguments& a) {
  static_assert(time_steps % 2 == 0, "the last step must write the result");
  static const buffer spare = allocate(a.operands[1].bytes());
  const auto result = output<Rank>(a, 1);
  const auto other = el::borrow(static_cast<float*>(spare.get()), result.shape(), result.strides());
  const auto step = [&](el::span<float, Rank> to, el::span<const float, Rank> from) {
    el::assign(to, Step(from), options(a));
  };
  for (int done = 0; done < time_steps; done += 2) {
    step(other, done == 0 ? input<Rank>(a, 0) : el::span<const float, Rank>(result));
    step(result, other);
  }
}

const registration fused_kernels("fused", {{"steps_2d", fused<formulas::heat_2d, 2>},
                                           {"steps_3d", fused<formulas::heat_3d, 3>}});
const registration single_kernels("single", {{"steps_2d", single<formulas::heat_2d, 2>},
                                             {"steps_3d", single<formulas::heat_3d, 3>}});

}  // namespace
}  // namespace bench
