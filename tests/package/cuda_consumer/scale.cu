// Evaluating makes kernels, so it is in a .cu file.
#include "scale.hpp"

einloom::cuda::tensor<float, 1> scale(einloom::cuda::tensor<float, 1> x, float factor) { return x * factor; }
