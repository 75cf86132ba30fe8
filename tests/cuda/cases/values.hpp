// Random device tensors, and comparison with numbers or with the graph interpreter.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include <einloom/cuda.hpp>

#include "elements.hpp"

namespace einloom::cases {

/// Uniform from `low` to `high`. Integers and `bool` take both ends.
template <class T, std::size_t Rank>
cuda::tensor<T, Rank> random_tensor(std::uint64_t seed, const detail::any_index (&shape)[Rank],
                                    double low = -1, double high = 1) {
  auto made = empty<T, device>(shape);
  fill_random(made.data(), detail::memory<device>::copy_from_host, detail::dtype_of<T>, made.size(), seed,
              low, high);
  return made;
}

/// Of a tensor, view or span in either space, with any strides. It launches no kernel.
template <detail::stored X>
elements elements_of(const X& x) {
  detail::tensor_data place{};
  detail::describe(x, place);
  return fetch(
      place, detail::dtype_of<typename X::value_type>, X::rank,
      std::is_same_v<typename X::space_type, device> ? &detail::memory<device>::copy_to_host : nullptr);
}

template <detail::stored X>
std::vector<double> doubles_of(const X& x) {
  return real_parts(elements_of(x));
}

template <detail::stored X>
outcome close(const X& found, const std::vector<double>& wanted, tolerance allowed = {}) {
  return close(elements_of(found), wanted, allowed);
}
template <detail::stored X>
outcome close(const X& found, const elements& wanted, tolerance allowed = {}) {
  return close(elements_of(found), wanted, allowed);
}

/// Each result of an expression, by the interpreter, from its operands as they are now.
template <detail::lazy Expression>
std::vector<elements> reference(const Expression& e) {
  std::vector<elements> inputs;
  std::vector<detail::any_scalar> params;
  auto add = [&]<class X>(const X& x) {
    if constexpr (detail::element<X>) {
      params.push_back(detail::to_scalar(x));
    } else {
      inputs.push_back(elements_of(x));
    }
  };
  detail::for_each_operand(e, add);
  return cases::interpret(detail::frozen<detail::natural_trace_step<typename Expression::signature>>, inputs,
                          params);
}

template <class Results>
void add_results(const Results& results, std::vector<elements>& to) {
  if constexpr (detail::stored<Results>) {
    to.push_back(elements_of(results));
  } else {
    detail::unpack(results, [&](const auto&... each) { (add_results(each, to), ...); });
  }
}

/// Whether `results`, a tensor or a group of them, are what the interpreter makes of `e`.
template <class Results, detail::lazy Expression>
outcome matches(const Results& results, const Expression& e, tolerance allowed = {}) {
  std::vector<elements> found;
  add_results(results, found);
  return close(found, reference(e), allowed);
}

/// Evaluates `e` where its operands are, and compares.
template <detail::lazy Expression>
outcome matches(const Expression& e, tolerance allowed = {}) {
  return matches(eval(e), e, allowed);
}

}  // namespace einloom::cases
