// Short sums that would leave a tile nearly empty, as in a depthwise convolution or a batch of tiny products.
// Each thread takes a few straight from global memory, and the first-level cache gives the reuse.
#pragma once

#include <cstddef>

#include <einloom/cuda/contract/chunks.hpp>
#include <einloom/cuda/contract/ending.hpp>
#include <einloom/cuda/contract/sum_tile.hpp>
#include <einloom/cuda/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

inline constexpr int direct_threads = 128, direct_lanes = 4;

template <class Product>
struct direct_arguments {
  static constexpr int width = Product::stage::width;
  stage_arguments<typename Product::stage, narrow> stage;
  numbering<width> strands;
  narrow extents[std::size_t{width}];
  ending_arguments<Product> ending;
};

/// A thread's sums, and the points of their first terms.
template <class Product>
struct direct_sums {
  using sum = typename Product::sum;
  using stage = typename Product::stage;

  const direct_arguments<Product>& given;
  strand<narrow, stage::width> firsts[direct_lanes]{}, term{};
  lanes<sum, direct_lanes> sums{};

  /// A loop for each reduced axis lets the compiler take most of a guard out of the innermost.
  template <int From>
  EINLOOM_DEVICE void add_terms() {
    if constexpr (From == stage::rank) {
      const factor_reader<Product, row_side> rows{given.stage};
      const factor_reader<Product, column_side> columns{given.stage};
      chunk_reads<factor_reader<Product, row_side>, direct_lanes> row_reads;
      chunk_reads<factor_reader<Product, column_side>, direct_lanes> column_reads;
      row_reads.load_at(rows, firsts, term);
      column_reads.load_at(columns, firsts, term);
      const auto left = convert<sum>(row_reads.evaluate(rows)),
                 right = convert<sum>(column_reads.evaluate(columns));
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < direct_lanes; ++l)
        sums.at[l] = multiply_add<sum>(left.at[l], right.at[l], sums.at[l]);
    } else if constexpr ((stage::reduced >> From & 1) == 0) {
      add_terms<From + 1>();
    } else {
      term.point[From] = 0;
      EINLOOM_DEVICE_LOOP
      do {
        add_terms<From + 1>();
      } while (++term.point[From] < given.extents[From]);
    }
  }
};

/// A thread's sums are `ending.gap` apart along `Axis`.
template <int Axis, class Product>
EINLOOM_DEVICE void multiply_directly(const direct_arguments<Product>& given, unsigned block) {
  const auto number = static_cast<narrow>(block * direct_threads + threadIdx.x);
  if (number >= given.strands.points) return;
  direct_sums<Product> own{given};
  given.strands.template add<~Product::stage::reduced>(number, own.firsts[0].point);
  int count = 1;
  EINLOOM_DEVICE_UNROLL
  for (int l = 1; l < direct_lanes; ++l) {
    own.firsts[l] = own.firsts[l - 1];
    if (given.ending.gap >= given.extents[Axis] - own.firsts[l].point[Axis]) continue;
    own.firsts[l].point[Axis] += given.ending.gap;
    ++count;
  }
  own.template add_terms<0>();
  sum_writer<Product, direct_lanes>(given.ending, number, 0).put_first(count, own.sums);
}

/// Unless its bounds say how few blocks will do, the compiler saves registers by working out every position
/// again for each term.
template <class Product, int Axis>
__global__ void __launch_bounds__(direct_threads, 8)
    direct_product_kernel(const __grid_constant__ direct_arguments<Product> given) {
  multiply_directly<Axis>(given, blockIdx.x);
}

template <class Product, int Axis>
direct_arguments<Product> describe_direct(const product_survey& survey, bool fuses) {
  const index_t gap = divide_up(survey.task.extents[Axis], direct_lanes);
  digits strands;
  for (int k = Product::stage::rank; k-- > 0;) {
    if (!has(Product::stage::reduced, k)) strands.push({k, k == Axis ? gap : survey.task.extents[k]});
  }
  direct_arguments<Product> given{{survey.run, survey.task}, strands, {}, {survey, fuses}};
  for (int k = 0; k < Product::stage::rank; ++k)
    given.extents[k] = static_cast<narrow>(survey.task.extents[k]);
  given.ending.items = in_ending(survey, strands, fuses);
  given.ending.axis = axis_in_ending(survey, Axis, fuses);
  given.ending.gap = static_cast<narrow>(gap);
  return given;
}

template <class Product, int Axis>
void launch_direct(const product_survey& survey, bool fuses) {
  const direct_arguments<Product> given = describe_direct<Product, Axis>(survey, fuses);
  launch(direct_product_kernel<typename unaliased<Product>::type, Axis>,
         {divide_up(given.strands.points, direct_threads), direct_threads}, survey.run.stream, given);
}

}  // namespace einloom::detail::gpu

#endif
