// The products of the int8 section, prepared with frozen weights or without. driver/int8/einloom.py calls
// them.
#include <cstdint>
#include <functional>
#include <memory>

#include <einloom/nn.hpp>

namespace el = einloom;
using el::index_t;

namespace {

using kernel = std::function<void()>;

template <class T>
auto matrix(void* data, index_t rows, index_t columns) {
  return el::borrow(static_cast<T*>(data), rows, columns);
}

/// `formula(x, w)` with `w` frozen, or as it is.
kernel* prepare(auto result, auto formula, auto x, auto w, bool frozen, int threads) {
  const auto with = [&](const auto& weights) {
    auto ready = el::prepare(result, formula(x, weights), el::cpu{.threads = threads});
    return new kernel([shared = std::make_shared<decltype(ready)>(std::move(ready))] { shared->run(); });
  };
  return frozen ? with(el::freeze(w)) : with(w);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// In each, the buffers are x of (m, k), w of (k, n), a scale for each of its columns, and the result.
void* bench_prepare_integers(void* const* buffers, index_t m, index_t k, index_t n, bool frozen,
                             int threads) {
  return prepare(
      matrix<std::int32_t>(buffers[3], m, n),
      [](auto x, auto w) { return el::matmul(el::cast<std::int32_t>(x), el::cast<std::int32_t>(w)); },
      matrix<std::uint8_t>(buffers[0], m, k), matrix<std::int8_t>(buffers[1], k, n), frozen, threads);
}

void* bench_prepare_weight_only(void* const* buffers, index_t m, index_t k, index_t n, bool frozen,
                                int threads) {
  const auto scale = el::borrow(static_cast<const float*>(buffers[2]), n);
  return prepare(
      matrix<float>(buffers[3], m, n),
      [&](auto x, auto w) { return el::matmul(x, el::dequantize(w, scale, el::axis<1>)); },
      matrix<float>(buffers[0], m, k), matrix<std::int8_t>(buffers[1], k, n), frozen, threads);
}

/// It takes no scales.
void* bench_prepare_floats(void* const* buffers, index_t m, index_t k, index_t n, bool frozen, int threads) {
  return prepare(
      matrix<float>(buffers[3], m, n), [](auto x, auto w) { return el::matmul(x, w); },
      matrix<float>(buffers[0], m, k), matrix<float>(buffers[1], k, n), frozen, threads);
}

void bench_run_product(void* product) { (*static_cast<kernel*>(product))(); }
void bench_close_product(void* product) { delete static_cast<kernel*>(product); }

}  // extern "C"
#pragma GCC visibility pop
