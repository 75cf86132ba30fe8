// Checks an element-wise expression and its destinations, and makes the arguments of its kernel.
#pragma once

#include <cstddef>

#include <einloom/cuda/map_thread.hpp>
#include <einloom/graph/expression.hpp>
#include <einloom/plan/bind.hpp>
#include <einloom/plan/compile.hpp>

namespace einloom::detail {

/// Whether a plan is one map stage, with no gather and no operation that only the host has.
constexpr bool is_device_map(const plan& p) {
  if (p.stages.size() != 1 || p.stages[0].kind != body::map || needs_tiles(p, p.nests[0])) return false;
  for (const instruction& i : p.code) {
    if (kind_of(i.type) == kind::complex || i.operation == op::custom) return false;
  }
  for (const access& a : p.accesses) {
    if (a.looked_up != 0) return false;
  }
  return p.count_of(buffer_kind::input) + p.count_of(buffer_kind::result) == p.buffers.size();
}

constexpr int widest_rank(const plan& p) {
  int rank = 1;
  for (const plan_buffer& b : p.buffers) rank = larger(rank, p.tuples[b.shape].size);
  return rank;
}

template <class Program>
using map_thread_of = map_thread<
    code_of<Program, 0>, accesses_of<Program, 0>, Program::value.rank_of(Program::value.stages[0]),
    map_arguments<std::size_t{Program::value.buffers.size()}, std::size_t{widest_rank(Program::value)},
                  std::size_t{Program::value.terms.size()},
                  std::size_t{larger(Program::value.uniform_count(), 1)}>>;

/// Throws unless the one sweep can write every result straight to its destination.
inline void check_direct_writes(const binding& b, const destination* destinations) {
  const plan& p = *b.program;
  for (id k = p.count_of(buffer_kind::input); k < p.buffers.size(); ++k) {
    const destination to = window_of(b, k, destinations);
    const index_t* const shape = b.buffers[k].place.shape;
    bool equal = to.rank == b.rank_of(k);
    for (int d = 0; equal && d < to.rank; ++d) equal = to.shape[d] == shape[d];
    if (!equal)
      fail_shapes("assign: shape ", shape, b.rank_of(k), " is not the destination's ", to.shape, to.rank);
    if (b.buffers[k].diverted)
      throw error("assign: on the device, a destination may overlap only an operand that is exactly itself");
  }
  if (b.nests[0].ragged) throw shape_error("assign: on the device, all results must have one shape");
}

/// The thread function for `destinations = e`, and its arguments. It touches no element.
template <class Expression, class... Destinations>
class bound_map {
  using trace = trace_step<typename Expression::signature, dtype_of<typename Destinations::value_type>...>;
  using own_program = program<trace>;
  static_assert(traced_cleanly<trace>() && is_device_map(own_program::value),
                "einloom: the device runs only element-wise work on bools, integers and reals");
  static_assert((!std::is_const_v<typename Destinations::element_type> && ...),
                "einloom: cannot write to const elements; write to a tensor or view that is not const");

 public:
  using thread = map_thread_of<own_program>;
  typename thread::arguments_type arguments{};

  explicit bound_map(const Expression& e, const Destinations&... to) {
    const plan& p = own_program::value;
    const erased<Expression> operands(e);
    destination places[sizeof...(Destinations)];
    destination* place = places;
    ((describe(to, *place), place++->rank = int{Destinations::rank}), ...);

    const index_values values = checked_values(p, operands.all(), arguments.values);
    alignas(16) std::byte storage[binding::bytes_for(own_program::value)];
    carver memory{storage};
    const binding b = bind(p, values, operands.inputs, places, {}, memory);
    check_direct_writes(b, places);

    for (id k = 0; k < p.buffers.size(); ++k) {
      arguments.addresses[k] = b.buffers[k].place.data;
      for (int d = 0; d < b.rank_of(k); ++d) arguments.strides[k][d] = b.buffers[k].place.strides[d];
    }
    const uniform_values<own_program> uniforms(operands.params, arguments.values);
    for (id k = 0; k < p.uniform_count(); ++k) arguments.uniforms[k] = uniforms.at[k];
    values.extents(p.stages[0].domain, arguments.extents);
    arguments.count = element_count(arguments.extents, p.rank_of(p.stages[0]));
  }
};

}  // namespace einloom::detail
