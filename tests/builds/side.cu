// The same side, built by nvcc.
#include "builds/side.cpp"
