// ResNet-18 on the device.
#include "cuda/models/runner.hpp"

CASE("ResNet-18 matches float64 in a few launches") {
  model_runner run;
  CHECK(matches_float64(model_checks::resnet_case<el::device>(run)));
  CHECK(run.launches_at_most(2));
}
