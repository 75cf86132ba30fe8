// MiniLM or ResNet-18, converted or written by hand, as a library for converted_models.py.
#include <cstdint>
#include <functional>
#include <memory>

#include <einloom/einloom.hpp>

#if CONVERTED && MINILM
#include "minilm.hpp"
#elif CONVERTED
#include "resnet18.hpp"
#else
#include "models/files.hpp"
#endif

namespace el = einloom;

namespace {

/// Runs the model that was prepared last, and gives its first output.
std::function<const float*()> current;

template <class Program, class Result>
void keep(Program program, Result result) {
  current = [kept = std::make_shared<Program>(std::move(program)), result] { return result(*kept); };
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void prepare(const char* weights, const el::index_t* shape,
                                                       const void* const* inputs, int threads) {
  const el::scope options{el::cpu{.threads = threads}};
  current = nullptr;
#if MINILM
  const auto input = [&](int k) {
    return el::eval(el::borrow(static_cast<const std::int64_t*>(inputs[k]), shape[0], shape[1]));
  };
#else
  const auto images =
      el::eval(el::borrow(static_cast<const float*>(inputs[0]), shape[0], shape[1], shape[2], shape[3]));
#endif

#if CONVERTED && MINILM
  keep(converted::minilm::model<>(weights).prepare(input(0), input(1), input(2)),
       [](const auto& model) { return model.run().last_hidden_state.data(); });
#elif CONVERTED
  keep(converted::resnet18::model<>(weights).prepare(images),
       [](const auto& model) { return model.run().logits.data(); });
#else
  const models::reader<models::stored> read{models::stored(weights)};
#if MINILM
  const models::bert_sizes sizes;
  const el::tensor<bool, 2> mask = input(1) != 0;
  el::tensor<float, 3> y;
  el::tensor<float, 2> sentences;
  auto program = el::prepare(el::tie(y, sentences),
                             models::bert(input(0), mask, el::freeze(read_bert(read, sizes)), sizes.heads));
#else
  el::tensor<float, 2> y;
  auto program = el::prepare(y, models::resnet(images, el::freeze(read_resnet(read, {}))));
#endif
  keep(std::move(program), [first = y.data()](const auto& model) {
    model.run();
    return first;
  });
#endif
}

extern "C" [[gnu::visibility("default")]] const float* run() { return current(); }
