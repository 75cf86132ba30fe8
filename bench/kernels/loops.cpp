// The blur in einloom under each way to place its first pass, and under the default schedule.
#include "kernels/spans.hpp"
#include "kernels/stencil_formulas.hpp"

namespace el = einloom;

namespace {

struct unscheduled {};
struct inlined {};
struct whole {};
struct overlapped {};
struct sliding {};

constexpr el::schedule strips = el::schedule()
                                    .tile("blurred", {4, 2048})
                                    .reorder("blurred", {1, 0})
                                    .vectorize("blurred", 1)
                                    .parallel("blurred", 1)
                                    .compute_at("across", "blurred", 0);

}  // namespace

template <>
struct el::schedule_traits<inlined, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_inline("across");
};
template <>
struct el::schedule_traits<whole, el::cpu> {
  static constexpr el::schedule value = el::schedule().compute_root("across");
};
template <>
struct el::schedule_traits<overlapped, el::cpu> {
  static constexpr el::schedule value = strips;
};
template <>
struct el::schedule_traits<sliding, el::cpu> {
  static constexpr el::schedule value = strips.store_at("across", "blurred", 1);
};

namespace bench {
namespace {

template <class Tag>
void blur(const arguments& a) {
  el::assign(output<2>(a, 1), formulas::blur.with<Tag>()(input<2>(a, 0)), options(a));
}

const registration kernels[] = {{"unscheduled", {{"blur", blur<unscheduled>}}},
                                {"inlined", {{"blur", blur<inlined>}}},
                                {"whole", {{"blur", blur<whole>}}},
                                {"overlapped", {{"blur", blur<overlapped>}}},
                                {"sliding", {{"blur", blur<sliding>}}}};

}  // namespace
}  // namespace bench
