// The exceptions that the library throws.
#pragma once

#include <stdexcept>

namespace einloom {

struct error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Extents that do not fit together, or a size that cannot be stored.
struct shape_error : error {
  using error::error;
};

/// A position outside its axis.
struct index_error : error {
  using error::error;
};

/// A file that is missing, damaged, or not what was asked for.
struct io_error : error {
  using error::error;
};

}  // namespace einloom
