// What the .cu file does for the .cpp file.
#pragma once

#include <einloom/cuda.hpp>

/// `x * factor`. It frees `x`.
einloom::cuda::tensor<float, 1> scale(einloom::cuda::tensor<float, 1> x, float factor);
