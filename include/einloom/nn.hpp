// Neural-network operations, with PyTorch's layouts and defaults.
#pragma once

#include <einloom/einloom.hpp>
#include <einloom/nn/activation.hpp>
#include <einloom/nn/adaptive_pooling.hpp>
#include <einloom/nn/attention.hpp>
#include <einloom/nn/channel_norms.hpp>
#include <einloom/nn/convolution.hpp>
#include <einloom/nn/dropout.hpp>
#include <einloom/nn/linear.hpp>
#include <einloom/nn/loss.hpp>
#include <einloom/nn/normalize.hpp>
#include <einloom/nn/optimisers.hpp>
#include <einloom/nn/pooling.hpp>
#include <einloom/nn/transposed_convolution.hpp>
