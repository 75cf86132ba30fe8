// The kernels that can be part of a subprogram. A body has its `arguments`, and runs one virtual block.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cuda/attention/kernel.hpp>
#include <einloom/cuda/contract/direct.hpp>
#include <einloom/cuda/contract/thin.hpp>
#include <einloom/cuda/fold/kernel.hpp>
#include <einloom/cuda/strands.hpp>
#include <einloom/cuda/subprogram/itinerary.hpp>
#include <einloom/cuda/tile/kernel.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

static_assert(parts_threads == subprogram_threads && direct_threads == subprogram_threads &&
              thin_layout::threads == subprogram_threads);

template <class Stage>
struct map_body {
  using arguments = map_arguments<Stage, narrow>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    const unsigned first = own.index * subprogram_threads;
    run_strands<Stage::lanes, subprogram_threads>(
        given, first, smaller(first + subprogram_threads, static_cast<unsigned>(given.strands.total)));
  }
};

template <class Chain, int N, int Strands>
struct row_body {
  using arguments = chain_arguments<Chain, narrow>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    row_runner<Chain, narrow, N, Strands>(given, own.index)
        .run_steps(std::make_index_sequence<Chain::size>{});
  }
};

template <class Nest, class Layout>
struct attention_body {
  using arguments = attention::nest_arguments<Nest>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    attention::attend<Nest, Layout>(given, own.index);
  }
};

template <class Nest>
struct pipeline_body {
  using arguments = tiled::tile_arguments<Nest>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) { given.run(own.index); }
};

template <class Product, class Layout>
struct tiles_body {
  static_assert(Layout::threads == subprogram_threads);
  using arguments = product_arguments<Product>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    Layout::multiply(given, own.index);
  }
};

template <class Product>
struct parts_body {
  using arguments = parts_arguments<Product>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    add_parts(given, own.index);
  }
};

template <class Product>
struct states_body {
  using arguments = states_arguments<Product>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    combine_states(given, own.index);
  }
};

template <class Product, int Axis>
struct direct_body {
  using arguments = direct_arguments<Product>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    multiply_directly<Axis>(given, own.index);
  }
};

template <class Product, bool MayKeep>
struct thin_body {
  using arguments = thin_arguments<Product>;
  static EINLOOM_DEVICE void run(const arguments& given, const virtual_block& own) {
    thin_product<Product>(given, own).template run<MayKeep>(own);
  }
};

template <std::size_t K, class Item>
const Item& item_of(const cell<K, Item>& own) {
  return own.item;
}

// `visit` is given the place of every address in a body's arguments that a scan may move.

template <class Stage, class Visit>
void for_each_address(const stage_arguments<Stage, narrow>& given, Visit visit) {
  for (const auto& each : given.operands) visit(&each.data);
}
template <class Stage, class Visit>
void for_each_address(const map_arguments<Stage, narrow>& given, Visit visit) {
  for_each_address(given.stage, visit);
}
template <class Chain, std::size_t... K, class Visit>
void for_each_address(const chain_arguments<Chain, narrow, std::index_sequence<K...>>& given, Visit visit) {
  (for_each_address(item_of<K>(given).stage, visit), ...);
}
template <class Nest, std::size_t... K, class Visit>
void for_each_address(const attention::nest_arguments<Nest, std::index_sequence<K...>>& given, Visit visit) {
  (for_each_address(item_of<K>(given).operands, visit), ...);
}
template <class Nest, std::size_t... K, class Areas, class Visit>
void for_each_address(const tiled::tile_arguments<Nest, std::index_sequence<K...>, Areas>& given,
                      Visit visit) {
  (for_each_address(item_of<K>(given).operands, visit), ...);
  for (const auto& each : given.areas) visit(&each.data);
}
template <class Product, class Visit>
void for_each_address(const ending_arguments<Product>& given, Visit visit) {
  if constexpr (!std::is_void_v<typename Product::ending>) for_each_address(given.stage, visit);
  visit(&given.data);
}
template <class Product, class Visit>
void for_each_address(const product_arguments<Product>& given, Visit visit) {
  for_each_address(given.factors.stage, visit);
  for_each_address(given.ending, visit);
}
template <class Product, class Visit>
void for_each_address(const direct_arguments<Product>& given, Visit visit) {
  for_each_address(given.stage, visit);
  for_each_address(given.ending, visit);
}
template <class Product, class Visit>
void for_each_address(const parts_arguments<Product>& given, Visit visit) {
  for_each_address(given.ending, visit);
}
template <class Product, class Visit>
void for_each_address(const states_arguments<Product>& given, Visit visit) {
  for_each_address(given.ending, visit);
}

}  // namespace einloom::detail::gpu

#endif
