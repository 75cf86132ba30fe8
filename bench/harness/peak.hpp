// The limit of a compute-bound row: fused multiply-adds on registers, with nothing else to do.
#pragma once

namespace bench {

/// How many `float` operations each thread of `multiply_and_add` makes, at two for an FMA.
double flops_in_burst();

/// A burst of a millisecond or two on each thread.
void multiply_and_add(int threads);

}  // namespace bench
