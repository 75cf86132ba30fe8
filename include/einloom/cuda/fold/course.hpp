// Numbers the strands of a frame's rows, or of its terms. Lanes lie along the innermost axis, where a
// *stripe* of neighbouring strands interleaves its lanes. A stripe of 1 makes them adjacent.
#pragma once

#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu {

struct course_shape {
  arrangement axes;
  int lanes = 1, stripe = 1;

  index_t length() const { return axes.count == 0 ? 1 : axes.extents[0]; }
  index_t strands_per_line() const {
    const index_t unit = index_t{lanes} * stripe;
    return length() / unit * stripe + smaller<index_t>(length() % unit, stripe);
  }
  index_t strands() const { return length() == 0 ? 0 : axes.points() / length() * strands_per_line(); }
};

template <class Index, int Width>
struct course {
  walk<Index, Width> lines;
  divisor<Index> per_line;
  Index length = 0, total = 0;
  int lanes = 1, stripe_bits = 0, axis = 0;

  course() = default;
  explicit course(const course_shape& shape)
      : per_line(shape.strands_per_line()),
        total(static_cast<Index>(shape.strands())),
        lanes(shape.lanes),
        stripe_bits(__builtin_ctz(static_cast<unsigned>(shape.stripe))),
        axis(shape.axes.axes[0]) {
    if (total == 0) return;
    length = static_cast<Index>(shape.length());
    arrangement outer = shape.axes;
    outer.extents[0] = 1;
    lines = {outer, {}};
  }

#ifdef EINLOOM_KERNELS
  /// Sets the coordinates along `Axes` to those of strand `number`, and returns how many lanes that has. It
  /// has none past the end.
  template <axis_set Axes>
  EINLOOM_DEVICE int place(Index number, Index* point) const {
    constexpr bool several = (Axes & (Axes - 1)) != 0;
    Index outer[std::size_t{Width}]{};
    if (several && number < total && per_line.value != total) {
      const Index line = per_line.quotient(number);
      number -= line * per_line.value;
      lines.template place<Axes>(line, outer);
    }
    number = several ? smaller(number, per_line.value) : number;
    const Index spare = (Index{1} << stripe_bits) - 1;
    const Index along = (number & ~spare) * lanes + (number & spare);
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Width; ++k) {
      if ((Axes >> k & 1) != 0) point[k] = several ? outer[k] + ((1 << axis) >> k & 1) * along : along;
    }
    return static_cast<int>(larger<Index>(smaller<Index>((length - along + spare) >> stripe_bits, lanes), 0));
  }
#endif
};

}  // namespace einloom::detail::gpu
