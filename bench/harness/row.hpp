// A row of the benchmark: its operands, and the float64 result that every kernel is held to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

using index = std::int64_t;

enum class element { float32, float64, int64, float16, bfloat16 };
enum class role { input, output, updated };

struct operand {
  bench::role role;
  std::vector<index> shape;
  /// The range of the uniformly random values that an input starts with.
  double low = -1;
  double high = 1;
  bench::element element = element::float32;
  /// If it is not 0, those values are rounded to its multiples.
  double step = 0;

  index size() const {
    index product = 1;
    for (const index extent : shape) product *= extent;
    return product;
  }
  index bytes() const {
    return size() * (element == element::float16 || element == element::bfloat16 ? 2
                     : element == element::float32                               ? 4
                                                                                 : 8);
  }
};

/// An operand as the reference sees it: row-major, and zero at first if it is an output.
struct exact_array {
  std::vector<index> shape;
  std::vector<double> values;

  index size() const { return static_cast<index>(values.size()); }
  double& operator[](index position) { return values[static_cast<std::size_t>(position)]; }
};
using exact_arrays = std::vector<exact_array>;

struct row {
  std::string name;
  /// The table that it is in. Memory-bound rows are "listed" or "own".
  std::string group;
  std::string title;
  /// Inputs first, then outputs.
  std::vector<operand> operands;
  void (*reference)(exact_arrays&);
  /// Twice the products that a contraction must sum, in the type of its first operand.
  index flops = 0;
  /// For the table, if not the shape of the first operand.
  std::string size = {};

  /// The bytes that it must read and write.
  index traffic() const {
    index bytes = 0;
    for (const operand& next : operands) bytes += next.bytes() * (next.role == role::updated ? 2 : 1);
    return bytes;
  }
};

std::vector<row> memory_bound_rows();
std::vector<row> half_rows();
std::vector<row> pass_rows();
std::vector<row> stencil_rows();
std::vector<row> contraction_rows();
std::vector<row> ladder_rows();
const std::vector<row>& all_rows();

}  // namespace bench
