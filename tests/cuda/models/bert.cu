// BERT on the device.
#include "cuda/models/runner.hpp"

CASE("BERT matches float64 in a few launches") {
  model_runner run;
  CHECK(matches_float64(model_checks::bert_case<el::device>(run)));
  CHECK(run.launches_at_most(3));
}
