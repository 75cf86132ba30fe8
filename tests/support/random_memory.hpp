// Memory for a plan's operands, with random strides and overlap, and what it should hold afterwards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <einloom/plan/plan.hpp>
#include <einloom/plan/window.hpp>

#include "support/random_graph.hpp"
#include "support/raw_elements.hpp"

namespace einloom::detail::testing {

using bytes = checked_vector<std::byte>;
inline constexpr std::byte filler{0xa5};

/// Where a tensor lies in one of several allocations.
struct tensor_site {
  dtype type = dtype::boolean;
  index_t allocation = 0, offset = 0;  ///< in bytes
  destination view{};

  box whole() const {
    box all{};
    for (int k = 0; k < view.rank; ++k) all[k] = {0, view.shape[k] - 1};
    return all;
  }

  /// The bytes that it touches, from its first element.
  interval reach() const {
    interval span{0, size_of(type) - 1};
    for (int k = 0; k < view.rank; ++k) {
      const index_t far = larger<index_t>(view.shape[k] - 1, 0) * view.strides[k] * size_of(type);
      (far < 0 ? span.low : span.high) += far;
    }
    return span;
  }

  /// Calls `visit(point, offset in the allocation)` for each element.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_point(whole(), view.rank, [&](const index_t* point) {
      index_t at = offset;
      for (int k = 0; k < view.rank; ++k) at += point[k] * view.strides[k] * size_of(type);
      visit(point, at);
    });
  }
};

enum class layouts { any, contiguous, contiguous_and_apart };

/// Inputs and destinations with random strides, which may share memory.
class operand_memory {
 public:
  checked_vector<bytes> allocations;
  checked_vector<tensor_site> inputs, results;

  /// An input with a stride of 0 has fewer values than it was given, so `given` is read back.
  operand_memory(random_source& random, layouts allowed, dense_arguments& given, const plan& p,
                 const index_values& values)
      : random_(random), allowed_(allowed) {
    place_inputs(given);
    for (const plan_buffer& own : p.buffers) {
      if (own.kind != buffer_kind::result || p.destination_of(own.slot) < results.count()) continue;
      const id shape = p.shape_for(p.destination_of(own.slot));
      results.push_back(result_site(own.type, p.tuples[shape].size, values.whole(shape), random.one_in(10)));
    }
    read_back(given);
  }

  /// For results of the types and shapes of `models`. If it `widens`, they broadcast into one more axis.
  operand_memory(random_source& random, layouts allowed, dense_arguments& given,
                 const checked_vector<dense_values>& models, bool widens)
      : random_(random), allowed_(allowed) {
    place_inputs(given);
    for (const dense_values& own : models)
      results.push_back(result_site(own.type, own.rank, own.region, widens));
    read_back(given);
  }

  static void write(checked_vector<bytes>& memory, const tensor_site& to, const dense_values& from) {
    to.for_each([&](const index_t* point, index_t at) {
      store_element(to.type, &memory[to.allocation][at], from.broadcast_to(point, to.view.rank));
    });
  }

  /// Whether `found` is this memory with `wanted` written in order, and no other byte changed.
  bool holds(const checked_vector<bytes>& found, const checked_vector<dense_values>& wanted) const {
    checked_vector<bytes> expected = allocations;
    for (index_t r = 0; r < results.count(); ++r) write(expected, results[r], wanted[r]);
    for (const tensor_site& result : results) {
      result.for_each([&](const index_t*, index_t at) {
        std::byte* const own = &expected[result.allocation][at];
        const std::byte* const other = &found[result.allocation][at];
        if (same_value(load_element(result.type, own), load_element(result.type, other)))
          std::memcpy(own, other, static_cast<std::size_t>(size_of(result.type)));
      });
    }
    return expected == found;
  }

 private:
  void place_inputs(const dense_arguments& given) {
    for (const dense_values& input : given.inputs) {
      inputs.push_back(apart(strided(input.type, input.rank, input.region, true)));
      write(allocations, inputs.back(), input);
    }
  }

  void read_back(dense_arguments& given) const {
    for (index_t k = 0; k < inputs.count(); ++k) {
      dense_values& input = given.inputs[k];
      inputs[k].for_each([&](const index_t* point, index_t at) {
        input.items[input.position(point)] = load_element(input.type, &allocations[inputs[k].allocation][at]);
      });
    }
  }

  tensor_site strided(dtype type, int rank, const box& region, bool may_repeat) {
    tensor_site made{type};
    made.view.rank = rank;
    const bool plain = allowed_ != layouts::any || random_.one_in(2), turned = !plain && random_.one_in(2);
    const dims order = random_.permutation(rank);
    index_t stride = 1;
    for (int k = rank; k-- > 0;) {
      const int axis = turned ? order[k] : k;
      made.view.shape[axis] = region[axis].size();
      if (!plain && random_.one_in(4)) stride = random_.pick({2 * stride, 3 * stride, stride + 1});
      if (!plain && may_repeat && random_.one_in(8)) continue;
      made.view.strides[axis] = !plain && random_.one_in(4) ? -stride : stride;
      stride *= larger<index_t>(region[axis].size(), 1);
    }
    return made;
  }

  /// With no margin, a sanitizer sees a read past either end.
  tensor_site apart(tensor_site made) {
    const index_t margin = random_.pick({0, 0, 1, 40}) * size_of(made.type);
    made.allocation = allocations.count();
    made.offset = margin - made.reach().low;
    allocations.push_back(bytes::filled(made.reach().size() + 2 * margin, filler));
    return made;
  }

  tensor_site over(tensor_site made, const tensor_site& other, index_t shift) {
    const index_t size = size_of(made.type), start = (other.offset + other.reach().low) / size + shift;
    made.allocation = other.allocation;
    made.offset = larger<index_t>(start, 0) * size - made.reach().low;
    bytes& memory = allocations[made.allocation];
    memory.resize(larger(memory.size(), static_cast<std::size_t>(made.offset + made.reach().high + 1)),
                  filler);
    return made;
  }

  tensor_site result_site(dtype type, int rank, box region, bool widens) {
    if (widens) {
      for (int k = rank++; k > 0; --k) region[k] = region[k - 1];
      region[0] = {0, 0};
      for (int k = 0; k < rank; ++k) region[k].high += region[k].size() == 1 ? random_.between(0, 2) : 0;
    }
    tensor_site made = strided(type, rank, region, false);
    if (allowed_ == layouts::contiguous_and_apart || random_.one_in(2)) return apart(made);
    const bool on_result = !results.empty() && random_.one_in(8);
    const tensor_site& other =
        on_result ? results.back() : inputs[random_.one_in(2) ? 0 : random_.below(inputs.count())];
    for (const tensor_site& earlier : results) {
      if (earlier.allocation == other.allocation && earlier.type != type) return apart(made);
    }
    const bool alike = other.view.rank == rank &&
                       std::equal(made.view.shape, made.view.shape + rank, other.view.shape) &&
                       std::count(other.view.strides, other.view.strides + rank, 0) == 0;
    if (alike && !random_.one_in(5)) made.view = other.view;
    return over(made, other, random_.pick({0, 0, 0, 0, 1, -1, 7}));
  }

  random_source& random_;
  layouts allowed_;
};

}  // namespace einloom::detail::testing
