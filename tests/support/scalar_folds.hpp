// The reducers, one element at a time, chosen at run time.
#pragma once

#include <einloom/cpu/kernels.hpp>

#include "support/raw_elements.hpp"

namespace einloom::detail::testing {

/// One fold of a stage, on the state at position `at` of arrays that are `pitch` bytes apart.
struct fold_functions {
  void (*step)(std::byte* states, index_t pitch, index_t at, const any_scalar& x, index_t counted,
               index_t base);
  void (*copy)(std::byte* states, index_t pitch, index_t to, index_t from);
  void (*merge)(std::byte* earlier, const std::byte* later, index_t pitch, index_t at);
  any_scalar (*finish)(const std::byte* states, index_t pitch, index_t at);
};

template <reducer How, class T>
struct scalar_fold {
  using how = reduction<How, T>;
  using state = typename how::state;

  static state load(const std::byte* states, index_t pitch, index_t at) {
    state s;
    const auto load_part = [&]<class Part>(Part& part) {
      part = load_bytes<Part>(states + at * index_t{sizeof part});
      states += pitch;
    };
    how::each(load_part, s);
    return s;
  }

  static void store(const state& s, std::byte* states, index_t pitch, index_t at) {
    const auto store_part = [&](const auto& part) {
      std::memcpy(states + at * index_t{sizeof part}, &part, sizeof part);
      states += pitch;
    };
    how::each(store_part, s);
  }

  static void step(std::byte* states, index_t pitch, index_t at, const any_scalar& value, index_t counted,
                   [[maybe_unused]] index_t base) {
    const T x = from_scalar<T>(value);
    const auto position = static_cast<typename how::position>(counted);
    state s = counted == 0 ? how::open(x, position) : load(states, pitch, at);
    if constexpr (finds_position(How)) s.base = base;
    store(how::step(s, x, position), states, pitch, at);
  }

  static void copy(std::byte* states, index_t pitch, index_t to, index_t from) {
    store(load(states, pitch, from), states, pitch, to);
  }

  static void merge(std::byte* earlier, const std::byte* later, index_t pitch, index_t at) {
    store(how::combine(load(earlier, pitch, at), load(later, pitch, at)), earlier, pitch, at);
  }

  static any_scalar finish(const std::byte* states, index_t pitch, index_t at) {
    return to_scalar(states == nullptr ? how::identity : how::finish(load(states, pitch, at)));
  }

  static constexpr fold_functions functions{step, copy, merge, finish};
};

/// For the reducers and types that random graphs have.
inline fold_functions fold_functions_for(reducer how, dtype type) {
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) -> fold_functions {
    if constexpr (!half_float<T> && !std::is_same_v<T, bool>) {
      if (how == reducer::sum) return scalar_fold<reducer::sum, T>::functions;
      if constexpr (!complex_float<T>) {
        if (how == reducer::prod) return scalar_fold<reducer::prod, T>::functions;
        if (how == reducer::min) return scalar_fold<reducer::min, T>::functions;
        if (how == reducer::max) return scalar_fold<reducer::max, T>::functions;
      }
      if constexpr (!complex_float<T> && sizeof(T) >= 4) {
        if (how == reducer::argmin) return scalar_fold<reducer::argmin, T>::functions;
        if (how == reducer::argmax) return scalar_fold<reducer::argmax, T>::functions;
      }
      if constexpr (std::is_same_v<T, double>) return scalar_fold<reducer::deviation, T>::functions;
    }
    throw error("the test has no such fold");
  });
}

using carry_kernel = void (*)(const carry_line&);

/// The real kernel, or null for a write that is no fold.
inline carry_kernel carry_kernel_for(reducer how, dtype type) {
  return visit_dtype(type, [&]<class T>(std::type_identity<T>) -> carry_kernel {
    if constexpr (!half_float<T> && !std::is_same_v<T, bool>) {
      if (how == reducer::sum) return carry_results<reducer::sum, T, native>;
      if constexpr (!complex_float<T>) {
        if (how == reducer::prod) return carry_results<reducer::prod, T, native>;
        if (how == reducer::min) return carry_results<reducer::min, T, native>;
        if (how == reducer::max) return carry_results<reducer::max, T, native>;
      }
    }
    return nullptr;
  });
}

}  // namespace einloom::detail::testing
