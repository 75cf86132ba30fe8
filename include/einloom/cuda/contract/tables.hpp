// Where the elements of a factor's tile are. A read's position is the sum of one offset for its row and one
// for its term, so a block keeps both in shared memory, and any einsum or convolution is fetched alike.
//
// A guard has a table too. A term's entry is the bit of its tap, and a row's has the taps that it must skip.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/contract/arguments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// One factor at points of its stage.
template <class Product, int Side>
struct factor_reader {
  using stage = typename Product::stage;
  using factor = typename Product::template factor<Side>;
  template <std::size_t Read>
  using access_at = typename stage::template access<factor::template slot<Read>>;
  using point = strand<narrow, stage::width>;
  static constexpr axis_set kept_axes = factor::axes & ~stage::reduced,
                            term_axes = factor::axes & stage::reduced;

  const stage_arguments<stage, narrow>& operands;

  template <std::size_t Read>
  EINLOOM_DEVICE narrow position(const point& at) const {
    constexpr std::size_t slot = factor::template slot<Read>;
    const machine<stage, narrow, 1> self{operands, at, {}};
    if constexpr (access_at<Read>::stepped) {
      return self.template position<slot>();
    } else {
      return self.spelled_position(at.point, operands.operands[slot].strides,
                                   typename access_at<Read>::coordinates{});
    }
  }

  /// From the first point of the stage.
  template <std::size_t Read>
  EINLOOM_DEVICE narrow distance(const point& at) const {
    return add_product<narrow>(position<Read>(at), -1, position<Read>({}));
  }

  template <std::size_t Read>
  EINLOOM_DEVICE bool holds(const point& at) const {
    return access_at<Read>::guard::at(at.point, operands.knowns) != 0;
  }

  template <std::size_t Read>
  EINLOOM_DEVICE auto* data() const {
    return reinterpret_cast<const register_type<typename access_at<Read>::type>*>(
        in_global(operands.operands[factor::template slot<Read>].data));
  }
};

/// The same, for rows and terms by their numbers.
template <class Product, int Side>
struct numbered_factor : factor_reader<Product, Side> {
  using reader = factor_reader<Product, Side>;
  using point = typename reader::point;

  const factor_arguments<typename Product::stage>& given;

  EINLOOM_DEVICE numbered_factor(const factor_arguments<typename Product::stage>& all)
      : reader{all.stage}, given(all) {}

  /// At the first term. Past the end it repeats the last row, whose sums are never stored.
  EINLOOM_DEVICE point row_point(narrow item, narrow row) const {
    point at{};
    given.items.template add<reader::kept_axes>(item, at.point);
    given.sides[Side].template add<reader::kept_axes>(smaller(row, given.sides[Side].points - 1), at.point);
    return at;
  }

  EINLOOM_DEVICE point at_term(point at, narrow term) const {
    given.terms.template add<reader::term_axes>(smaller(term, given.terms.points - 1), at.point);
    return at;
  }
};

/// Each table has the tile's rows, and then the terms of two steps: one is read while the next is written.
template <class Product, int Side, int Length, int Terms, int Threads>
struct factor_tables : numbered_factor<Product, Side> {
  using reader = factor_reader<Product, Side>;
  using factor = typename reader::factor;
  static constexpr bool guarded = factor::guarded != none;
  static constexpr std::size_t guarded_read = guarded ? factor::guarded : 0;
  static constexpr int row_entries = (Length + 3) / 4 * 4, term_entries = (Terms + 3) / 4 * 4,
                       entries = row_entries + 2 * term_entries,
                       bytes = (factor::reads + guarded) * entries * 4;
  static_assert(bytes == table_bytes_of(Length, Terms, factor::reads + guarded));

  const product_block& block;
  narrow* memory;

  EINLOOM_DEVICE const fetch_choice& choice() const { return this->given.fetches[Side]; }
  EINLOOM_DEVICE narrow* table(int read) const { return memory + read * entries; }
  EINLOOM_DEVICE narrow* masks() const { return table(factor::reads); }
  static EINLOOM_DEVICE int first_entry_of(int step) { return row_entries + (step & 1) * term_entries; }

  /// How many of the tile's rows there are, and of a step's terms, if not more.
  EINLOOM_DEVICE narrow rows_left() const { return this->given.sides[Side].points - block.starts[Side]; }
  EINLOOM_DEVICE narrow terms_left(int step) const {
    return block.end_term - block.first_term - step * Terms;
  }

  EINLOOM_DEVICE void tabulate_rows() const {
    EINLOOM_DEVICE_LOOP
    for (auto row = static_cast<int>(threadIdx.x); row < Length; row += Threads) {
      const auto at = this->row_point(block.item, block.starts[Side] + row);
      enter<false>(row, at, std::make_index_sequence<std::size_t{factor::reads}>{});
      if constexpr (guarded) store(masks() + row, choice().tests_guard ? 0 : skipped_taps(at));
    }
  }

  /// The two sides' terms go to different warps.
  EINLOOM_DEVICE void tabulate_terms(int step) const {
    constexpr int first_thread = Side == column_side && Threads >= 2 * Terms ? Threads / 2 : 0;
    EINLOOM_DEVICE_UNROLL
    for (int pass = 0; pass < Terms; pass += Threads) {
      const int term = pass + static_cast<int>(threadIdx.x) - first_thread;
      if (term < 0 || term >= Terms) continue;
      const auto at = this->at_term({}, block.first_term + step * Terms + term);
      enter<true>(first_entry_of(step) + term, at, std::make_index_sequence<std::size_t{factor::reads}>{});
      if constexpr (guarded) {
        const narrow tap = choice().tests_guard
                               ? term % 32
                               : this->given.taps[Side].template number_of<reader::term_axes>(at.point);
        store(masks() + first_entry_of(step) + term, static_cast<narrow>(1U << tap));
      }
    }
  }

  /// What stands for a row's mask, for `count` terms, where there are too many taps.
  EINLOOM_DEVICE narrow skipped_terms(int row, int step, int first, int count) const {
    const auto at = this->row_point(block.item, block.starts[Side] + row);
    unsigned skipped = 0;
    EINLOOM_DEVICE_LOOP
    for (int term = first; term < first + count; ++term) {
      if (!this->template holds<guarded_read>(this->at_term(at, block.first_term + step * Terms + term)))
        skipped |= 1U << term % 32;
    }
    return static_cast<narrow>(skipped);
  }

 private:
  template <bool FromOrigin, std::size_t... Read>
  EINLOOM_DEVICE void enter(int entry, const typename reader::point& at, std::index_sequence<Read...>) const {
    (store(table(Read) + entry,
           FromOrigin ? this->template distance<Read>(at) : this->template position<Read>(at)),
     ...);
  }

  EINLOOM_DEVICE narrow skipped_taps(const typename reader::point& row) const {
    unsigned skipped = 0;
    EINLOOM_DEVICE_LOOP
    for (narrow tap = 0; tap < this->given.taps[Side].points; ++tap) {
      auto at = row;
      this->given.taps[Side].template add<reader::term_axes>(tap, at.point);
      if (!this->template holds<guarded_read>(at)) skipped |= 1U << tap;
    }
    return static_cast<narrow>(skipped);
  }
};

}  // namespace einloom::detail::gpu

#endif
