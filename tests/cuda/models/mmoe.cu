// MMoE on the device.
#include "cuda/models/runner.hpp"

CASE("MMoE matches float64 in one launch") {
  model_runner run;
  CHECK(matches_float64(model_checks::mmoe_case<el::device>(run)));
  CHECK(run.log.are({"subprogram"}));
}
