// The limit of a memory-bound row: a copy that moves as many bytes as the row must.
#pragma once

#include "harness/buffer.hpp"

namespace bench {

class copy_limit {
 public:
  /// It reads half of `traffic` bytes, and writes the other half.
  explicit copy_limit(index traffic);

  /// Streaming stores bypass the cache, which is faster for large copies and slower for small ones.
  void run(int threads, bool streaming) const;

 private:
  index bytes_;
  buffer source_;
  buffer target_;
};

}  // namespace bench
