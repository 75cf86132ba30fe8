// The rows for 16-bit floats. Each comes in three element types, whose names end its own.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "harness/row.hpp"
#include "rows/operands.hpp"

namespace bench {
namespace {

void add(exact_arrays& a) {
  for (index i = 0; i < a[2].size(); ++i) a[2][i] = a[0][i] + a[1][i];
}

void multiply_add(exact_arrays& a) {
  for (index i = 0; i < a[3].size(); ++i) a[3][i] = a[0][i] * a[1][i] + a[2][i];
}

void bias_relu(exact_arrays& a) {
  for (index i = 0; i < a[2].size(); ++i) a[2][i] = std::max(a[0][i] + a[1][i % a[1].size()], 0.0);
}

void row_sums(exact_arrays& a) {
  for (index i = 0; i < a[0].size(); ++i) a[1][i / a[0].shape[1]] += a[0][i];
}

void column_sums(exact_arrays& a) {
  for (index i = 0; i < a[0].size(); ++i) a[1][i % a[0].shape[1]] += a[0][i];
}

/// The largest operands get four times the elements. A square stays one.
row enlarged(row made) {
  const std::vector<index> largest = made.operands[0].shape;
  for (operand& next : made.operands) {
    if (next.shape != largest) continue;
    const bool square = largest.size() == 2 && largest[0] == largest[1];
    next.shape.front() *= 2;
    (square ? next.shape.back() : next.shape.front()) *= 2;
  }
  made.group = "half_listed";
  return made;
}

}  // namespace

std::vector<row> half_rows() {
  std::vector<row> in_float;
  for (const row& next : memory_bound_rows()) {
    if (next.group == "listed") in_float.push_back(enlarged(next));
  }
  constexpr index n = 1 << 24;
  // clang-format off
  in_float.insert(in_float.end(), {
      {"add", "half_own", "`a + b`", {input({n}), input({n}), output({n})}, add},
      {"multiply_add", "half_own", "`a * b + c`", {input({n}), input({n}), input({n}), output({n})}, multiply_add},
      {"bias_relu", "half_own", "bias and ReLU", {input({16384, 1024}), input({1024}), output({16384, 1024})}, bias_relu},
      {"row_sums", "half_own", "sums of rows", {input({32768, 1001}), output({32768})}, row_sums},
      {"column_sums", "half_own", "sums of columns", {input({32768, 1001}), output({1001})}, column_sums},
  });
  // clang-format on

  std::vector<row> rows;
  for (const row& next : in_float) {
    for (const auto& [suffix, type] : {std::pair{"_float32", element::float32},
                                       {"_bfloat16", element::bfloat16},
                                       {"_float16", element::float16}}) {
      row& made = rows.emplace_back(next);
      made.name += suffix;
      for (operand& own : made.operands) own.element = type;
    }
  }
  return rows;
}

}  // namespace bench
