// One thread of a row kernel: its rows, the batch of their terms that it is at, and the values that it holds.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/fold/arguments.hpp>
#include <einloom/cuda/fold/transfer.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class Holding, int N, int Strands>
struct held_values {
  using type = typename Holding::type;
  static constexpr int count = Holding::each == grain::strand ? 1 : N;
  using packed = packed_lanes<type, count>;
  packed at[Holding::each == grain::row ? 1 : std::size_t{Strands}];

  EINLOOM_DEVICE packed& of(int strand) { return at[Holding::each == grain::row ? 0 : strand]; }

  /// A step with another number of lanes is one in which they are all equal.
  template <int Lanes>
  EINLOOM_DEVICE lanes<type, Lanes> get(int strand) {
    const auto value = with_bytes_of<lanes<type, count>>(of(strand));
    if constexpr (Lanes == count) {
      return value;
    } else {
      return splat<Lanes, type>(value.at[0]);
    }
  }
  EINLOOM_DEVICE void set(int strand, const lanes<type, count>& value) {
    of(strand) = with_bytes_of<packed>(value);
  }
};

/// Drops the terms of a step that is only run again for what it stores.
struct uncounted {
  template <std::size_t Number, class Machine, class Value>
  EINLOOM_DEVICE void add(const Machine&, const Value&) {}
};

template <class Chain, class Index, int N, int Strands, class Holdings = typename Chain::holdings>
struct row_worker;

