// Cutting a fused function in two, for different devices or machines.
#pragma once

#include <einloom/einloom.hpp>
#include <einloom/ops/cut.hpp>
#include <einloom/ops/list_cuts.hpp>
