// A row's random data, and the check of a kernel's results against its float64 reference.
#pragma once

#include <cstddef>
#include <vector>

#include "harness/buffer.hpp"

namespace bench {

/// As every byte of an output, it is NaN or -1, so that a kernel cannot pass on another's result.
inline constexpr int spoiled_byte = 0xff;

class sample {
 public:
  explicit sample(const row& definition);

  const row& definition() const { return *definition_; }

  /// What an operand holds before a run. Null for an output.
  const void* initial(std::size_t operand) const { return initial_[operand].get(); }

  /// The worst error in `actual` after one run, as a multiple of the tolerance. Infinite if an input changed.
  double error(std::size_t operand, void* actual) const;

 private:
  const row* definition_;
  std::vector<buffer> initial_;
  exact_arrays expected_;
};

}  // namespace bench
