// The lists of all rows and all kernels.
#include "harness/kernel.hpp"

namespace bench {

const std::vector<row>& all_rows() {
  static const std::vector<row> rows = [] {
    std::vector<row> joined;
    for (const auto& part :
         {memory_bound_rows(), half_rows(), pass_rows(), stencil_rows(), contraction_rows(), ladder_rows()})
      joined.insert(joined.end(), part.begin(), part.end());
    return joined;
  }();
  return rows;
}

std::vector<kernel>& all_kernels() {
  static std::vector<kernel> kernels;
  return kernels;
}

registration::registration(const char* peer,
                           std::initializer_list<std::pair<const char*, kernel_function>> kernels) {
  for (const auto& [row, run] : kernels) all_kernels().push_back({peer, row, run});
}

}  // namespace bench
