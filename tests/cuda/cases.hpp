// All that a file of CUDA cases needs. It is linked with cases/*.cpp, and built for a GPU or for the
// emulator.
#pragma once

#include <einloom/cuda.hpp>

#include "cases/checks.hpp"
#include "cases/launches.hpp"
#include "cases/limits.hpp"
#include "cases/values.hpp"

namespace el = einloom;
