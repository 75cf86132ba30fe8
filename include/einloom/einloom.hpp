// einloom: tensors, lazy expressions and fused functions.
#pragma once

#include <einloom/core/borrow.hpp>
#include <einloom/core/create.hpp>
#include <einloom/core/print.hpp>
#include <einloom/core/sequence.hpp>
#include <einloom/graph/handles.hpp>
// Included from here, and not through ops/, its errors have short traces.
#include <einloom/cpu/backend.hpp>
#include <einloom/ops/assign.hpp>
#include <einloom/ops/calibrate.hpp>
#include <einloom/ops/compute.hpp>
#include <einloom/ops/contraction.hpp>
#include <einloom/ops/custom_derivatives.hpp>
#include <einloom/ops/diagonals.hpp>
#include <einloom/ops/einsum.hpp>
#include <einloom/ops/extend.hpp>
#include <einloom/ops/freeze.hpp>
#include <einloom/ops/fuse.hpp>
#include <einloom/ops/gather.hpp>
#include <einloom/ops/generate.hpp>
#include <einloom/ops/inspect.hpp>
#include <einloom/ops/join.hpp>
#include <einloom/ops/opaque.hpp>
#include <einloom/ops/operators.hpp>
#include <einloom/ops/pack.hpp>
#include <einloom/ops/prepare.hpp>
#include <einloom/ops/quantize.hpp>
#include <einloom/ops/random.hpp>
#include <einloom/ops/reduce.hpp>
#include <einloom/ops/repeat.hpp>
#include <einloom/ops/scan.hpp>
#include <einloom/ops/scatter.hpp>
#include <einloom/ops/shape.hpp>
#include <einloom/ops/transfer.hpp>
#include <einloom/ops/tree_map.hpp>
#include <einloom/ops/with_extents.hpp>
