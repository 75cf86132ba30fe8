// Areas in a kernel: where a block has them, and how its threads copy them from and to global memory.
#pragma once

#include <einloom/cuda/tile/geometry.hpp>

namespace einloom::detail::gpu::tiled {

/// A number that moves in even steps from tile to tile.
template <int Loops>
struct tile_form {
  narrow steps[std::size_t{Loops}]{};

  void add(const track& along, index_t weight) {
    steps[along.loop] = static_cast<narrow>(steps[along.loop] + along.step * weight);
  }
#ifdef EINLOOM_KERNELS
  EINLOOM_DEVICE narrow at(const narrow* tile, narrow total = 0) const {
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Loops; ++k) total = add_product(total, steps[k], tile[k]);
    return total;
  }
#endif
};

template <int Loops>
struct area_axis {
  tile_form<Loops> stored_shift, needed_shift;
  narrow first, low, high;  ///< of what is stored, and of what is needed
  narrow last, stride;      ///< of the buffer
  narrow pitch;
  divisor<narrow> count;  ///< of elements, or along the inner axis of vectors
};

template <int Loops, int Width>
struct area_arguments {
  tile_form<Loops> shift;
  narrow offset;       ///< with `shift`, the element of shared memory at which the buffer would start
  narrow start, rows;  ///< it has no rows unless it is copied
  std::byte* data;
  bool aligned;
  area_axis<Loops> axes[std::size_t{Width}];

  EINLOOM_NOINLINE void describe(const tile_geometry& shape, id a) {
    const area& own = shape.outline.areas[a];
    const area_geometry& placed = shape.areas[a];
    const tensor_data& place = shape.run.bound.buffers[own.buffer].place;
    const index_t size = shape.element_bytes(own), unit = 16 / size;
    const int inner = inner_axis_of(shape.p, own.buffer);
    if (placed.bytes == 0) return;
    index_t pitch = 1, origin = placed.start / size;
    for (int d = shape.rank_of(own); d-- > 0;) {
      const track &stored = placed.stored[d], &needed = placed.needed[d];
      area_axis<Loops>& to = axes[d];
      to = {{},
            {},
            static_cast<narrow>(stored.low),
            static_cast<narrow>(needed.low),
            static_cast<narrow>(needed.high),
            static_cast<narrow>(place.shape[d] - 1),
            static_cast<narrow>(place.strides[d]),
            static_cast<narrow>(pitch),
            stored.size() / (d == inner ? unit : 1)};
      to.stored_shift.add(stored, 1);
      to.needed_shift.add(needed, 1);
      shift.add(stored, -pitch);
      origin -= stored.low * pitch;
      pitch *= stored.size();
    }
    offset = static_cast<narrow>(origin);
    start = static_cast<narrow>(placed.start);
    if (own.kind == area_kind::scratch) return;
    rows = static_cast<narrow>(pitch / placed.stored[inner].size());
    data = shape.run.address_of(own.buffer);
    aligned = has_aligned_rows(shape.run, own.buffer, 16) && placed.stored[inner].step % unit == 0;
  }
};

#ifdef EINLOOM_KERNELS

/// `Stage` is the one that writes it.
template <area_kind Kind, dtype Type, int Rank, int Inner, id Stage>
struct flat_area {
  using type = type_of<Type>;
  using element = register_type<type>;
  static constexpr area_kind kind = Kind;
  static constexpr id stage = Stage;
  static constexpr int unit = 16 / int{sizeof(element)};

  template <int Loops, int Width>
  static EINLOOM_DEVICE element* at(const area_arguments<Loops, Width>& given, const narrow* tile,
                                    [[maybe_unused]] const narrow* coordinates) {
    narrow position = given.shift.at(tile, given.offset);
    EINLOOM_DEVICE_UNROLL
    for (int d = 0; d < Rank; ++d) position = add_product(position, coordinates[d], pitch(given, d));
    return reinterpret_cast<element*>(shared_memory()) + position;
  }

  template <int Loops, int Width>
  static EINLOOM_DEVICE narrow pitch(const area_arguments<Loops, Width>& given, int axis) {
    return axis >= Inner ? 1 : given.axes[axis].pitch;
  }

