// One layer of BERT on the device.
#include "cuda/models/runner.hpp"

CASE("a BERT layer matches float64 in one launch") {
  model_runner run;
  CHECK(matches_float64(model_checks::bert_layer_case<el::device>(run)));
  CHECK(run.log.are({"subprogram"}));
  const fewer_multiprocessors small(1);
  CHECK(matches_float64(
      model_checks::bert_layer_case<el::device>(run, 1, 70, {.width = 72, .heads = 2, .hidden = 40})));
  CHECK(run.log.are({"subprogram"}));
}

#ifdef EINLOOM_EMULATED
CASE("at real sizes a BERT layer is one launch, until its stages are large") {
  const auto launches = [](el::index_t batch, el::index_t length, const models::bert_sizes& n) {
    const auto nothing = [](const std::string&, auto... extents) {
      return el::empty<float, el::device>(extents...);
    };
    const auto w = models::read_bert_layer(nothing, n);
    const auto x = el::empty<float, el::device>(batch, length, n.width);
    const auto mask = el::empty<bool, el::device>(batch, length);
    el::cuda::tensor<float, 3> y;
    el::emulator::settings().skips_kernels = true;
    auto log = launches_of([&] { y = models::bert_layer(x, mask, el::freeze(w), n.heads); });
    el::emulator::settings().skips_kernels = false;
    return log;
  };
  constexpr models::bert_sizes base{.width = 768, .hidden = 3072};
  CHECK(launches(1, 128, {}).are({"subprogram"}));
  CHECK(launches(8, 128, {}).are({"subprogram"}));
  CHECK(launches(1, 384, base).are({"subprogram"}));
  CHECK(launches(1, 512, base).are({"subprogram"}));
  const launch_log large = launches(8, 512, base);
  CHECK(large.include("attention_kernel") && !large.include("subprogram"));
}
#endif
