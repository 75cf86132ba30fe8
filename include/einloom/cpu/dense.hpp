// Runs a pointwise plan on small operands that are contiguous and of one shape. They need no binding, no
// scratch and no threads, and light code runs inline.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <einloom/cpu/map_body.hpp>
#include <einloom/cpu/worker.hpp>

namespace einloom::detail {

/// Runs `body` on the last vector of `count` elements, or on all of them padded, before anything is
/// overwritten. `areas` has `pitch` bytes for each access, and keeps what is stored.
EINLOOM_NOINLINE inline void dense_tail(const plan& p, void (*body)(block&), std::byte* const* buffers,
                                        const any_scalar* uniforms, index_t count, index_t lanes,
                                        lane_operand* operands, std::byte* areas, index_t pitch) {
  for (id a = 0; a < p.accesses.size(); ++a, areas += pitch) {
    const index_t size = size_of(p.accesses[a].type);
    std::byte* const data = buffers[p.accesses[a].buffer];
    const bool reads = a < p.stages[0].read_count;
    operands[a] = {reads && count >= lanes ? data + (count - lanes) * size : areas, 0, -1};
    for (index_t at = 0; reads && count < lanes && at < lanes * size; ++at)
      areas[at] = at < count * size ? data[at] : areas[at - size];
  }
  block work{1, lanes, operands, uniforms, nullptr, 0, 0, false, {}};
  body(work);
}

template <class Program, class Target>
class dense_loop {
  static constexpr const auto& p = Program::value;
  using body_code = code_of<Program, 0>;
  static constexpr index_t lanes = form_for<body_code, Target>::lanes;
  static constexpr auto access_count = static_cast<std::size_t>(p.accesses.size());
  static constexpr std::size_t reads = static_cast<std::size_t>(p.stages[0].read_count);
  static constexpr int most_inline_cost = 16;

  template <std::size_t Access>
  static constexpr id buffer_of = p.accesses[Access].buffer;
  template <std::size_t Access>
  static constexpr index_t bytes_of = size_of(p.accesses[Access].type);

 public:
  static constexpr auto buffer_count = static_cast<std::size_t>(p.buffers.size());
  /// Beyond this many elements, threads may pay.
  static constexpr index_t longest = 2 * worker::least_work / p.stages[0].cost;

  /// Whether each result is either apart from every other buffer, or exactly an input.
  static EINLOOM_INLINE bool overlap_is_harmless(std::byte* const* buffers, index_t count) {
    return [&]<std::size_t... W>(std::index_sequence<W...>) EINLOOM_LAMBDA_INLINE {
      return (is_apart<reads + W>(buffers, count, std::make_index_sequence<reads + W>{}) && ...);
    }
    (std::make_index_sequence<access_count - reads>{});
  }

  /// Whether `count` is a number of whole vectors, which -1 is not.
  static EINLOOM_INLINE bool is_whole(index_t count) { return (count & (lanes - 1)) == 0; }

  static EINLOOM_INLINE void run(std::byte* const* buffers, const any_scalar* uniforms, index_t count) {
    if (__builtin_expect(is_whole(count), 1))
      return run_whole<(p.stages[0].cost <= most_inline_cost)>(buffers, uniforms, count);
    std::byte* own_buffers[buffer_count];
    any_scalar own_uniforms[larger(p.uniform_count(), 1)];
    // Copies, so that the caller's may stay in registers.
    for (std::size_t k = 0; k != buffer_count; ++k) own_buffers[k] = buffers[k];
    for (id k = 0; k < p.uniform_count(); ++k) own_uniforms[k] = uniforms[k];
    run_outlined(own_buffers, own_uniforms, count);
  }

  EINLOOM_NOINLINE static void run_outlined(std::byte* const* buffers, const any_scalar* uniforms,
                                            index_t count) {
    constexpr index_t pitch = lanes * 16;
    alignas(cache_line) std::byte areas[access_count * pitch];
    lane_operand operands[access_count];
    if (count % lanes != 0)
      dense_tail(p, map_body<body_code, Target>, buffers, uniforms, count, lanes, operands, areas, pitch);
    run_whole<false>(buffers, uniforms, count / lanes * lanes);
    [&]<std::size_t... W>(std::index_sequence<W...>) {
      if (count % lanes != 0) (finish_tail<reads + W>(buffers, areas + (reads + W) * pitch, count), ...);
    }
    (std::make_index_sequence<access_count - reads>{});
  }

