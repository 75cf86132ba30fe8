// The rows of the GPU benchmarks.
#pragma once

#include <vector>

#include "harness/row.hpp"

namespace bench {

/// `full` is 16 times the work of the CPU's rows. `emulated` has fewer rows, images or tiles of the same
/// kind.
enum class scale { full, emulated };

std::vector<row> gpu_rows(scale wanted);

}  // namespace bench
