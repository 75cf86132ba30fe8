// A stack of LSTM layers on the device.
#include "cuda/models/runner.hpp"

CASE("an LSTM matches float64, and its launches do not grow with its steps") {
  model_runner run;
  for (const el::index_t steps : {2, 7}) {
    CHECK(matches_float64(model_checks::lstm_case<el::device>(run, steps)));
    // Each of the three layers has its input projection, its steps and a copy.
    CHECK(run.launches_at_most(3 * 3 + 2));
  }
}
