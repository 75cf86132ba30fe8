// Runs a kernel of a row on the emulator, and counts what its launches do.
#pragma once

#include <string>

#include "harness/kernel.hpp"

namespace bench {

/// JSON. It plans for as few multiprocessors as give the launches that the row's full size gets on an H100.
std::string count_launches(const kernel& counted, const arguments& operands);

}  // namespace bench
