// Gives the CPU's rows other shapes. Their data and their references stay.
#include "gpu/rows.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace bench {
namespace {

using shape = std::vector<index>;

std::string text_of(const shape& extents) {
  std::string text;
  for (const index extent : extents) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text;
}

class row_list {
 public:
  explicit row_list(scale wanted) : scale_(wanted) {}

  index pick(index full, index emulated) const { return scale_ == scale::full ? full : emulated; }

  row& add(const char* group, const std::string& name, const std::vector<shape>& shapes) {
    row& made = copy(group, name);
    for (std::size_t k = 0; k < made.operands.size(); ++k) made.operands[k].shape = shapes.at(k);
    made.size = text_of(shapes[0]);
    return made;
  }

  /// Changes only the first axis, of the operands that have as long a one as the first.
  void add_longer(const char* group, const std::string& name, index emulated) {
    row& made = copy(group, name);
    const index before = made.operands[0].shape[0];
    for (operand& next : made.operands) {
      if (!next.shape.empty() && next.shape[0] == before) next.shape[0] = pick(16 * before, emulated);
    }
  }

  /// Each element of the result is a sum of `terms` products.
  row& add_contraction(const std::string& name, const std::vector<shape>& shapes, index terms) {
    row& made = add("contractions", name, shapes);
    made.flops = 2 * terms * made.operands.back().size();
    if (shapes[1] != shapes[0]) made.size += " by " + text_of(shapes[1]);
    return made;
  }

  row& add_product(const std::string& name, index rows, index depth, index columns) {
    return add_contraction(name, {{rows, depth}, {depth, columns}, {rows, columns}}, depth);
  }

  /// Adds each contraction of floats again, in `float16`.
  void add_halves() {
    for (row made : std::vector<row>(rows_)) {
      if (made.group != "contractions" || made.operands[0].element != element::float32) continue;
      made.name += "_half";
      made.group = "halves";
      for (operand& next : made.operands) {
        if (next.element == element::float32) next.element = element::float16;
      }
      rows_.push_back(std::move(made));
    }
  }

  std::vector<row> rows() && { return std::move(rows_); }

 private:
  row& copy(const char* group, const std::string& name) {
    row& made = rows_.emplace_back(*std::ranges::find(all_rows(), name, &row::name));
    made.group = group;
    return made;
  }

  scale scale_;
  std::vector<row> rows_;
};

void add_memory_bound(row_list& list) {
  constexpr const char* group = "memory_bound";
  list.add_longer(group, "trigonometry", 1 << 20);
  list.add_longer(group, "bias_gelu", 1024);
  list.add_longer(group, "softmax", 1024);
  list.add_longer(group, "residual_layer_norm", 1024);
  list.add_longer(group, "column_moments", 16384);
  list.add_longer(group, "adam", 1 << 20);
  const index side = list.pick(16384, 1024);
  list.add(group, "add_transpose", {{side, side}, {side, side}, {side, side}});
}

void add_other_layouts(row_list& list) {
  constexpr const char* group = "layouts";
  list.add_longer(group, "softmax_odd", 1024);
  list.add_longer(group, "softmax_short", 65536);
  list.add_longer(group, "layer_norm_short", 16384);
  list.add_longer(group, "unit_vectors", 131072);
  list.add_longer(group, "channel_affine", 128);
  list.add_longer(group, "middle_sum", 32);
  const shape tall{65536, list.pick(1024, 64)};
  list.add(group, "softmax_columns", {tall, tall});
  list.add_longer(group, "dot", 1 << 20);
  list.add_longer(group, "argmax_rows", 1024);
  list.add_longer(group, "stepped_slices", 512);
}

void add_stencils(row_list& list) {
  constexpr const char* group = "stencils";
  const index tall = list.pick(16384, 130), deep = list.pick(1024, 34), high = list.pick(512, 66);
  list.add(group, "blur", {{tall, 16384}, {tall - 2, 16382}});
  list.add(group, "heat_3d", {{deep, high, 512}, {deep - 2, high - 2, 510}});
  const index rows = list.pick(8192, 128), around = list.pick(8192, 132), cells = list.pick(8192, 32);
  const shape image{rows, 8192};
  list.add(group, "harris", {{around, 8192}, {around - 4, 8188}});
  list.add(group, "unsharp", {image, image});
  operand& norm =
      list.add(group, "conjugate_gradient", {image, image, image, {}, image, image, image, {}}).operands[3];
  norm.low = norm.high = static_cast<double>(rows * 8192) / 3;
  list.add(group, "lattice_boltzmann", {{9, cells, 8192}, {9, cells, 8192}});
}

void add_contractions(row_list& list) {
  list.add_product("matmul", list.pick(4096, 512), 2048, list.pick(2048, 512));
  list.add_product("matmul_double", list.pick(4000, 256), 2003, list.pick(1997, 509));
  const index tokens = list.pick(6144, 256), wide = list.pick(3072, 1024);
  list.add_contraction("linear_gelu", {{tokens, 768}, {768, wide}, {wide}, {tokens, wide}}, 768);

  const index batch = list.pick(16, 1);
  const shape brief{batch, list.pick(12, 4), 384, 64}, lengthy{batch, list.pick(12, 1), 2048, 64};
  list.add_contraction("attention_short", {brief, brief, brief, brief}, index{2} * 384);
  list.add_contraction("attention", {lengthy, lengthy, lengthy, lengthy}, index{2} * 2048);
  const shape images{batch, 64, 56, 56}, planes{batch, 128, 56, 56};
  list.add_contraction("conv", {images, {64, 64, 3, 3}, {64}, images}, index{64} * 9);

  // Among a million points some are nearly as close to two centres. On this grid no distance is rounded.
  const index points = list.pick(1 << 20, 4096);
  row& nearest = list.add_contraction("nearest", {{points, 32}, {256, 32}, {points}}, index{32} * 256);
  nearest.operands[0].step = nearest.operands[1].step = 0.25;

  const index rows = list.pick(16384, 256), slices = list.pick(768, 8);
  list.add_contraction("matrix_vector", {{rows, 16384}, {16384}, {rows}}, 16384);
  list.add_contraction("einsum", {{slices, 32, 24, 160}, {24, 192, 32}, {slices, 192, 160}}, index{32} * 24);
  list.add_contraction("depthwise", {planes, {128, 1, 3, 3}, {128}, planes}, 9);
  const shape squares{list.pick(1600000, 4096), 8, 8};
  list.add_contraction("batched", {squares, squares, squares}, 8);
  list.add_product("packed", 8, 3072, list.pick(12288, 1024));
  list.add_product("matmul_short", 8, 3072, list.pick(12288, 1024)).title = "the same, not packed";
}

}  // namespace

std::vector<row> gpu_rows(scale wanted) {
  row_list list(wanted);
  add_memory_bound(list);
  add_stencils(list);
  add_contractions(list);
  list.add_halves();
  row& ladder = list.add_product("matmul", list.pick(4096, 256), list.pick(2048, 256), list.pick(2048, 256));
  ladder.name = "product";
  ladder.group = "ladder";
  add_other_layouts(list);
  return std::move(list).rows();
}

}  // namespace bench
