// How the generated cases get their operands from check.py, and hand their results back.
#pragma once

#include <cstddef>
#include <cstdint>

namespace differential {

/// Strides count elements.
struct array {
  const char* type = "";
  std::int64_t element_bytes = 0, rank = 0;
  const void* data = nullptr;
  std::int64_t shape[12]{}, strides[12]{};
};

/// Of the call that is running.
const array& operand(std::size_t position);
void reply(const array& result);

/// Makes `run` the case with this number.
struct registration {
  registration(std::int64_t number, void (*run)()) noexcept;
};

}  // namespace differential
