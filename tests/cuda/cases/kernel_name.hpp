// The short name of a kernel.
#pragma once

#include <cstdlib>
#include <string>

namespace einloom::cases {

/// `map_kernel` for `_ZN7einloom6detail3gpu10map_kernelI...`: the last name before the template arguments.
inline std::string kernel_name(const std::string& symbol) {
  if (symbol.rfind("_Z", 0) != 0) return symbol;
  const bool nested = symbol[2] == 'N';
  std::string name = symbol;
  for (const char* at = symbol.c_str() + (nested ? 3 : 2);;) {
    char* after = nullptr;
    const std::size_t length = std::strtoul(at + (*at == 'L' ? 1 : 0), &after, 10);
    if (length == 0) return name;
    name.assign(after, length);
    if (!nested) return name;
    at = after + length;
  }
}

}  // namespace einloom::cases
