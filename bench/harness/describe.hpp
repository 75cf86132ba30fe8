// Rows and kernels as JSON, for the Python drivers.
#pragma once

#include <string>
#include <vector>

#include "harness/kernel.hpp"

namespace bench {

/// `rows`, and all the kernels that are loaded. The drivers name both by their positions in it.
std::string describe(const std::vector<row>& rows);

}  // namespace bench
