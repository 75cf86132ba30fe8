// Lets a case's own kernels index device spans on the emulator, where they are host code.
#pragma once

#include <einloom/core/layout.hpp>

#ifndef __CUDACC__
template <>
constexpr void einloom::detail::check_host_access<einloom::device>() {}
#endif
