// Evaluates an expression of scalars and `fixed` values inside a user's kernel. It is the unrolled path of
// the host, with checks that stop the kernel where the host would throw.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/core/kernel_misuse.hpp>
#include <einloom/ops/evaluate.hpp>

namespace einloom::detail {

/// Whether each check that depends on an integer argument can be tried point by point.
constexpr bool has_flat_checks(const plan& p) {
  for (const check& c : p.checks) {
    if (c.kind == check_kind::shape) continue;
    if (!p.is_static(p.tuples[c.first]) || !p.is_static(p.tuples[c.second])) return false;
    if (c.kind != check_kind::broadcast && static_size(p, c.first) > most_unrolled_points) return false;
  }
  return true;
}

template <class Program>
struct kernel_plan {
  static constexpr const auto& p = Program::value;
  static constexpr bool runs = can_unroll(p) && has_flat_checks(p), has_integers = needs_integers(p);
  static constexpr id terms = p.terms.size(), checks = p.checks.size();

  template <ix E>
  struct term {
    static constexpr ix_kind kind = p.terms[E].kind;
    static constexpr id a = p.terms[E].a, b = p.terms[E].b;
    static constexpr index_t value = p.terms[E].value;
    static constexpr bool is_given = p.terms[E].axes != 0 || kind == ix_kind::constant;

    EINLOOM_HD static EINLOOM_INLINE index_t of([[maybe_unused]] const any_scalar* params,
                                                [[maybe_unused]] const index_t* values) {
      if constexpr (is_given) {
        return value;
      } else if constexpr (kind == ix_kind::param) {
        return params[a].whole;
      } else {
        return index_arithmetic(kind, values[a], values[b]);
      }
    }
  };

  template <id C>
  struct flat_check {
    static constexpr check_kind kind = p.checks[C].kind;
    static constexpr id shape = p.checks[C].first;
    static constexpr ix value = p.checks[C].value, low = p.checks[C].low, high = p.checks[C].high;
    static constexpr axis_set axes = all_axes(p.tuples[shape].size);
    using index = decltype(spell_index<Program, value>());
    using guard = decltype(spell_index<Program, p.checks[C].guard>());
    static constexpr bool fits = kind != check_kind::broadcast || static_failure(p, C, 1) == none;

    EINLOOM_HD static EINLOOM_INLINE bool holds([[maybe_unused]] const index_t* values) {
      bool all = fits;
      if constexpr (kind == check_kind::shape) {
        all = values[value] != 0;
      } else if constexpr (kind != check_kind::broadcast) {
        index_t point[max_rank]{};
        each_point<Program, shape, axes>(point, [&]() EINLOOM_LAMBDA_INLINE {
          const index_t found = index::at(point, values);
          all = all && (guard::at(point, values) == 0 || (found >= values[low] && found <= values[high]));
        });
      }
      return all;
    }
  };

  template <ix... E, id... C>
  EINLOOM_HD static EINLOOM_INLINE bool find_values(const any_scalar* params, index_t* values,
                                                    std::integer_sequence<ix, E...>,
                                                    std::integer_sequence<id, C...>) {
    ((values[E] = term<E>::of(params, values)), ...);
    return (flat_check<C>::holds(values) && ...);
  }
};

template <class Layout, class Destination>
struct fixed_broadcast {
  static constexpr int rank = int{Destination::rank};
  static constexpr index_t size = Destination::size();
  static constexpr bool fits = may_broadcast_into<Layout, Destination>();

  static constexpr layout<Destination::rank> find_source() {
    layout<Destination::rank> source{};
    for (int k = 0; k < rank; ++k) {
      const int own = k - rank + Layout::rank;
      source.extents.values[k] = Destination::extent(k);
      source.strides.values[k] = own < 0 || Layout::place.shape[own] == 1 ? 0 : Layout::place.strides[own];
    }
    return source;
  }
  static constexpr layout<Destination::rank> found = find_source();

  template <class T>
  EINLOOM_HD static EINLOOM_INLINE void copy(Destination& to, const T* from) {
    constexpr auto source = found;
    EINLOOM_UNROLL
    for (index_t at = 0; at != size; ++at) {
      index_t offset = 0, rest = at;
      EINLOOM_UNROLL
      for (int k = rank - 1; k >= 0; --k) {
        offset += rest % source.extents.values[k] * source.strides.values[k];
        rest /= source.extents.values[k];
      }
      to.data()[at] = as_element(from[offset]);
    }
  }
};

/// Schedules are for loops over memory, so it heeds none.
template <class Expression, std::size_t... K, class... Destinations>
EINLOOM_HD EINLOOM_INLINE void evaluate_in_kernel([[maybe_unused]] const Expression& e,
                                                  std::index_sequence<K...>,
                                                  [[maybe_unused]] Destinations&... to) {
  using own_program = program<trace_for<Expression, Destinations...>>;
  using own = kernel_plan<own_program>;
  if constexpr (own::runs) {
    operand_addresses<Expression> operands;
    for_each_operand(e, operands);
    index_t values[own::terms];
    bool valid =
        (fixed_broadcast<static_layout<own_program, result_buffer<own_program, K>>, Destinations>::fits &&
         ...);
    if constexpr (own::has_integers) {
      valid = own::find_values(operands.params, values, std::make_integer_sequence<ix, own::terms>{},
                               std::make_integer_sequence<id, own::checks>{}) &&
              valid;
    } else {
      valid = passes_static_checks<own_program> && valid;
    }
    if (!valid) fail_with<error>("an integer or an index is out of range");
    static_memory<own_program> memory;
    memory.values = values;
    run_unrolled_stages<own_program>(memory, operands.data, operands.params);
    (fixed_broadcast<static_layout<own_program, result_buffer<own_program, K>>, Destinations>::copy(
         to, register_at<result_buffer<own_program, K>>(memory).items),
     ...);
  } else {
    refuse_in_kernels<this_function_needs_loops_over_memory>();
  }
}

/// What `fixed` and expressions find by argument-dependent lookup, where all they hold is values.
EINLOOM_HD_TEMPLATE
template <class Target, class Source, class... Destinations>
EINLOOM_HD EINLOOM_INLINE void assign_values(Target, const Source& source, Destinations&... to) {
#ifdef __CUDA_ARCH__
  if constexpr (can_evaluate<Target, expression_for<const Source&>, Destinations...>)
    evaluate_in_kernel(as_expression(source), std::index_sequence_for<Destinations...>{}, to...);
#else
  evaluate<Target, shaping::adopt>(nullptr, as_expression(source), to...);
#endif
}

}  // namespace einloom::detail
