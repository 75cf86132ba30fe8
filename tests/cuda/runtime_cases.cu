// The cases of the runtime: tensors, transfers, streams, graphs, devices and failures. They are one file to
// the compiler, so that they share their few kernels.
#include "runtime/devices.hpp"
#include "runtime/failures.hpp"
#include "runtime/graphs.hpp"
#include "runtime/streams.hpp"
#include "runtime/tensors.hpp"
