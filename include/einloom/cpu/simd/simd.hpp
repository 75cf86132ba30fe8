// Everything that a loop body needs from the SIMD layer.
#pragma once

#include <einloom/cpu/simd/apply.hpp>
#include <einloom/cpu/simd/convert.hpp>
#include <einloom/cpu/simd/pack.hpp>
#include <einloom/cpu/simd/transpose.hpp>
