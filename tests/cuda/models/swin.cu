// A block of Swin on the device.
#include "cuda/models/runner.hpp"

CASE("a block of Swin matches float64 in one launch") {
  model_runner run;
  CHECK(matches_float64(model_checks::swin_case<el::device>(run)));
  CHECK(run.log.are({"subprogram"}));
}