template <class Chain, class Index, int N, int Strands, class... Holding>
struct row_worker<Chain, Index, N, Strands, flat_list<Holding...>>
    : cell<Holding::number, held_values<Holding, N, Strands>>... {
  template <std::size_t K>
  using step = typename Chain::template step<K>;

  const chain_arguments<Chain, Index>& given;
  team_seat seat;
  Index part, row, batch;  ///< `row` is the number of a strand of rows
  Index point[std::size_t{Chain::width}]{};
  int row_count;

  EINLOOM_DEVICE explicit row_worker(const chain_arguments<Chain, Index>& arguments)
      : cell<Holding::number, held_values<Holding, N, Strands>>{}...,
        given(arguments),
        seat(arguments.work.team) {
    const auto block = static_cast<Index>(blockIdx.x);
    part = Chain::splits ? given.work.groups.quotient(block) : 0;
    const int teams = static_cast<int>(blockDim.x) >> __popc(static_cast<unsigned>(seat.size - 1));
    row = (block - part * given.work.groups.value) * teams + seat.number;
    batch = part * given.work.batches;
    row_count = given.work.rows.template place<Chain::rows>(row, point);
  }

  EINLOOM_DEVICE Index batch_count() const {
    return smaller(given.work.batches, given.work.all_batches - part * given.work.batches);
  }

  /// Loads what step `K` reads once for a row.
  template <std::size_t K>
  EINLOOM_DEVICE void fetch_for_row() {
    (fetch < Holding, Holding::step == K && Holding::each == grain::row > (), ...);
  }

  /// Loads those of step `K`'s reads of terms that are `Among` the holdings.
  template <std::size_t K, std::uint64_t Among = ~std::uint64_t{0}>
  EINLOOM_DEVICE void fetch_batch() {
    (fetch < Holding,
     Holding::step == K && Holding::each != grain::row && (Among >> Holding::number & 1) != 0 > (), ...);
  }

  /// Runs step `K` on each strand of the batch. `counter` is given the terms of its folds.
  template <std::size_t K, class Counter>
  EINLOOM_DEVICE void compute_batch(Counter& counter) {
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      auto self = machine_for<K>(counter, v);
      aim_at_terms<K>(v, self.at);
      (clear < Holding, Holding::step == K && Holding::each != grain::row > (v), ...);
      if (self.at.count != 0) run<K>(self);
    }
  }

  template <std::size_t K>
  EINLOOM_DEVICE void compute_row() {
    uncounted nothing;
    auto self = machine_for<K>(nothing, 0);
    aim<K>(point, row_count * given.work.terms.lanes, self.at);
    if (self.at.count != 0) run<K>(self);
  }

  /// Stores what step `K` has made for each row, or else for each term, and is to leave the registers.
  template <std::size_t K, bool Rows>
  EINLOOM_DEVICE void deliver() {
    (deliver_one < Holding,
     Holding::step == K && Holding::leaves && (Holding::each == grain::row) == Rows > (), ...);
  }

  template <std::size_t K, class Strand>
  EINLOOM_DEVICE void aim_at_terms(int strand, Strand& to) const {
    Index framed[std::size_t{Chain::width}];
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Chain::width; ++k) framed[k] = point[k];
    const Index number = (batch * Strands + strand) * seat.size + seat.member;
    const int count = given.work.terms.template place<Chain::terms>(number, framed) * row_count;
    aim<K>(framed, step<K>::each == grain::strand ? smaller(count, 1) : count, to);
  }

 private:
  /// The `Local` of a step's machine.
  template <class Step, class Counter>
  struct access_to {
    row_worker& worker;
    Counter& counter;
    int strand;

    template <class, std::size_t Slot>
    static constexpr bool holds = Step::template holding<Slot> != none;
    template <std::size_t Slot>
    static constexpr auto number = static_cast<std::size_t>(Step::template holding<Slot>);

    template <std::size_t Slot, class Machine>
    EINLOOM_DEVICE auto read(const Machine&) {
      return register_at<number<Slot>>(worker).template get<Machine::lane_count>(strand);
    }
    template <std::size_t Slot, class Machine, class Value>
    EINLOOM_DEVICE void write([[maybe_unused]] const Machine& self, const Value& value) {
      if constexpr (nth_type<int{number<Slot>}, Holding...>::type::how == reducer::nothing) {
        register_at<number<Slot>>(worker).set(strand, value);
      } else {
        counter.template add<number<Slot>>(self, value);
      }
    }
  };

  template <std::size_t K, class Counter>
  EINLOOM_DEVICE auto machine_for(Counter& counter, int strand) {
    constexpr int count = step<K>::each == grain::strand ? 1 : N;
    return machine<typename step<K>::stage, Index, count, access_to<step<K>, Counter>>{
        given.template step<K>().stage, {}, {*this, counter, strand}};
  }

  template <std::size_t K>
  EINLOOM_DEVICE auto plain_machine() const {
    return machine<typename step<K>::stage, Index, N>{given.template step<K>().stage, {}, {}};
  }

  template <std::size_t K, class Machine>
  static EINLOOM_DEVICE void run(Machine& self) {
    registers<typename step<K>::code, lane_form<Machine::lane_count>> file;
    file.start(self);
    file.run(self);
  }

  template <std::size_t K, class Strand>
  EINLOOM_DEVICE void aim(const Index* framed, int count, Strand& to) const {
    const auto& own = given.template step<K>();
    to.gap = own.gap;
    to.axis = own.axis;
    to.count = count;
    find_point(framed, own.speeds, to.point, typename step<K>::axes{});
  }

  template <axis_set... Axes>
  static EINLOOM_DEVICE void find_point(const Index* framed, const Index* speeds, Index* to,
                                        std::integer_sequence<axis_set, Axes...>) {
    const axis_set all[] = {Axes...};
    EINLOOM_DEVICE_UNROLL
    for (std::size_t k = 0; k < sizeof...(Axes); ++k) {
      to[k] = 0;
      EINLOOM_DEVICE_UNROLL
      for (int f = 0; f < Chain::width; ++f) {
        if ((all[k] >> f & 1) != 0)
          to[k] = add_product<Index>(to[k], framed[f], all[k] >> f == 1 ? 1 : speeds[f]);
      }
    }
  }

  /// Otherwise the last batch's value would stay in a register, for the strands that have no lanes.
  template <class H, bool Chosen>
  EINLOOM_DEVICE void clear([[maybe_unused]] int strand) {
    if constexpr (Chosen && !H::reads) register_at<H::number>(*this).of(strand) = {};
  }

  template <class H>
  EINLOOM_DEVICE bool is_unused() const {
    using own = typename step<H::step>::stage;
    return own::accesses - own::reads > 1 && Chain::size == 1 &&
           given.template step<H::step>().stage.operands[H::slot].way == way::unused;
  }

  template <class H>
  EINLOOM_DEVICE auto place_of() const {
    auto self = plain_machine<H::step>();
    batch_place<typename H::type, Index, N, Strands> place;
    EINLOOM_DEVICE_UNROLL
    for (int v = 0; v < Strands; ++v) {
      aim_at_terms<H::step>(v, self.at);
      place.positions[v] = self.template position<H::slot>();
      place.counts[v] = is_unused<H>() ? 0 : self.at.count;
    }
    place.data = self.template data<H::slot>();
    place.step = self.template lane_step<H::slot>();
    return place;
  }

  template <class H>
  EINLOOM_DEVICE staging<Index> staging_of() const {
    const auto& work = given.work;
    if (Chain::rows == 0 || (work.staged >> H::number & 1) == 0) return {};
    const Index first =
        smaller((row >> work.rows.stripe_bits << work.rows.stripe_bits) * N, work.rows.length);
    const Index count = smaller<Index>(work.rows.length - first, N << work.rows.stripe_bits);
    return {shared_memory() + seat.thread() / warp_size * work.staging_bytes,
            given.template step<H::step>().stage.operands[H::slot].offset + first * work.terms.length,
            static_cast<int>(count * work.terms.length)};
  }

  template <class H, bool Chosen>
  EINLOOM_DEVICE void fetch() {
    if constexpr (Chosen && H::reads) {
      auto& held = register_at<H::number>(*this);
      auto self = plain_machine<H::step>();
      if constexpr (H::each == grain::row) {
        aim<H::step>(point, given.work.terms.total == 0 ? 0 : row_count * given.work.terms.lanes, self.at);
        held.set(0, self.template read_plain<H::slot, true>());
      } else {
        constexpr bool stepped = step<H::step>::stage::template access<H::slot>::stepped;
        const auto place = place_of<H>();
        if ((stepped || self.given.operands[H::slot].way == way::plain) && place.has_vectors()) {
          place.load_vectors(held.at);
        } else if constexpr (stepped) {
          place.load_elements(held.at, staging_of<H>());
        } else {
          EINLOOM_DEVICE_UNROLL
          for (int v = 0; v < Strands; ++v) {
            aim_at_terms<H::step>(v, self.at);
            held.of(v) = {};
            if (place.counts[v] != 0) held.set(v, self.template read_memory<H::slot>());
          }
        }
      }
    }
  }

  template <class H, bool Chosen>
  EINLOOM_DEVICE void deliver_one() {
    if constexpr (Chosen && H::each == grain::row) {
      auto self = plain_machine<H::step>();
      aim<H::step>(point, seat.member == 0 ? row_count : 0, self.at);
      self.template write_memory<H::slot>(register_at<H::number>(*this).template get<N>(0));
    } else if constexpr (Chosen) {
      const auto place = place_of<H>();
      if (place.has_vectors()) {
        place.store_vectors(register_at<H::number>(*this).at);
      } else {
        place.store_elements(register_at<H::number>(*this).at, staging_of<H>());
      }
    }
  }
};

}  // namespace einloom::detail::gpu

#endif
