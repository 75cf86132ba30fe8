// Moves an array's elements between memory and a byte stream, with scratch memory of a bounded size.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include <einloom/core/config.hpp>
#include <einloom/core/create.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/graph/scalar_convert.hpp>
#include <einloom/io/bytes.hpp>
#include <einloom/io/encoding.hpp>

namespace einloom::detail {

/// Small enough to stay in cache between reading and converting.
inline constexpr index_t transfer_bytes = index_t{1} << 18;
/// Large enough to hold several long columns, so that transposing them writes whole cache lines.
inline constexpr index_t transpose_bytes = index_t{1} << 22;

constexpr index_t at_most(index_t limit, index_t value) { return value < limit ? value : limit; }

/// Visits the offsets of a layout's elements, with the first axis that was added changing fastest.
class odometer {
 public:
  void add_axis(index_t extent, index_t stride) { wheels_[count_++] = {extent, stride, 0}; }
  index_t offset() const { return offset_; }

  /// After the last element it returns to the first.
  void advance() {
    for (wheel* axis = wheels_; axis != wheels_ + count_; ++axis) {
      if (++axis->position < axis->extent) {
        offset_ += axis->stride;
        return;
      }
      offset_ -= (axis->extent - 1) * axis->stride;
      axis->position = 0;
    }
  }

 private:
  struct wheel {
    index_t extent, stride, position;
  };
  wheel wheels_[max_rank]{};
  int count_ = 0;
  index_t offset_ = 0;
};

/// The rule of every format for what may be loaded as `type` and `rank`. `subject` says what the file holds.
inline void check_loadable(const byte_source& source, const std::string& subject, dtype held,
                           shape_of_rank shape, dtype type, int rank) {
  if (shape.rank != rank) {
    source.fail(subject + ", of rank " + std::to_string(shape.rank) + ", but rank " + std::to_string(rank) +
                " was asked for");
  }
  if (kind_of(held) > kind_of(type)) {
    source.fail(subject + ", which " + name_of(type) +
                " cannot store; load it as its own type, then use el::cast");
  }
  if (size_if_valid(shape.extents, rank, static_cast<std::size_t>(size_of(type))) < 0) {
    source.fail(subject + ", which is too large to load as " + name_of(type));
  }
}

/// Reads `count` elements in the stream's order. If they need no conversion they go straight to `to`.
template <class T>
void read_elements(byte_source& source, const encoding& code, T* to, index_t count) {
  const auto width = static_cast<index_t>(code.bytes());
  const bool direct = code.type == dtype_of<T> && !code.extended;
  const bool untouched = direct && !code.swapped && code.type != dtype::boolean;
  const index_t piece = untouched ? count : at_most(transfer_bytes / width, count);
  auto scratch = empty<unsigned char>(direct ? 0 : piece * width);
  for (index_t done = 0; done < count; done += piece) {
    const auto length = static_cast<std::size_t>(at_most(piece, count - done));
    auto* raw =
        direct ? reinterpret_cast<std::byte*>(to + done) : reinterpret_cast<std::byte*>(scratch.data());
    source.read(raw, length * code.bytes(), "the data");
    make_native(code, raw, length);
    if (!direct) decode(code, raw, to + done, length);
  }
}

/// Turns `width` columns of `length` elements into the rows that `place` visits. They pass through a small
/// tile, as long columns and long rows both tend to fall into the same few sets of the cache.
template <class T>
void scatter_columns(const T* columns, index_t width, index_t length, T* to, odometer& place) {
  constexpr index_t side = 32;
  T tile[side][side];
  T* rows[side];
  for (index_t top = 0; top < length; top += side) {
    const index_t height = at_most(side, length - top);
    for (index_t i = 0; i < height; ++i, place.advance()) rows[i] = to + place.offset();
    for (index_t left = 0; left < width; left += side) {
      const index_t count = at_most(side, width - left);
      for (index_t j = 0; j < count; ++j) {
        for (index_t i = 0; i < height; ++i) tile[j][i] = columns[(left + j) * length + top + i];
      }
      for (index_t i = 0; i < height; ++i) {
        for (index_t j = 0; j < count; ++j) rows[i][left + j] = tile[j][i];
      }
    }
  }
}

/// Reads elements stored with the first axis changing fastest, into a layout that has some and whose last
/// stride is 1. A slab is all the elements with one last index. Several are read at once if they fit, else
/// part of one.
template <class T>
void read_column_major(byte_source& source, const encoding& code, T* to, const index_t* extents,
                       const index_t* strides, int rank) {
  odometer place;
  index_t slab = 1;
  for (int axis = 0; axis + 1 < rank; ++axis) {
    place.add_axis(extents[axis], strides[axis]);
    slab *= extents[axis];
  }
  const index_t slabs = extents[rank - 1], room = transpose_bytes / index_t{sizeof(T)};
  const index_t piece = at_most(room, slab), group = at_most(room / piece, slabs);
  auto scratch = empty<T>(group * piece);
  T* const staged = scratch.data();
  for (index_t first = 0; first < slabs; first += group) {
    const index_t width = at_most(group, slabs - first);
    for (index_t done = 0; done < slab; done += piece) {
      const index_t length = at_most(piece, slab - done);
      read_elements(source, code, staged, width * length);
      scatter_columns(staged, width, length, to + first, place);
    }
  }
}

/// Writes the elements of any layout as `Stored`, in row-major order.
template <class Stored, class T>
void write_elements(byte_sink& sink, const T* from, const index_t* extents, const index_t* strides,
                    int rank) {
  const index_t size = size_if_valid(extents, rank, 1);
  if (size == 0) return;
  sink.reserve(static_cast<std::size_t>(size) * sizeof(Stored));
  // A run is as many trailing axes as one stride walks through.
  index_t run = 1, step = 1;
  int outer = rank;
  for (; outer > 0; --outer) {
    if (extents[outer - 1] == 1) continue;
    if (run == 1) step = strides[outer - 1];
    if (strides[outer - 1] - step != step * (run - 1)) break;
    run *= extents[outer - 1];
  }
  if (std::is_same_v<Stored, T> && outer == 0 && step == 1) {
    return sink.write(from, static_cast<std::size_t>(size) * sizeof(T));
  }

  odometer place;
  for (int axis = outer - 1; axis >= 0; --axis) place.add_axis(extents[axis], strides[axis]);
  auto scratch = empty<Stored>(at_most(transfer_bytes / index_t{sizeof(Stored)}, size));
  Stored* const staged = scratch.data();
  index_t within_run = 0;
  for (index_t done = 0; done < size;) {
    const index_t count = at_most(scratch.size(), size - done);
    for (index_t filled = 0; filled < count;) {
      const index_t length = at_most(count - filled, run - within_run);
      const T* const first = from + place.offset() + within_run * step;
      for (index_t i = 0; i < length; ++i) staged[filled + i] = convert<Stored>(first[i * step]);
      filled += length;
      within_run = (within_run + length) % run;
      if (within_run == 0) place.advance();
    }
    sink.write(staged, static_cast<std::size_t>(count) * sizeof(Stored));
    done += count;
  }
}

}  // namespace einloom::detail
