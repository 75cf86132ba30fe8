// A user's kernel or a library call, in the form in which a graph refers to it.
#pragma once

#include <einloom/graph/any_scalar.hpp>
#include <einloom/graph/list.hpp>

namespace einloom::detail {

inline constexpr int max_opaque_operands = 24, max_opaque_results = 8;

struct tensor_data;

/// What one call is given.
struct opaque_frame {
  const tensor_data *results, *tensors;
  const any_scalar* scalars;
  const void* function;
};

struct opaque_row {
  const char* name;
  int result_count;
  dtype result_types[max_opaque_results];
  unsigned scalars;  ///< bit k is set if operand k is passed by value
  bool contiguous;   ///< its operands must be row-major, as its results always are
  /// What the interpreters call. A user's function has none, as it may not compile for the host.
  void (*reference)(const opaque_frame&);
  /// Along these axes its tensors all have one extent, and it could be called on any part of them.
  axis_set batch_axes = 0;
};

/// A function, and the shape of each of its results.
struct opaque_call {
  const opaque_row* row = nullptr;
  const void* function = nullptr;  ///< the user's object, if it has state and is a constant
  dims shapes{};
};

}  // namespace einloom::detail
