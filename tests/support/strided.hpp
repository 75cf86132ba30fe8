// Operands of products in random extents and layouts, and a product that has several axes in each group.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "support/arrays.hpp"
#include "support/random.hpp"

namespace support {

using einloom::detail::testing::for_each_seed;
using einloom::detail::testing::random_source;

/// Elements in a random layout. They end where their memory does, which lets a sanitizer see any overrun.
template <class T, std::size_t Rank>
struct strided {
  std::array<index_t, Rank> shape, strides{};
  std::vector<T> memory;
  index_t origin = 0;

  strided(random_source& random, const std::array<index_t, Rank>& extents, bool may_repeat = true)
      : shape(extents) {
    const bool plain = random.one_in(3), dense = !random.one_in(4);
    const auto order = random.permutation(int{Rank});
    index_t size = 1;
    for (std::size_t k = Rank; k-- != 0;) {
      const auto axis = plain ? k : static_cast<std::size_t>(order[static_cast<int>(k)]);
      if (!dense && may_repeat && random.one_in(8)) continue;
      const index_t step = size + (dense ? 0 : random.pick<index_t>({0, 0, 1, 3}));
      const index_t reach = step * std::max<index_t>(shape[axis] - 1, 0);
      strides[axis] = !dense && random.one_in(5) ? -step : step;
      origin += strides[axis] < 0 ? reach : 0;
      size += reach;
    }
    memory.resize(static_cast<std::size_t>(size));
    for (T& x : memory) {
      x = static_cast<T>(static_cast<float>(random.between(std::is_unsigned_v<T> ? 0 : -3, 3)));
      if constexpr (requires { x.imag(); }) x.imag(static_cast<float>(random.between(-3, 3)));
    }
  }

  el::span<T, Rank> span() { return el::borrow(memory.data() + origin, shape, strides); }

  template <class... Index>
  T& operator()(Index... index) {
    index_t offset = origin;
    std::size_t axis = 0;
    ((offset += index * strides[axis++]), ...);
    return memory[static_cast<std::size_t>(offset)];
  }
};

/// Extents near the edges of vectors, tiles and blocks, with a product of at most `most`.
template <std::size_t Count>
std::array<index_t, Count> random_extents(random_source& random, index_t most) {
  std::array<index_t, Count> extents{};
  const auto order = random.permutation(int{Count});
  for (int k = 0; k < int{Count}; ++k) {
    const index_t near = random.pick<index_t>({1, 1, 1, 1, 3, 3, 8, 8, 16, 32, 64, 256, 512, 1536, 4096});
    const index_t extent =
        near == 1 ? 1 : std::clamp(near + random.between<index_t>(-2, 5), index_t{1}, most);
    extents[static_cast<std::size_t>(order[k])] = extent;
    most /= extent;
  }
  return extents;
}

/// Two axes in each of rows, columns and terms, and one of items.
inline constexpr auto general = el::fuse([](auto a, auto b) {
  return el::compute({a.extent(0), a.extent(1), a.extent(2), b.extent(3), b.extent(4)},
                     [&](auto g, auto h, auto i, auto j, auto n) {
                       return el::sum_over(a.extent(3), [&](auto k) {
                         return el::sum_over(a.extent(4),
                                             [&](auto l) { return a(g, h, i, k, l) * b(g, k, l, j, n); });
                       });
                     });
});

}  // namespace support
