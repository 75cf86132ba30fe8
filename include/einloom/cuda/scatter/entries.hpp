// A scatter stage as a table. Each *entry* looks up a *key*, and has a value for each *column*, which it adds
// to that key's element in the column. In its frame the columns are the rows, and the entries are the terms.
#pragma once

#include <cstddef>

#include <einloom/cuda/fold/frame.hpp>
#include <einloom/cuda/scatter/sort.hpp>

namespace einloom::detail::gpu {

struct scatter_shape {
  course_shape columns, entries;
  index_t keys;
  bool vectors;  ///< adjacent columns are

  EINLOOM_NOINLINE scatter_shape(const frame& f, int lanes) {
    const frame_survey survey(f);
    const plan& p = f.run().program();
    const access& write = p.accesses[f.links().stage_at(p, 0).accesses.end() - 1];
    columns.axes = survey.arrange(f.links().rows);
    entries.axes = survey.arrange(f.links().terms);
    keys = f.run().bound.buffers[write.buffer].place.shape[__builtin_ctz(write.looked_up)];
    vectors = survey.takes_vectors(columns.axes, entries.axes, lanes);
  }
};

constexpr int bits_of(index_t n) { return n == 0 ? 0 : 64 - __builtin_clzll(static_cast<std::uint64_t>(n)); }

#ifdef EINLOOM_KERNELS

/// It counts in 64 bits, so that one set of kernels serves all sizes.
template <class Stage, axis_set Columns, axis_set Entries>
struct scatter_table {
  static constexpr std::size_t slot = Stage::reads;
  static constexpr int key_axis = __builtin_ctz(Stage::template access<slot>::looked_up);
  using type = typename Stage::template access<slot>::type;
  using sum = plain_tally<op::add, carry_of<type>>;
  using total = typename sum::state;
  using place = strand<index_t, Stage::width>;

  stage_arguments<Stage, index_t> stage;  ///< in which the position of the write is its key
  operand<index_t, Stage::width> target;
  course<index_t, Stage::width> columns, entries;
  index_t keys;

  scatter_table(const frame& f, const scatter_shape& shape)
      : stage(f.run(), f.task_of(0)),
        target(stage.operands[slot]),
        columns(shape.columns),
        entries(shape.entries),
        keys(shape.keys) {
    stage.operands[slot] = {};
    stage.operands[slot].strides[key_axis] = 1;
    stage.operands[slot].limits[0] = keys;
  }

  /// One of the two has lanes.
  EINLOOM_DEVICE place aim(index_t column, index_t entry) const {
    place at{};
    at.count =
        columns.template place<Columns>(column, at.point) * entries.template place<Entries>(entry, at.point);
    at.axis = columns.lanes > 1 ? columns.axis : entries.axis;
    at.gap = index_t{1} << (columns.stripe_bits + entries.stripe_bits);
    return at;
  }

  /// Returns a bit for each lane that has a key. One that is out of range is reported.
  template <int N>
  EINLOOM_DEVICE unsigned find_keys(const place& at, index_t* found) const {
    return machine<Stage, index_t, N>{stage, at, {}}.template locate<slot>(found);
  }

  template <int N>
  EINLOOM_DEVICE lanes<type, N> values(const place& at) const {
    machine<Stage, index_t, N, stored_value<N>> self{stage, at, {}};
    typename decltype(self)::file file;
    file.start(self);
    file.run(self);
    return self.local.value;
  }

  /// No other thread of the launch may add to these elements.
  template <int N>
  EINLOOM_DEVICE void add(const place& at, index_t key, const lanes<carry_of<type>, N>& totals) const {
    index_t position = target.offset + key * target.strides[key_axis];
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Stage::rank; ++k)
      position += (Columns >> k & 1) != 0 ? at.point[k] * target.steps[k] : 0;
    auto* const first = reinterpret_cast<register_type<type>*>(target.data) + position;
    const index_t step = target.steps[at.axis] * at.gap;
    const auto start = convert<carry_of<type>>(load_strided<type, N>(first, step, at.count));
    store_strided(first, step, at.count, convert<type>(apply<op::add>(start, totals)));
  }

 private:
  template <int N>
  struct stored_value {
    lanes<type, N> value;

    template <class, std::size_t Slot>
    static constexpr bool holds = Slot == slot;
    template <std::size_t, class Machine>
    EINLOOM_DEVICE void write(const Machine&, const lanes<type, N>& given) {
      value = given;
    }
  };
};

#endif

}  // namespace einloom::detail::gpu
