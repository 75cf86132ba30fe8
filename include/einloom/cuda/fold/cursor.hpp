// Where one thread of a row kernel is: at a share of the rows, and at a batch of their terms.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/fold/arguments.hpp>
#include <einloom/cuda/fold/transfer.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class Chain, class Index, int N, int Strands>
struct row_cursor {
  template <std::size_t K>
  using step = typename Chain::template step<K>;

  const chain_arguments<Chain, Index>& given;
  team_seat seat;
  Index part, row, batch;  ///< `row` is the number of its share
  Index point[std::size_t{Chain::width}]{};
  int row_count;
  batch_lanes<N, Strands> present;

  EINLOOM_DEVICE row_cursor(const chain_arguments<Chain, Index>& arguments, unsigned block_number)
      : given(arguments), seat(arguments.work.team) {
    const auto block = static_cast<Index>(block_number);
    part = Chain::splits ? given.work.groups.quotient(block) : 0;
    row = (block - part * given.work.groups.value) * given.work.teams + seat.number;
    row_count = given.work.rows.template place<Chain::rows>(row, point);
    go_to(part * given.work.batches);
  }

  EINLOOM_DEVICE Index batch_count() const {
    return smaller(given.work.batches, given.work.all_batches - part * given.work.batches);
  }

  EINLOOM_DEVICE void go_to(Index number) {
    const auto& terms = given.work.terms;
    batch = number;
    const Index left = terms.template start<Chain::terms, Strands>(batch * seat.size + seat.member, point);
    const auto full =
        static_cast<int>(smaller<Index>((larger<Index>(left, 1) - 1) >> terms.advance_bits, Strands - 1));
    present = {full, terms.lanes * row_count,
               terms.lanes_within(left - (full << terms.advance_bits)) * row_count, terms.strands_used};
  }

  /// Step `K` at a strand of the batch, with `count` lanes.
  template <std::size_t K, int Lanes = N, class Local = nothing_local>
  EINLOOM_DEVICE auto machine_at(int strand, int count, const Local& local = {}) const {
    const auto& own = given.template step<K>();
    machine<typename step<K>::stage, Index, Lanes, Local> self{
        own.stage, {{}, own.gap, own.axis, count}, local};
    find_point(own, strand, self.at.point, typename step<K>::axes{});
    return self;
  }

  /// Whether all the batch is in the interior of step `K`.
  template <std::size_t K>
  EINLOOM_DEVICE bool is_inside() const {
    const int last = present.last_strand();
    return machine_at<K>(0, present.count(0)).is_inside() &&
           machine_at<K>(last, present.count(0)).is_inside();
  }

  /// Where the batch's elements are, by the steps of an access.
  template <std::size_t K, std::size_t Slot>
  EINLOOM_DEVICE auto place_of() const {
    using stage = typename step<K>::stage;
    const auto self = machine_at<K>(0, 0);
    const auto& own = given.template step<K>();
    const auto& operand = own.stage.operands[Slot];
    batch_place<typename stage::template access<Slot>::type, Index, N, Strands> place{
        self.template data<Slot>(), 0, self.template lane_step<Slot>(), 0, present};
    // Only a stage that runs by itself, and has several writes, can have one computed alone.
    if (Chain::size == 1 && stage::accesses - stage::reads > 1 && operand.way == way::unused)
      place.present.bits = 0;
    place.position = place.present.bits == 0 ? 0 : self.template position<Slot>();
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < stage::rank; ++k)
      place.advance = add_product(place.advance, own.advances[k], operand.steps[k]);
    return place;
  }

  /// For the access of holding `number`, which starts at `offset`.
  EINLOOM_DEVICE staging<Index> staging_of(std::size_t number, Index offset) const {
    const auto& work = given.work;
    if (Chain::rows == 0 || N == 1 || (work.staged >> number & 1) == 0) return {};
    const Index first = smaller((row & ~work.rows.in_stripe) * N, work.rows.length);
    const Index count = smaller<Index>(work.rows.length - first, N << work.rows.stripe_bits);
    return {true, shared_memory() + seat.warp() * work.staging_bytes, offset + first * work.terms.length,
            static_cast<int>(count * work.terms.length)};
  }

 private:
  template <class Arguments, axis_set... Axes>
  EINLOOM_DEVICE void find_point(const Arguments& own, int strand, Index* to,
                                 std::integer_sequence<axis_set, Axes...>) const {
    const axis_set all[] = {Axes...};
    EINLOOM_DEVICE_UNROLL
    for (std::size_t k = 0; k < sizeof...(Axes); ++k) {
      EINLOOM_DEVICE_UNROLL
      for (int f = 0; f < Chain::width; ++f) {
        if ((all[k] >> f & 1) != 0)
          to[k] = add_product<Index>(to[k], point[f], all[k] >> f == 1 ? 1 : own.speeds[f]);
      }
      if ((all[k] & Chain::terms) != 0) to[k] = add_product<Index>(to[k], strand, own.advances[k]);
    }
  }
};

}  // namespace einloom::detail::gpu

#endif
