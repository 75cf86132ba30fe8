// einloom on NVIDIA GPUs: device tensors, streams, and the back end that evaluates on them.
#pragma once

#include <einloom/cuda/backend.hpp>
#include <einloom/cuda/shared_use.hpp>
#include <einloom/cuda/sort/line_kernels.hpp>
#include <einloom/cuda/tensor.hpp>
#include <einloom/cuda/thrust.hpp>
#include <einloom/einloom.hpp>
