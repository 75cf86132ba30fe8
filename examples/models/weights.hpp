// Reads a model's weights by name, from any source and into any memory space.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <einloom/nn.hpp>

namespace models {

namespace el = einloom;
using el::index_t;

/// A source of weights that depend only on their names and shapes. Values keep their size through a layer.
struct made_up {
  template <std::size_t Rank>
  el::tensor<float, Rank> operator()(const std::string& name, const std::array<index_t, Rank>& shape) const {
    auto values = el::empty<float>(shape);
    const bool scale = name.ends_with("running_var") || (Rank == 1 && name.ends_with("weight"));
    const index_t inputs = values.size() / std::max<index_t>(shape[0], 1);
    const float spread = Rank == 1 ? 0.25F : std::sqrt(3 / static_cast<float>(inputs));
    std::uint64_t state = 0;
    for (const char letter : name) state = state * 131 + static_cast<unsigned char>(letter);
    std::generate_n(values.data(), values.size(), [&] {
      state = state * 6364136223846793005U + 1442695040888963407U;
      return (scale ? 1.0F : 0.0F) + spread * (static_cast<float>(state >> 40) / 0x1p23F - 1);
    });
    return values;
  }
};

template <class Space, std::size_t Rank>
el::tensor<float, Rank, Space> placed(el::tensor<float, Rank> values) {
  if constexpr (std::is_same_v<Space, el::host>) {
    return values;
  } else {
    return el::to<Space>(values);
  }
}

/// Reads `name` as the stack of `prefix`0.`name`, `prefix`1.`name` and so on.
template <class Source, class Space>
struct stack_reader {
  const Source& source;
  std::string prefix;
  index_t count;

  template <class... Extents>
  auto operator()(const std::string& name, Extents... extents) const {
    // All are found before there is room made for them, as `count` may come from a file.
    std::vector<el::tensor<float, sizeof...(Extents)>> parts;
    for (index_t k = 0; k < count; ++k)
      parts.push_back(source(prefix + std::to_string(k) + "." + name, std::array{index_t{extents}...}));
    auto all = el::empty<float>(count, extents...);
    float* next = all.data();
    for (const auto& part : parts) next = std::copy_n(part.data(), part.size(), next);
    return placed<Space>(std::move(all));
  }
};

/// `read(name, extents...)` is a tensor in `Space`. `source(name, shape)` gives one on the host, or throws.
template <class Source, class Space = el::host>
struct reader {
  Source source;

  template <class... Extents>
  auto operator()(const std::string& name, Extents... extents) const {
    return placed<Space>(source(name, std::array{index_t{extents}...}));
  }
  stack_reader<Source, Space> stacked(const std::string& prefix, index_t count) const {
    return {source, prefix, count};
  }
};

}  // namespace models