 private:
  template <std::size_t Write, std::size_t... Earlier>
  static EINLOOM_INLINE bool is_apart([[maybe_unused]] std::byte* const* buffers,
                                      [[maybe_unused]] index_t count, std::index_sequence<Earlier...>) {
    [[maybe_unused]] const auto apart = [&](const std::byte* other, index_t size,
                                            bool may_coincide) EINLOOM_LAMBDA_INLINE {
      const auto gap =
          reinterpret_cast<std::intptr_t>(other) - reinterpret_cast<std::intptr_t>(buffers[buffer_of<Write>]);
      return (may_coincide && gap == 0) || static_cast<std::uint64_t>(gap + count * size - 1) >=
                                               static_cast<std::uint64_t>(count * (size + bytes_of<Write>)-1);
    };
    return (apart(buffers[buffer_of<Earlier>], bytes_of<Earlier>,
                  Earlier < reads && bytes_of<Earlier> == bytes_of<Write>) &&
            ...);
  }

  template <std::size_t Write>
  static EINLOOM_INLINE void finish_tail(std::byte* const* buffers, const std::byte* area, index_t count) {
    if (count >= lanes) {
      std::memcpy(buffers[buffer_of<Write>] + (count - lanes) * bytes_of<Write>, area,
                  lanes * bytes_of<Write>);
    } else {
      std::memcpy(buffers[buffer_of<Write>], area, static_cast<std::size_t>(count * bytes_of<Write>));
    }
  }

  /// `count` is a multiple of the lanes.
  template <bool Inline>
  static EINLOOM_INLINE void run_whole(std::byte* const* buffers, const any_scalar* uniforms, index_t count) {
    lane_operand operands[access_count];
    [&]<std::size_t... A>(std::index_sequence<A...>) EINLOOM_LAMBDA_INLINE {
      [[maybe_unused]] const bool in_order[] = {(operands[A] = {buffers[buffer_of<A>], 0, -1}, true)...};
    }
    (std::make_index_sequence<access_count>{});
    block work{1, count, operands, uniforms, nullptr, 0, 0, false, {}};
    if constexpr (Inline) {
      pack_machine<form_for<body_code, Target>, summary_of<body_code>.slots> machine(work);
      registers<body_code, form_for<body_code, Target>> file;
      file.start(machine);
      const auto step = [&]() EINLOOM_LAMBDA_INLINE {
        file.run(machine);
        machine.column += lanes;
      };
      if ((count & lanes) != 0) step();
      while (count > machine.column) {
        step();
        step();
      }
    } else if (count != 0) {
      map_body<body_code, Target>(work);
    }
  }
};

/// The number of elements if `t` is row-major and has the shape of `model`, and otherwise -1.
EINLOOM_INLINE index_t dense_size(const index_t* shape, const index_t* strides, const index_t* model,
                                  std::size_t rank) {
  index_t size = 1;
  bool dense = true;
  EINLOOM_UNROLL
  for (std::size_t k = rank; k != 0; --k) {
    dense = dense && shape[k - 1] == model[k - 1] && (strides[k - 1] == size || shape[k - 1] == 1);
    size = wrapping_multiply(size, model[k - 1]);
  }
  return dense ? size : -1;
}

/// The same for all of a pointwise plan's buffers, whose addresses go to `buffers`.
EINLOOM_NOINLINE inline index_t common_dense_size(const plan& p, const tensor_data* inputs,
                                                  const destination* destinations, std::byte** buffers) {
  const int rank = p.rank_of(p.stages[0]);
  index_t count = destinations[0].rank == rank ? 0 : -1;
  for (id k = 0; k < p.buffers.size() && count >= 0; ++k) {
    const bool is_input = p.buffers[k].kind == buffer_kind::input;
    if (!is_input && destinations[p.buffers[k].slot].rank != rank) return -1;
    const tensor_data& own = is_input ? inputs[k] : destinations[p.buffers[k].slot];
    count = dense_size(own.shape, own.strides, destinations[0].shape, static_cast<std::size_t>(rank));
    buffers[k] = own.data;
  }
  return count;
}

}  // namespace einloom::detail
