// Thrust includes this header first. It is told that there is no toolkit, whose types would clash with the
// emulator's, and that its device is the CPU.
#pragma once

#include "cuda_runtime.h"

#undef _CCCL_HAS_CTK
#define _CCCL_HAS_CTK() 0
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
