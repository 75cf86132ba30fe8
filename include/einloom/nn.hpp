// Neural-network operations, with PyTorch's layouts and defaults.
#pragma once

#include <einloom/einloom.hpp>
#include <einloom/nn/activation.hpp>
#include <einloom/nn/attention.hpp>
#include <einloom/nn/convolution.hpp>
#include <einloom/nn/linear.hpp>
#include <einloom/nn/normalize.hpp>
