// One of the models of examples/models, prepared at each level of the ablation. BENCH_ROWS names it, and
// driver/models/einloom.py calls it.
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "examples/models/efficientnet.hpp"
#include "examples/models/files.hpp"
#include "examples/models/lstm.hpp"
#include "examples/models/mmoe.hpp"
#include "examples/models/resnext.hpp"
#include "examples/models/swin.hpp"
#include "kernels/wanted.hpp"

#ifndef BENCH_ABLATION
#define BENCH_ABLATION 1
#endif

namespace el = einloom;

namespace {

/// The tag that allows the first `Count` groups of transformations.
template <int Count>
struct level {};
constexpr int top_level = 6;

}  // namespace

template <int Count>
struct el::fusion_traits<level<Count>> : el::default_fusion_traits {
  static constexpr bool sibling_fusion = Count >= 1;
  static constexpr bool vertical_fusion = Count >= 2, form_fma = Count >= 2;
  static constexpr bool schedule_propagation = Count >= 3;
  static constexpr bool subprograms = Count >= 4;
  static constexpr bool memory_planning = Count >= 5;
  static constexpr bool hoisting = Count >= 6, weight_folding = Count >= 6;
};

namespace {

struct request {
  const char* weights;
  /// The inputs, and then the results.
  void* const* buffers;
  /// Of the first input.
  const el::index_t* shape;
  int threads, level;

  template <class T = float>
  auto buffer(int position, auto... extents) const {
    return el::borrow(static_cast<T*>(buffers[position]), extents...);
  }
};

struct prepared_model {
  std::function<void()> run;
  std::string figures;
};

std::string as_json(const el::detail::plan_figures& f, std::size_t workspace_bytes) {
  return nlohmann::json{{"kernels", f.kernels},
                        {"runs", f.kernel_runs},
                        {"temporaries", f.temporaries},
                        {"moved", f.cost.read + f.cost.written},
                        {"arena", f.arena_bytes},
                        {"live", f.live_bytes},
                        {"workspace", static_cast<el::index_t>(workspace_bytes) - f.kept_bytes}}
      .dump();
}

template <int Level = BENCH_ABLATION ? 0 : top_level>
prepared_model prepare(const request& r, auto results, auto model, const auto&... operands) {
  if (r.level == Level) {
    const auto e = model.template with<level<Level>>()(operands...);
    const el::cpu options{.threads = r.threads};
    auto ready = el::prepare(results, e, options);
    return {[shared = std::make_shared<decltype(ready)>(std::move(ready))] { shared->run(); },
            as_json(el::detail::measure(e), el::workspace_bytes(results, e, options))};
  }
  if constexpr (Level < top_level) {
    return prepare<Level + 1>(r, results, model, operands...);
  } else {
    throw std::invalid_argument("this level of the ablation has not been built");
  }
}

/// A template, so that only the wanted model is compiled.
prepared_model prepare_wanted(const auto& r) {
  const models::reader<models::stored> read{models::stored(r.weights)};
  const el::index_t* const n = r.shape;
  [[maybe_unused]] const auto images = [&](int position) {
    return r.buffer(position, n[0], n[1], n[2], n[3]);
  };
  if constexpr (bench::wanted("bert") || bench::wanted("bert_int8")) {
    const models::bert_sizes sizes = models::sizes_of_bert(r.weights);
    auto tokens = r.buffer(2, n[0], n[1], sizes.width);
    auto sentences = r.buffer(3, n[0], sizes.width);
    const auto weights = [&](const auto& floats) {
      if constexpr (bench::wanted("bert"))
        return floats;
      else
        return models::bert_in_int8(floats);
    };
    return prepare(r, el::tie(tokens, sentences), models::bert,
                   r.template buffer<std::int64_t>(0, n[0], n[1]), r.template buffer<bool>(1, n[0], n[1]),
                   el::freeze(weights(read_bert(read, sizes))), sizes.heads);
  } else if constexpr (bench::wanted("resnet")) {
    const models::resnet_sizes sizes;
    return prepare(r, r.buffer(1, n[0], sizes.classes), models::resnet, images(0),
                   el::freeze(read_resnet(read, sizes)));
  } else if constexpr (bench::wanted("lstm")) {
    return prepare(r, r.buffer(1, n[0], n[1], n[2]), models::lstm, r.buffer(0, n[0], n[1], n[2]),
                   el::freeze(read_lstm(read, {})));
  } else if constexpr (bench::wanted("mmoe")) {
    const models::mmoe_sizes sizes;
    return prepare(r, r.buffer(1, n[0], sizes.tasks), models::mmoe, r.buffer(0, n[0], n[1]),
                   el::freeze(read_mmoe(read, sizes)));
  } else if constexpr (bench::wanted("resnext")) {
    return prepare(r, images(1), models::resnext_block, images(0), el::freeze(read_resnext(read, {})));
  } else if constexpr (bench::wanted("efficientnet")) {
    return prepare(r, images(1), models::efficientnet_block, images(0),
                   el::freeze(read_efficientnet(read, {})));
  } else {
    return prepare(r, images(1), models::swin_block, images(0), el::freeze(read_swin(read, {})));
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Null if it fails.
void* bench_prepare_model(const char* weights, void* const* buffers, const el::index_t* shape, int threads,
                          int level) try {
  return new prepared_model(prepare_wanted(request{weights, buffers, shape, threads, level}));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s: %s\n", BENCH_ROWS, failure.what());
  return nullptr;
}
void bench_run_model(void* model) { static_cast<prepared_model*>(model)->run(); }
/// As JSON.
const char* bench_model_figures(void* model) { return static_cast<prepared_model*>(model)->figures.c_str(); }
void bench_close_model(void* model) { delete static_cast<prepared_model*>(model); }

}  // extern "C"
#pragma GCC visibility pop
