// Numbers the *shares* of a frame's rows, or of its terms: what one thread takes at once. A share is a few
// strands on one *line*, which runs along the innermost axis.
#pragma once

#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu {

/// Neighbouring shares interleave their lanes in a `stripe`, and their strands in a `band`, which is at least
/// as wide. A stripe of 1 makes lanes adjacent. All four numbers are powers of two.
struct course_shape {
  arrangement axes;
  int lanes = 1, stripe = 1;
  int strands = 1, band = warp_size;

  index_t length() const { return axes.count == 0 ? 1 : axes.extents[0]; }
  index_t lines() const { return length() == 0 ? 0 : axes.points() / length(); }
  /// From one strand of a share to the next.
  index_t advance() const { return index_t{band} * lanes; }
  /// The most that a share has.
  int strands_used() const {
    return static_cast<int>(smaller<index_t>(divide_up(length(), advance()), strands));
  }

  index_t shares_per_line() const {
    const index_t whole = advance() * strands, rest = length() % whole, unit = index_t{lanes} * stripe;
    return length() / whole * band +
           smaller<index_t>(rest / unit * stripe + smaller<index_t>(rest % unit, stripe), band);
  }
  index_t shares() const { return lines() * shares_per_line(); }
};

template <class Index, int Width>
struct course {
  walk<Index, Width> lines;
  divisor<Index> per_line;
  Index length = 0, total = 0;
  Index in_stripe = 0, in_band = 0;  ///< masks of a share's number
  int lanes = 1, stripe_bits = 0, advance_bits = 0, strands_used = 0, axis = 0;

  course() = default;
  explicit course(const course_shape& shape)
      : per_line(shape.shares_per_line()),
        total(static_cast<Index>(shape.shares())),
        in_stripe(shape.stripe - 1),
        in_band(shape.band - 1),
        lanes(shape.lanes),
        stripe_bits(__builtin_ctz(static_cast<unsigned>(shape.stripe))),
        advance_bits(__builtin_ctz(static_cast<unsigned>(shape.advance()))),
        strands_used(shape.strands_used()),
        axis(shape.axes.axes[0]) {
    if (total == 0) return;
    length = static_cast<Index>(shape.length());
    arrangement outer = shape.axes;
    outer.extents[0] = 1;
    lines = {outer, {}};
  }

#ifdef EINLOOM_KERNELS
  /// Sets the coordinates along `Axes` to where share `number` starts, and returns how many points of its
  /// line are left there. Past the last share that is not positive.
  template <axis_set Axes, int Strands = 1>
  EINLOOM_DEVICE Index start(Index number, Index* point) const {
    constexpr bool several = (Axes & (Axes - 1)) != 0;
    Index outer[std::size_t{Width}]{};
    if (several && number < total && per_line.value != total) {
      const Index line = per_line.quotient(number);
      number -= line * per_line.value;
      lines.template place<Axes>(line, outer);
    }
    number = several ? smaller(number, per_line.value) : number;
    const Index along =
        ((number & ~in_band) * (Strands - 1) + (number & ~in_stripe)) * lanes + (number & in_stripe);
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Width; ++k) {
      if ((Axes >> k & 1) != 0) point[k] = several ? outer[k] + ((1 << axis) >> k & 1) * along : along;
    }
    return length - along;
  }

  /// Of a strand that starts with so many points `left`.
  EINLOOM_DEVICE int lanes_within(Index left) const {
    return lanes_left<Index>((left + in_stripe) >> stripe_bits, lanes);
  }

  /// For shares of one strand: the same as `start`, but it returns the lanes.
  template <axis_set Axes>
  EINLOOM_DEVICE int place(Index number, Index* point) const {
    return lanes_within(start<Axes>(number, point));
  }
#endif
};

}  // namespace einloom::detail::gpu
