// A kernel's arguments as einloom spans, on the CPU or, with BENCH_GPU, on a GPU.
#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include <einloom/einloom.hpp>
#ifdef BENCH_GPU
#include <einloom/cuda.hpp>
#endif

#include "harness/kernel.hpp"

namespace bench {

#ifdef BENCH_GPU
using einloom::cuda::borrow;
inline einloom::cuda::gpu options(const arguments& a) { return {.use_cublas = a.use_cublas}; }
/// The host cannot read it without waiting.
auto as_scalar(const auto& element) { return element; }
#else
using einloom::borrow;
inline einloom::cpu options(const arguments& a) { return {.threads = a.threads}; }
auto as_scalar(const auto& element) { return *element.data(); }
#endif

template <int Rank, class T = float>
auto output(const arguments& a, int operand) {
  return [&]<int... Axes>(std::integer_sequence<int, Axes...>) {
    return bench::borrow(a.data<T>(operand), a.extent(operand, Axes)...);
  }
  (std::make_integer_sequence<int, Rank>{});
}

template <int Rank, class T = float>
auto input(const arguments& a, int operand) {
  return output<Rank, const T>(a, operand);
}

/// Packed by the first call, which is not timed. A row's data are the same each time that it is opened.
template <int Rank, class T>
const auto& packed(const arguments& a, int operand) {
  static std::map<const bench::operand*, decltype(einloom::pack(input<Rank, T>(a, operand)))> made;
  const auto [entry, is_new] = made.try_emplace(a.operands + operand);
  if (is_new) entry->second = einloom::pack(input<Rank, T>(a, operand));
  return entry->second;
}

/// Adds einloom's kernels for a row. With `T` of 16 bits, that row's name has a suffix.
template <class T>
void add_row(const std::string& row, auto... runs) {
  (all_kernels().push_back({"einloom", std::is_same_v<T, einloom::float16> ? row + "_half" : row, runs}),
   ...);
}

/// Assigns `function` of the first operands, which have these ranks, to the operand after them.
template <class T, int... Ranks>
void assign_result(const auto& function, const arguments& a) {
  [&]<int... Operands>(std::integer_sequence<int, Operands...>) {
    const auto result = function(input<Ranks, T>(a, Operands)...);
    einloom::assign(output<decltype(result)::rank, T>(a, sizeof...(Ranks)), result, options(a));
  }
  (std::make_integer_sequence<int, sizeof...(Ranks)>{});
}

template <const auto& Function, class T, int... Ranks>
void evaluate(const arguments& a) {
  assign_result<T, Ranks...>(Function, a);
}

}  // namespace bench
