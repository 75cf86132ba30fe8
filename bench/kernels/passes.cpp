// Each pass's row in einloom, as the peers "on" (the defaults) and "off" (without that pass).
#include <tuple>
#include <type_traits>

#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

#include "kernels/contraction_formulas.hpp"
#include "kernels/spans.hpp"

namespace el = einloom;

struct without_no_op_removal {};
template <>
struct el::fusion_traits<without_no_op_removal> : el::default_fusion_traits {
  static constexpr bool no_op_removal = false;
};

struct without_constant_folding {};
template <>
struct el::fusion_traits<without_constant_folding> : el::default_fusion_traits {
  static constexpr bool constant_folding = false;
};

struct without_algebra {};
template <>
struct el::fusion_traits<without_algebra> : el::default_fusion_traits {
  static constexpr bool algebra = false;
};

struct without_strength_reduction {};
template <>
struct el::fusion_traits<without_strength_reduction> : el::default_fusion_traits {
  static constexpr bool strength_reduction = false;
};

struct without_common_subexpressions {};
template <>
struct el::fusion_traits<without_common_subexpressions> : el::default_fusion_traits {
  static constexpr bool common_subexpressions = false;
};

struct without_dead_code {};
template <>
struct el::fusion_traits<without_dead_code> : el::default_fusion_traits {
  static constexpr bool dead_code = false;
};

struct without_sinking {};
template <>
struct el::fusion_traits<without_sinking> : el::default_fusion_traits {
  static constexpr bool sinking = false;
};

struct without_vertical_fusion {};
template <>
struct el::fusion_traits<without_vertical_fusion> : el::default_fusion_traits {
  static constexpr bool vertical_fusion = false;
};

struct without_sibling_fusion {};
template <>
struct el::fusion_traits<without_sibling_fusion> : el::default_fusion_traits {
  static constexpr bool sibling_fusion = false;
};

struct without_form_fma {};
template <>
struct el::fusion_traits<without_form_fma> : el::default_fusion_traits {
  static constexpr bool form_fma = false;
};

struct without_contraction {};
template <>
struct el::fusion_traits<without_contraction> : el::default_fusion_traits {
  static constexpr bool contraction = false;
};

struct without_online_softmax {};
template <>
struct el::fusion_traits<without_online_softmax> : el::default_fusion_traits {
  static constexpr bool online_softmax = false;
};

struct without_layout {};
template <>
struct el::fusion_traits<without_layout> : el::default_fusion_traits {
  static constexpr bool layout = false;
};

namespace bench {
namespace {

constexpr auto no_ops = el::fuse([](auto x, auto z) { return x * 1 / 1 + el::transpose(el::transpose(z)); });

constexpr auto constants = el::fuse([](auto x, auto z) {
  // A literal alone is C++'s to fold; `compute` makes it a value in the graph.
  auto half = el::compute({x.extent(0), x.extent(1)}, [](auto, auto) { return 0.5F; });
  return x * el::exp(el::sin(half)) + z;
});

constexpr auto negations = el::fuse([](auto x, auto z) { return -(-x) - (-z); });

constexpr auto powers = el::fuse([](auto x, auto z) { return el::pow(x, 2) + el::pow(z, 2) / 4; });

constexpr auto repeated = el::fuse([](auto x, auto z) { return el::exp(x * z) + el::tanh(el::exp(z * x)); });

constexpr auto unused_softmax = el::fuse([](auto x, auto z) {
  [[maybe_unused]] auto unused = el::nn::softmax(x * z);
  return x + z;
});

constexpr auto broadcast_work = el::fuse(
    [](auto x, auto line) { return x * el::exp(el::sin(el::broadcast_to(line, x.extent(0), x.extent(1)))); });

constexpr auto chain = el::fuse([](auto x, auto z) { return ((x + z) * x - z) * z + 1; });

constexpr auto siblings = el::fuse([](auto x, auto z) { return std::tuple(x + z, x * z); });

constexpr auto polynomial = el::fuse([](auto x, auto z) {
  auto value = z * x + z;
  for (int power = 1; power < 12; ++power) value = value * x + z;
  return value;
});

constexpr auto softmax_of_sum = el::fuse([](auto x, auto z) { return el::nn::softmax(x + z); });

/// `Function` under `Tag`, where `void` keeps the defaults.
template <const auto& Function, class Tag>
constexpr auto tagged() {
  if constexpr (std::is_void_v<Tag>) {
    return Function;
  } else {
    return Function.template with<Tag>();
  }
}

template <const auto& Function, class Tag = void, int SecondRank = 2>
void one_result(const arguments& a) {
  el::assign(output<2>(a, 2), tagged<Function, Tag>()(input<2>(a, 0), input<SecondRank>(a, 1)), options(a));
}

template <const auto& Function, class Tag = void>
void two_results(const arguments& a) {
  auto first = output<2>(a, 2);
  auto second = output<2>(a, 3);
  el::assign(el::tie(first, second), tagged<Function, Tag>()(input<2>(a, 0), input<2>(a, 1)), options(a));
}

template <const auto& Function, class Tag, int... Ranks>
void of_ranks(const arguments& a) {
  assign_result<float, Ranks...>(tagged<Function, Tag>(), a);
}

struct comparison {
  comparison(const char* row, kernel_function on, kernel_function off) {
    all_kernels().push_back({"on", row, on});
    all_kernels().push_back({"off", row, off});
  }
};

const comparison comparisons[] = {
    {"no_op_removal", one_result<no_ops>, one_result<no_ops, without_no_op_removal>},
    {"constant_folding", one_result<constants>, one_result<constants, without_constant_folding>},
    {"algebra", one_result<negations>, one_result<negations, without_algebra>},
    {"strength_reduction", one_result<powers>, one_result<powers, without_strength_reduction>},
    {"common_subexpressions", one_result<repeated>, one_result<repeated, without_common_subexpressions>},
    {"dead_code", one_result<unused_softmax>, one_result<unused_softmax, without_dead_code>},
    {"sinking", one_result<broadcast_work, void, 1>, one_result<broadcast_work, without_sinking, 1>},
    {"vertical_fusion", one_result<chain>, one_result<chain, without_vertical_fusion>},
    {"sibling_fusion", two_results<siblings>, two_results<siblings, without_sibling_fusion>},
    {"form_fma", one_result<polynomial>, one_result<polynomial, without_form_fma>},
    {"unfused", one_result<softmax_of_sum>, one_result<softmax_of_sum, el::unfused>},
    {"contraction", of_ranks<formulas::product, void, 2, 2>,
     of_ranks<formulas::product, without_contraction, 2, 2>},
    {"online_softmax", of_ranks<formulas::attention, void, 4, 4, 4>,
     of_ranks<formulas::attention, without_online_softmax, 4, 4, 4>},
    {"layout", of_ranks<formulas::conv_chain, void, 4, 4, 1, 4, 1, 4, 1>,
     of_ranks<formulas::conv_chain, without_layout, 4, 4, 1, 4, 1, 4, 1>},
};

}  // namespace
}  // namespace bench
