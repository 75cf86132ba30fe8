// The random graph of each seed, for the program that writes plans and for the one that checks them.
#pragma once

#include <cstdint>

#include "support/random_graph.hpp"

namespace einloom::cases {

detail::testing::random_case case_of(std::uint64_t seed);

}  // namespace einloom::cases
