// The five models that have no real weights against float64, and the example that runs them.
#include "models/on_cpu.hpp"

#define main random_models_main
#include "../../examples/random_models.cpp"  // NOLINT(bugprone-suspicious-include)
#undef main

namespace model_checks {
namespace {

// The second case of each is large enough for whole vectors and a second thread.
constexpr prepared_on one{1}, two{2};

TEST_CASE("the LSTM matches float64") {
  CHECK(lstm_case<el::host>(one) < tolerance);
  CHECK(lstm_case<el::host>(two, 21, 1, {.layers = 2, .width = 201}) < tolerance);
}

TEST_CASE("MMoE matches float64") {
  CHECK(mmoe_case<el::host>(one) < tolerance);
  CHECK(mmoe_case<el::host>(two, 75, {.features = 99, .hidden = 70, .tower = 33}) < tolerance);
}

TEST_CASE("the ResNeXt block matches float64") {
  CHECK(resnext_case<el::host>(one) < tolerance);
  CHECK(resnext_case<el::host>(two, 1, 19, 23, {.channels = 70}) < tolerance);
}

TEST_CASE("the EfficientNet block matches float64") {
  CHECK(efficientnet_case<el::host>(one) < tolerance);
  CHECK(efficientnet_case<el::host>(two, 1, 27, 35, {}) < tolerance);
}

TEST_CASE("the Swin block matches float64, and refuses an image that its windows do not divide") {
  CHECK(swin_case<el::host>(one) < tolerance);
  CHECK(swin_case<el::host>(two, 1, 14, 21, {.channels = 60, .hidden = 99}) < tolerance);
  CHECK_THROWS_AS(swin_case<el::host>(one, 1, 6, 8), el::shape_error);
}

TEST_CASE("the example runs all five") {
  const outcome result = run_example(random_models_main);
  CHECK(result.status == 0);
  CHECK(std::count(result.text.begin(), result.text.end(), '\n') == 5);
}

}  // namespace
}  // namespace model_checks
