// A row's buffers in the host's memory.
#include "harness/problem.hpp"

#include <algorithm>
#include <cstring>

namespace bench {

problem::problem(const row& definition) : sample_(definition), limit_(definition.traffic()) {
  for (const operand& next : definition.operands)
    pointers_.push_back(buffers_.emplace_back(allocate(next.bytes())).get());
  reset();
}

void problem::reset() {
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    const auto bytes = static_cast<std::size_t>(definition().operands[i].bytes());
    if (const void* initial = sample_.initial(i)) {
      std::memcpy(pointers_[i], initial, bytes);
    } else {
      std::memset(pointers_[i], spoiled_byte, bytes);
    }
  }
}

double problem::error() const {
  double worst = 0;
  for (std::size_t i = 0; i < pointers_.size(); ++i) worst = std::max(worst, sample_.error(i, pointers_[i]));
  return worst;
}

}  // namespace bench
