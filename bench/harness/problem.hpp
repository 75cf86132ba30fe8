// The buffers of one row, which all its kernels share, and the check of what they leave there.
#pragma once

#include <vector>

#include "harness/buffer.hpp"
#include "harness/copy.hpp"
#include "harness/kernel.hpp"
#include "harness/sample.hpp"

namespace bench {

class problem {
 public:
  explicit problem(const row& definition);

  const row& definition() const { return sample_.definition(); }
  const copy_limit& limit() const { return limit_; }
  arguments with_threads(int threads) const {
    return {definition().operands.data(), pointers_.data(), threads};
  }

  /// Restores the inputs, and spoils the outputs.
  void reset();

  /// The worst error since `reset` and one run, as a multiple of the tolerance. Infinite if an input changed.
  double error() const;

 private:
  sample sample_;
  copy_limit limit_;
  std::vector<buffer> buffers_;
  std::vector<void*> pointers_;
};

}  // namespace bench
