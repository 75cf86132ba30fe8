// Counts allocations.
#pragma once

#include <optional>

namespace model_checks {

/// How many this program has made, if they can be counted.
std::optional<long> allocations();

}  // namespace model_checks
