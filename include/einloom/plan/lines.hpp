// What a back end supplies for the operations that sort. They see a tensor as *lines* along one axis.
#pragma once

#include <cstddef>

#include <einloom/core/order.hpp>
#include <einloom/core/span.hpp>

namespace einloom::detail {

/// The lines are numbered in the row-major order of the other axes.
template <class T>
struct lines {
  T* data = nullptr;
  index_t count = 1, length = 0, step = 1;
  int rank = 0;  ///< the other axes, less those of extent 1
  index_t extents[max_rank]{}, strides[max_rank]{};

  template <std::size_t Rank, class Space>
  lines(const span<T, Rank, Space>& x, int along) : data(x.data()) {
    const layout<Rank> places = internals::layout_of(x);
    for (int k = 0; k < int{Rank}; ++k) {
      const index_t extent = places.extents.values[k], stride = places.strides.values[k];
      if (k == along) {
        length = extent;
        step = extent > 1 ? stride : 1;
      } else if (extent != 1) {
        count *= extent;
        extents[rank] = extent;
        strides[rank++] = x.size() == 0 ? 0 : stride;  // an empty tensor may have no address
      }
    }
  }

  EINLOOM_HD EINLOOM_INLINE T* operator[](index_t line) const {
    index_t offset = 0;
    for (int k = rank - 1; k > 0; line /= extents[k--]) offset += line % extents[k] * strides[k];
    return data + offset + line * strides[0];
  }
};

/// The first place where a value could go, the last, or whether it is there.
enum class sought { left, right, member };

/// A rank that `select` refuses. It stands for a quantile that is not from 0 to 1.
inline constexpr index_t no_rank = -(index_t{1} << 62);
inline constexpr char bad_quantile[] = "quantile: q must be from 0 to 1, or for a percentile to 100";

/// Each back end specialises this for what it offers an opaque function, which every member takes first.
/// Results are row-major. Where `pivot` is not negative, it is enough that the element at that place is
/// right, with none greater before it and none less behind it.
///
///   sort(out, in, descending, pivot)      `in` is not complex
///   order(out, in, descending, pivot)     the first `out.length` indices of a stable sort
///   select(at, after, in, ranks)          what a sort would put at each rank, and at any next one
///   search<As, Sought>(out, sorted, values, count)    compares in the type `As`
template <class Offer>
struct line_kernels;

}  // namespace einloom::detail
