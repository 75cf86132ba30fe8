// A product with few rows, as in a step of a recurrent network. A warp takes a few columns, and its lanes
// share the terms. In a scan, each lane keeps its part of the columns' factor in shared memory.
#pragma once

#include <cstddef>

#include <einloom/cuda/contract/simt.hpp>
#include <einloom/cuda/fold/team.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A warp takes a square of sums at a time.
struct thin_layout {
  static constexpr int square = 4, threads = 128, columns = square * threads / warp_size;
  template <int>
  using side = thread_share<square, 1, 1>;
};

template <class Product>
struct thin_arguments : product_arguments<Product> {
  narrow rows;  ///< of a block
};

template <class Product>
class thin_product {
  static constexpr int square = thin_layout::square;
  using sum = typename Product::sum;
  using kept_type = typename Product::template factor<column_side>::type;
  using left_factor = own_rows<Product, thin_layout, row_side>;
  using sums = lanes<sum, square * square>;

 public:
  static constexpr index_t kept_bytes_for_term = thin_layout::columns * sizeof(register_type<kept_type>);

  EINLOOM_DEVICE thin_product(const thin_arguments<Product>& given, const virtual_block& own)
      : given_(given), block_(place_warp(given, own.index)), right_(given.factors, block_, 0) {}

  template <bool MayKeep>
  EINLOOM_DEVICE void run(const virtual_block& own) {
    const auto& factors = given_.factors;
    const narrow column = block_.starts[column_side],
                 end = smaller(block_.starts[row_side] + given_.rows, factors.sides[row_side].points);
    if (column >= factors.sides[column_side].points) return;
    const bool keeps = MayKeep && own.kept != none;
    if (keeps) keep(own);
    const sum_writer<Product, 1> writer(given_.ending, block_.item, 0);
    const int held = warp_lane() / 2;
    EINLOOM_DEVICE_LOOP
    for (; block_.starts[row_side] < end; block_.starts[row_side] += square) {
      sums partial = add_terms(left_factor(factors, block_, 0), keeps);
      trade<square * square / 2>(partial);
      const lanes<sum, 1> total{{apply<op::add>(partial.at[0], from_lane(partial.at[0], 1))}};
      if (warp_lane() % 2 == 0)
        writer.put(block_.starts[row_side] + held / square, writer.aim(column + held % square), total);
    }
  }

 private:
  static EINLOOM_DEVICE product_block place_warp(const thin_arguments<Product>& given, unsigned number) {
    product_block block = given.factors.grid.template locate<1, thin_layout::columns>(number);
    block.starts[row_side] *= given.rows;
    block.starts[column_side] += team_seat::warp() * square;
    return block;
  }

  /// A lane reads back only what it has stored itself, so this needs no barrier.
  EINLOOM_DEVICE void keep(const virtual_block& own) {
    kept_ = reinterpret_cast<register_type<kept_type>*>(shared_memory() + own.kept) +
            team_seat::warp() * block_.end_term * square;
    if (own.has_kept) return;
    EINLOOM_DEVICE_LOOP
    for (narrow term = warp_lane(); term < block_.end_term; term += warp_size)
      store_lanes(kept_ + term * square, right_.at_term(term));
  }

  /// The loads of several terms are in flight at once, unless the factors have many reads.
  EINLOOM_DEVICE sums add_terms(const left_factor& left, bool keeps) const {
    constexpr int together = Product::stage::reads <= 2 && sizeof(sum) <= 4 ? 4 : 1;
    sums all{};
    EINLOOM_DEVICE_LOOP
    for (narrow first = warp_lane(); first < block_.end_term; first += together * warp_size) {
      lanes<sum, square> rows[std::size_t{together}], columns[std::size_t{together}];
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < together; ++k) {
        const narrow term = first + k * warp_size < block_.end_term ? first + k * warp_size : first;
        rows[k] = convert<sum>(left.at_term(term));
        columns[k] =
            convert<sum>(keeps ? load_lanes<kept_type, square>(kept_ + term * square) : right_.at_term(term));
      }
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < together; ++k) {
        if (first + k * warp_size >= block_.end_term) break;
        EINLOOM_DEVICE_UNROLL
        for (int at = 0; at < square * square; ++at)
          all.at[at] = multiply_add<sum>(rows[k].at[at / square], columns[k].at[at % square], all.at[at]);
      }
    }
    return all;
  }

  static EINLOOM_DEVICE register_type<sum> from_lane(register_type<sum> x, int mask) {
    return shuffled(x, [mask](std::uint32_t bits) { return __shfl_xor_sync(whole_warp, bits, mask); });
  }

  /// Pairs of lanes split their sums between them, until lanes `2 * k` and `2 * k + 1` have all of sum `k`.
  template <int Half>
  static EINLOOM_DEVICE void trade(sums& own) {
    if constexpr (Half != 0) {
      const bool upper = (warp_lane() & 2 * Half) != 0;
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < Half; ++k) {
        const register_type<sum> low = own.at[k], high = own.at[k + Half];
        own.at[k] =
            apply<op::add>(upper ? register_type<sum>{high} : register_type<sum>{low},
                           from_lane(upper ? register_type<sum>{low} : register_type<sum>{high}, 2 * Half));
      }
      trade<Half / 2>(own);
    }
  }

  const thin_arguments<Product>& given_;
  product_block block_;
  own_rows<Product, thin_layout, column_side> right_;
  register_type<kept_type>* kept_ = nullptr;
};

}  // namespace einloom::detail::gpu

#endif