  /// Copies what the tile needs: in, if it is fetched, or else out. A thread keeps to its columns, so that it
  /// has little to work out for each row.
  template <int Loops, int Width>
  static EINLOOM_DEVICE void copy(const area_arguments<Loops, Width>& given, const narrow* tile) {
    const copier<Loops, Width> own(given, tile);
    const divisor<narrow>& columns = given.axes[Inner].count;
    const auto thread = static_cast<narrow>(threadIdx.x), threads = static_cast<narrow>(blockDim.x);
    const narrow first_row = columns.quotient(thread), apart = larger(columns.quotient(threads), 1);
    if (given.rows == 0 || first_row >= apart) return;
    EINLOOM_DEVICE_LOOP
    for (narrow column = thread - first_row * columns.value; column < columns.value; column += threads) {
      if (Kind == area_kind::fetched && given.aligned) {
        own.fetch_vectors(column, first_row, apart);
      } else {
        own.move_elements(column, first_row, apart);
      }
    }
  }

 private:
  /// It takes the rows that are `apart`, from `first_row` on, at one column of vectors.
  template <int Loops, int Width>
  struct copier {
    const area_arguments<Loops, Width>& given;
    narrow firsts[std::size_t{Rank}], lows[std::size_t{Rank}], highs[std::size_t{Rank}];

    EINLOOM_DEVICE copier(const area_arguments<Loops, Width>& area, const narrow* tile) : given(area) {
      EINLOOM_DEVICE_UNROLL
      for (int d = 0; d < Rank; ++d) {
        const area_axis<Loops>& along = given.axes[d];
        firsts[d] = along.stored_shift.at(tile, along.first);
        lows[d] = larger(along.needed_shift.at(tile, along.low), 0);
        highs[d] = smaller(along.needed_shift.at(tile, along.high), along.last);
      }
    }

    EINLOOM_DEVICE void fetch_vectors(narrow column, narrow first_row, narrow apart) const {
      const narrow along = firsts[Inner] + column * unit, left = given.axes[Inner].last - along + 1;
      if (along + unit <= lows[Inner] || along > highs[Inner]) return;
      const int bytes = smaller(left, int{unit}) * int{sizeof(element)};
      each_row(first_row, apart, column * unit, along,
               [&](element* near, narrow far) { copy_part(near, global() + far, bytes); });
    }

    /// A thread's elements are far apart, so that neighbouring threads take neighbouring ones.
    EINLOOM_DEVICE void move_elements(narrow column, narrow first_row, narrow apart) const {
      constexpr int batch = unit < 4 ? unit : 4;
      const narrow gap = given.axes[Inner].count.value, stride = given.axes[Inner].stride;
      EINLOOM_DEVICE_LOOP
      for (narrow place = column; place < unit * gap; place += batch * gap) {
        const narrow along = firsts[Inner] + place;
        bool needed[std::size_t{batch}];
        EINLOOM_DEVICE_UNROLL
        for (int k = 0; k < batch; ++k)
          needed[k] = along + k * gap >= lows[Inner] && along + k * gap <= highs[Inner];
        each_row(first_row, apart, place, add_product(0, along, stride), [&](element* near, narrow far) {
          element held[std::size_t{batch}]{};
          EINLOOM_DEVICE_UNROLL
          for (int at = 0; at < 2 * batch; ++at) {
            const int k = at % batch;
            if (!needed[k]) continue;
            element *const in_area = near + k * gap, *const in_buffer =
                                                         global() + add_product(far, k * gap, stride);
            if (at < batch) held[k] = load(Kind == area_kind::fetched ? in_buffer : in_area);
            if (at >= batch) store(Kind == area_kind::fetched ? in_area : in_buffer, held[k]);
          }
        });
      }
    }

    EINLOOM_DEVICE element* global() const { return reinterpret_cast<element*>(in_global(given.data)); }

    /// Calls `visit(shared, position)` for each row that is needed, so far into it in each memory.
    template <class Visit>
    EINLOOM_DEVICE void each_row(narrow first_row, narrow apart, narrow near, narrow far, Visit visit) const {
      auto* const shared = reinterpret_cast<element*>(shared_memory() + given.start) + near;
      const narrow pitch = given.axes[Inner].count.value * unit;
      EINLOOM_DEVICE_LOOP
      for (narrow row = first_row; row < given.rows; row += apart) {
        narrow rest = row, position = far;
        bool needed = true;
        EINLOOM_DEVICE_UNROLL
        for (int d = Inner - 1; d >= 0; --d) {
          const narrow next = d == 0 ? 0 : given.axes[d].count.quotient(rest);
          const narrow along = firsts[d] + rest - next * given.axes[d].count.value;
          needed = needed && along >= lows[d] && along <= highs[d];
          position = add_product(position, along, given.axes[d].stride);
          rest = next;
        }
        if (needed) visit(shared + row * pitch, position);
      }
    }
  };
};

#endif

}  // namespace einloom::detail::gpu::tiled
