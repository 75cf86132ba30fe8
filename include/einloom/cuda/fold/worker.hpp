// The values that one thread of a row kernel holds, and how it loads, computes and stores them.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/fold/cursor.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A step with another number of lanes than a value is one in which they are all equal.
template <class Holding, int N, int Strands>
struct held_values {
  using type = typename Holding::type;
  static constexpr int count = Holding::each == grain::line ? 1 : N;
  using packed = packed_lanes<type, count>;
  packed at[Holding::each == grain::term ? std::size_t{Strands} : 1];

  EINLOOM_DEVICE packed& of(int strand) { return at[Holding::each == grain::term ? strand : 0]; }

  template <int Lanes>
  EINLOOM_DEVICE lanes<type, Lanes> get(int strand) {
    return with_lanes<Lanes>(with_bytes_of<lanes<type, count>>(of(strand)));
  }
  template <int Lanes>
  EINLOOM_DEVICE void set(int strand, const lanes<type, Lanes>& value) {
    of(strand) = with_bytes_of<packed>(with_lanes<count>(value));
  }

 private:
  template <int To, int From>
  static EINLOOM_DEVICE lanes<type, To> with_lanes(const lanes<type, From>& value) {
    if constexpr (To == From) {
      return value;
    } else {
      return splat<To, type>(value.at[0]);
    }
  }
};

/// Drops the terms of a step that is only run for what it stores.
struct uncounted {
  template <std::size_t Number, class Machine, class Value>
  EINLOOM_DEVICE void add(const Machine&, const Value&) {}
};

template <class Chain, class Index, int N, int Strands, class Holdings = typename Chain::holdings>
struct row_worker;

