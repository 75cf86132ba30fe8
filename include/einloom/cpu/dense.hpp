// Runs a pointwise plan on small operands that are contiguous and of one shape. They need no binding, no
// scratch and no threads, and light code runs inline.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/light_map.hpp>
#include <einloom/cpu/point_body.hpp>
#include <einloom/cpu/worker.hpp>

namespace einloom::detail {

template <class Program, class Target>
class dense_loop {
  static constexpr const auto& p = Program::value;
  using body_code = code_of<Program, 0>;
  using form = form_for<body_code, Target>;
  static constexpr index_t lanes = form::lanes;
  static constexpr auto access_count = static_cast<std::size_t>(p.accesses.size());
  static constexpr std::size_t reads = static_cast<std::size_t>(p.stages[0].read_count);
  static constexpr bool is_inline = p.stages[0].cost <= 16;

  template <std::size_t Access>
  static constexpr id buffer_of = p.accesses[Access].buffer;
  template <std::size_t Access>
  static constexpr index_t bytes_of = size_of(p.accesses[Access].type);
  /// g++ 13 cannot make a sequence inside the expansion of a pack.
  template <std::size_t Access>
  static constexpr std::make_index_sequence<Access> earlier{};

 public:
  /// Whether it can run on `count` elements at these addresses. Heavy code ends with a vector that overlaps
  /// the one before.
  static EINLOOM_INLINE bool accepts(std::byte* const* buffers, index_t count) {
    const bool may_coincide = is_inline || (count & (lanes - 1)) == 0;
    return count <= longest &&
           (may_coincide || count > lanes)&& [&]<std::size_t... W>(std::index_sequence<W...>)
               EINLOOM_LAMBDA_INLINE {
      return (is_apart<reads + W>(buffers, count, may_coincide, earlier<reads + W>) && ...);
    }
    (std::make_index_sequence<access_count - reads>{});
  }

  static EINLOOM_INLINE void run(std::byte* const* buffers, const any_scalar* uniforms, index_t count) {
    lane_operand operands[access_count];
    [&]<std::size_t... A>(std::index_sequence<A...>) EINLOOM_LAMBDA_INLINE {
      [[maybe_unused]] const bool in_order[] = {
          (operands[A] = {buffers[buffer_of<A>], bytes_of<A>, -1}, true)...};
    }
    (std::make_index_sequence<access_count>{});
    block work;
    set_line(work, count, operands, uniforms);
    if constexpr (is_inline) {
      pack_machine<form, summary_of<body_code>.slots> machine(work);
      registers<body_code, form> file;
      file.start(machine);
      const auto step = [&]() EINLOOM_LAMBDA_INLINE {
        file.run(machine);
        machine.column += lanes;
      };
      const index_t whole = count & -lanes;
      if ((count & lanes) != 0) step();
      while (whole > machine.column) {
        step();
        step();
      }
      if (__builtin_expect(whole == count, 1)) return;
      element_machine<form, summary_of<body_code>.slots> single(work);
      single.move_down(whole);
      for (index_t left = count - whole; left != 0; --left, single.move_down(1)) file.run(single);
    } else if (count != 0) {
      plain_map_body<body_code, Target>()(work);
    }
  }

 private:
  /// Beyond this many elements, threads may pay.
  static constexpr index_t longest = 2 * worker::least_work / p.stages[0].cost;

  /// Whether a result is either apart from every earlier buffer or, if it may be, exactly an input.
  template <std::size_t Write, std::size_t... Earlier>
  static EINLOOM_INLINE bool is_apart([[maybe_unused]] std::byte* const* buffers,
                                      [[maybe_unused]] index_t count, [[maybe_unused]] bool in_place,
                                      std::index_sequence<Earlier...>) {
    [[maybe_unused]] const auto apart = [&](const std::byte* other, index_t size,
                                            bool may_coincide) EINLOOM_LAMBDA_INLINE {
      const auto gap =
          reinterpret_cast<std::intptr_t>(other) - reinterpret_cast<std::intptr_t>(buffers[buffer_of<Write>]);
      return (may_coincide && gap == 0) || static_cast<std::uint64_t>(gap + count * size - 1) >=
                                               static_cast<std::uint64_t>(count * (size + bytes_of<Write>)-1);
    };
    return (apart(buffers[buffer_of<Earlier>], bytes_of<Earlier>,
                  in_place && Earlier < reads && bytes_of<Earlier> == bytes_of<Write>) &&
            ...);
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
