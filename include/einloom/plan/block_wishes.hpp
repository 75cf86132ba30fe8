// What one value's directives come to on a GPU: a block for each tile, and the threads that share it.
#pragma once

#include <cstdint>

#include <einloom/plan/wishes.hpp>

namespace einloom::detail {

/// It holds for every CUDA device.
inline constexpr index_t most_block_threads = 1024;

constexpr bool suits(directive_kind kind, bool on_gpu) {
  switch (kind) {
    case directive_kind::reorder:
    case directive_kind::fuse:
    case directive_kind::vectorize:
    case directive_kind::serial:
    case directive_kind::store_at:
    case directive_kind::store_root: return !on_gpu;
    case directive_kind::threads:
    case directive_kind::virtual_threads:
    case directive_kind::cache_factors: return on_gpu;
    default: return true;
  }
}

/// One side of a product's tile. With no threads given it has as many as divide it, up to 16.
struct product_side {
  index_t size, threads, groups;

  constexpr product_side(const wish& wanted, const request& own, int axis, int other)
      : size(own.loops.steps[axis]),
        threads(wanted.threads[axis]),
        groups(larger<index_t>(wanted.virtual_threads[axis], 1)) {
    const index_t room = most_block_threads / larger<index_t>(wanted.threads[other], 1);
    for (index_t count = smaller<index_t>(room, 16); threads == 0; --count)
      threads = count == 1 || size % (count * groups) == 0 ? count : 0;
  }
};

/// A sum that is tiled along just two axes may be a product, which the scheduler will know.
constexpr void settle_product(const named_value& value, const wish& wanted, request& own,
                              list<refusal>& refusals) {
  axis_set tiled = 0;
  for (int k = 0; k < value.domain.size; ++k) tiled |= own.loops.steps[k] > 1 ? only(k) : 0;
  if (value.reduction == none || __builtin_popcount(tiled) != 2) return;
  const int first = __builtin_ctz(tiled), second = 31 - __builtin_clz(tiled);
  const product_side down(wanted, own, first, second), across(wanted, own, second, first);
  if (down.size % (down.threads * down.groups) != 0 || across.size % (across.threads * across.groups) != 0)
    return static_cast<void>(refusals.push({objection::uneven_threads, own.name}));
  const auto bounded = [](index_t n) { return static_cast<int>(smaller<index_t>(n, 1 << 20)); };
  own.sweep.product = {bounded(down.size),
                       bounded(across.size),
                       own.sweep.reduced_block == 0 ? 8 : bounded(own.sweep.reduced_block),
                       bounded(down.threads),
                       bounded(across.threads),
                       bounded(down.groups),
                       bounded(across.groups),
                       wanted.buffers,
                       first,
                       second};
  own.swept = true;
}

/// Comes after the rest of the request is settled.
constexpr void settle_blocks(const named_value& value, const wish& wanted, request& own,
                             list<refusal>& refusals) {
  const auto refuse = [&](objection why) { refusals.push({why, own.name}); };
  loop_request& loops = own.loops;
  if (own.sweep.vector_axis != none || own.sweep.jam_axis != none) return refuse(objection::only_on_cpu);
  loops.bound_to_blocks =
      own.where == site::root && (wanted.tiled || wanted.consumes || wanted.threaded || wanted.cached);
  if (value.running && (loops.bound_to_blocks || wanted.threaded)) return refuse(objection::running_axis);
  index_t block = 1;
  for (int k = 0; k < value.domain.size; ++k) {
    const index_t groups =
        larger<index_t>(wanted.threads[k], 1) * larger<index_t>(wanted.virtual_threads[k], 1);
    block *= larger<index_t>(wanted.threads[k], 1);
    if (block > most_block_threads) return refuse(objection::too_many_threads);
    own.sweep.threads[k] = static_cast<std::int16_t>(wanted.threads[k]);
    own.sweep.virtual_threads[k] = static_cast<std::int16_t>(wanted.virtual_threads[k]);
    if (own.where != site::root) continue;
    if (loops.steps[k] == 0 && wanted.threads[k] != 0) loops.steps[k] = groups;
    if (loops.steps[k] % groups != 0) return refuse(objection::uneven_threads);
    loops.required |= loops.steps[k] != 0 ? only(k) : 0;
  }
  own.swept = own.swept || wanted.threaded;
  if (!loops.bound_to_blocks) return;
  // The grid is all the tile loops as one, so whatever is computed at one of them is computed for each block.
  for (int at = 1; at < loops.ranking.size; ++at) loops.fused |= only(loops.ranking[at]);
  for (int at = 0; at < loops.ranking.size; ++at) loops.parallel |= only(loops.ranking[at]);
  loops.ordered = true;
  settle_product(value, wanted, own, refusals);
}

}  // namespace einloom::detail