template <class Chain, class Index, int N, int Strands, class... Holding>
struct row_worker<Chain, Index, N, Strands, flat_list<Holding...>>
    : row_cursor<Chain, Index, N, Strands>, cell<Holding::number, held_values<Holding, N, Strands>>... {
  template <std::size_t K>
  using step = typename Chain::template step<K>;

  EINLOOM_DEVICE row_worker(const chain_arguments<Chain, Index>& arguments, unsigned block)
      : row_cursor<Chain, Index, N, Strands>(arguments, block),
        cell<Holding::number, held_values<Holding, N, Strands>>{}... {}

  /// Loads what step `K` reads once for a row.
  template <std::size_t K>
  EINLOOM_DEVICE void fetch_for_row() {
    (fetch < Holding, Holding::step == K && Holding::each == grain::row > (false), ...);
  }

  /// Loads step `K`'s reads of terms.
  template <std::size_t K>
  EINLOOM_DEVICE void fetch_batch() {
    const bool inside = this->template is_inside<K>();
    (fetch < Holding, Holding::step == K && Holding::each == grain::term > (inside), ...);
  }

  /// Loads those that are `Among` the holdings again. A row of several batches is never staged.
  template <std::size_t K, std::uint64_t Among>
  EINLOOM_DEVICE void fetch_again() {
    const bool inside = this->template is_inside<K>();
    (fetch < Holding, Holding::step == K && (Among >> Holding::number & 1) != 0, false > (inside), ...);
  }

  /// Runs step `K` on each strand of the batch. `counter` is given the terms of its folds.
  template <std::size_t K, class Counter>
  EINLOOM_DEVICE void compute_batch(Counter& counter) {
    if constexpr (step<K>::each == grain::line) {
      run<K, 1>(0, this->present.has(0) ? 1 : 0, counter);
    } else {
      EINLOOM_DEVICE_UNROLL
      for (int v = 0; v < Strands; ++v) {
        if (step<K>::is_light || this->present.is_used(v)) {
          run<K, N>(v, this->present.count(v), counter);
        } else {
          (clear < Holding, Holding::step == K && Holding::each == grain::term > (v), ...);
        }
      }
    }
  }

  template <std::size_t K>
  EINLOOM_DEVICE void compute_row() {
    uncounted nothing;
    if (this->row_count == 0) return;
    if (N > 1 && this->given.work.across) return run<K, N>(0, this->row_count, nothing);
    run<K, 1>(0, 1, nothing);
  }

  /// Stores what step `K` has made for each row, or else for each term, and is to leave the registers.
  template <std::size_t K, bool Rows>
  EINLOOM_DEVICE void deliver() {
    (deliver_one < Holding,
     Holding::step == K && Holding::leaves && (Holding::each == grain::row) == Rows > (), ...);
  }

 private:
  /// The `Local` of a step's machine.
  template <std::size_t K, class Counter>
  struct access_to {
    row_worker& worker;
    Counter& counter;
    int strand;

    template <std::size_t Slot>
    static constexpr bool is_held = step<K>::template holding<Slot> != none;
    template <class Stage, std::size_t Slot, class Access = typename Stage::template access<Slot>>
    static constexpr bool holds = is_held<Slot> || (step<K>::each == grain::term && Access::stored &&
                                                    Access::stepped && Access::looked_up == 0);
    template <std::size_t Slot>
    static constexpr auto number = static_cast<std::size_t>(step<K>::template holding<Slot>);

    template <std::size_t Slot, class Machine>
    EINLOOM_DEVICE auto read(const Machine&) {
      if constexpr (is_held<Slot>) {
        return register_at<number<Slot>>(worker).template get<Machine::lane_count>(strand);
      } else {
        return worker.template place_of<K, Slot>().load_strand(strand);
      }
    }
    template <std::size_t Slot, class Machine, class Value>
    EINLOOM_DEVICE void write([[maybe_unused]] const Machine& self, const Value& value) {
      if constexpr (nth_type<int{number<Slot>}, Holding...>::type::how == reducer::nothing) {
        register_at<number<Slot>>(worker).set(strand, value);
      } else {
        counter.template add<number<Slot>>(self, value);
      }
    }
    EINLOOM_DEVICE bool has(int lane) const { return worker.present.has(strand, lane); }
  };

  template <std::size_t K, int Lanes, class Counter>
  EINLOOM_DEVICE void run(int strand, int count, Counter& counter) {
    auto self =
        this->template machine_at<K, Lanes>(strand, count, access_to<K, Counter>{*this, counter, strand});
    registers<typename step<K>::code, lane_form<Lanes>> file;
    file.start(self);
    file.run(self);
  }

  /// Otherwise what an unused strand held in the last batch would keep its registers.
  template <class H, bool Chosen>
  EINLOOM_DEVICE void clear([[maybe_unused]] int strand) {
    if constexpr (Chosen && !H::reads) register_at<H::number>(*this).of(strand) = {};
  }

  template <class H>
  EINLOOM_DEVICE const auto& operand_of() const {
    return this->given.template step<H::step>().stage.operands[H::slot];
  }

  /// `inside` says that the batch is in the step's interior.
  template <class H, bool Chosen, bool MayStage = true>
  EINLOOM_DEVICE void fetch([[maybe_unused]] bool inside) {
    if constexpr (Chosen && H::reads && H::each == grain::row) {
      const auto& terms = this->given.work.terms;
      const auto self =
          this->template machine_at<H::step>(0, terms.total == 0 ? 0 : this->row_count * terms.lanes);
      register_at<H::number>(*this).set(0, self.template read_plain<H::slot, true>());
    } else if constexpr (Chosen && H::reads) {
      constexpr bool stepped = step<H::step>::stage::template access<H::slot>::stepped;
      auto& held = register_at<H::number>(*this);
      const auto place = this->template place_of<H::step, H::slot>();
      const bool plain =
          stepped || operand_of<H>().way == way::plain || (inside && operand_of<H>().way == way::interior);
      if (plain && place.has_vectors()) {
        place.load_vectors(held.at);
      } else if (plain) {
        place.load_elements(held.at, MayStage && stepped ? this->staging_of(H::number, operand_of<H>().offset)
                                                         : staging<Index>{});
      } else if constexpr (!stepped) {
        EINLOOM_DEVICE_UNROLL
        for (int v = 0; v < Strands; ++v)
          held.set(
              v,
              this->template machine_at<H::step>(v, place.present.count(v)).template read_memory<H::slot>());
      }
    }
  }

  template <class H, bool Chosen>
  EINLOOM_DEVICE void deliver_one() {
    if constexpr (Chosen && H::each == grain::row) {
      this->template machine_at<H::step>(0, this->seat.member == 0 ? this->row_count : 0)
          .template write_memory<H::slot>(register_at<H::number>(*this).template get<N>(0));
    } else if constexpr (Chosen) {
      const auto place = this->template place_of<H::step, H::slot>();
      if (place.has_vectors()) {
        place.store_vectors(register_at<H::number>(*this).at);
      } else {
        place.store_elements(register_at<H::number>(*this).at,
                             this->staging_of(H::number, operand_of<H>().offset));
      }
    }
  }
};

}  // namespace einloom::detail::gpu

#endif
