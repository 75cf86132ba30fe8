// Prints the largest error of each SIMD math function as a Markdown table, and fails if one passes 4 ULP.
// Usage: ulp [operands for each function and type] [function]
#include "../tests/cpu/simd/ulp.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 1 << 21;
  if (count <= 0) {
    std::fprintf(stderr, "usage: %s [operands for each function and type] [function]\n", argv[0]);
    return 2;
  }
  const auto floats = ulp::functions<float>();
  const auto doubles = ulp::functions<double>();
  bool passed = true;
  std::printf("| function | `float` | at | `double` | at |\n|---|---|---|---|---|\n");
  for (std::size_t row = 0; row < floats.size(); ++row) {
    if (argc > 2 && std::strcmp(argv[2], floats[row].name) != 0) continue;
    const auto print = [&](const auto& function) {
      const auto worst = ulp::measure(function, count);
      std::printf(" %.2f | %.6g", worst.ulps, double{worst.x});
      if (function.arity == 2) std::printf(", %.6g", double{worst.y});
      std::printf(" |");
      passed = passed && worst.ulps <= 4;
    };
    std::printf("| `%s` |", floats[row].name);
    print(floats[row]);
    print(doubles[row]);
    std::printf("\n");
  }
  return passed ? 0 : 1;
}
