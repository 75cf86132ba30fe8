// A convolution with too few filters in each group to fill a tile, such as a depthwise one. Each thread
// slides the window itself, for a few lines of the image at once, and the first-level cache gives the reuse.
#pragma once

#include <cstddef>

#include <einloom/cuda/contract/chunks.hpp>
#include <einloom/cuda/contract/ending.hpp>
#include <einloom/cuda/contract/sum_tile.hpp>
#include <einloom/cuda/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

inline constexpr int window_threads = 128, window_lanes = 4;

template <class Product>
struct window_arguments {
  static constexpr int width = Product::stage::width;
  stage_arguments<typename Product::stage, narrow> stage;
  numbering<width> strands;
  narrow extents[std::size_t{width}];
  ending_arguments<Product> ending;
};

/// A thread's sums, which are `ending.gap` apart along `Axis`.
template <class Product, int Axis>
struct window_sums {
  using sum = typename Product::sum;
  using stage = typename Product::stage;

  const window_arguments<Product>& given;
  strand<narrow, stage::width> at{};
  lanes<sum, window_lanes> sums{};

  /// A loop for each reduced axis lets the compiler take most of the guard out of the innermost.
  template <int From>
  EINLOOM_DEVICE void add_terms() {
    if constexpr (From == stage::rank) {
      EINLOOM_DEVICE_UNROLL
      for (int l = 0; l < window_lanes; ++l) {
        auto own = at;
        own.point[Axis] = smaller(at.point[Axis] + l * given.ending.gap, given.extents[Axis] - 1);
        sums.at[l] = multiply_add<sum>(factor_at<row_side>(own), factor_at<column_side>(own), sums.at[l]);
      }
    } else if constexpr ((stage::reduced >> From & 1) == 0) {
      add_terms<From + 1>();
    } else {
      at.point[From] = 0;
      EINLOOM_DEVICE_LOOP
      do {
        add_terms<From + 1>();
      } while (++at.point[From] < given.extents[From]);
    }
  }

  template <int Side>
  EINLOOM_DEVICE register_type<sum> factor_at(const strand<narrow, stage::width>& point) const {
    return convert<sum>(value_at(factor_reader<Product, Side>{given.stage}, point)).at[0];
  }
};

template <class Product, int Axis>
__global__ void __launch_bounds__(window_threads)
    window_product_kernel(const __grid_constant__ window_arguments<Product> given) {
  const auto number = static_cast<narrow>(blockIdx.x * window_threads + threadIdx.x);
  if (number >= given.strands.points) return;
  window_sums<Product, Axis> own{given};
  given.strands.template add<~Product::stage::reduced>(number, own.at.point);
  own.template add_terms<0>();
  int count = 0;
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < window_lanes; ++l)
    count += own.at.point[Axis] + l * given.ending.gap < given.extents[Axis] ? 1 : 0;
  sum_writer<Product, window_lanes>(given.ending, number, 0).put_first(count, own.sums);
}

template <class Product, int Axis>
void launch_windows(const product_survey& survey, bool fuses) {
  const index_t gap = divide_up(survey.task.extents[Axis], window_lanes);
  digits strands;
  for (int k = Product::stage::rank; k-- > 0;) {
    if (!has(Product::stage::reduced, k)) strands.push({k, k == Axis ? gap : survey.task.extents[k]});
  }
  window_arguments<Product> given{{survey.run, survey.task}, strands, {}, {survey, fuses}};
  for (int k = 0; k < Product::stage::rank; ++k)
    given.extents[k] = static_cast<narrow>(survey.task.extents[k]);
  given.ending.items = in_ending(survey.facts, strands, fuses);
  given.ending.axis = fuses ? survey.facts.ending_axes[Axis] : Axis;
  given.ending.gap = static_cast<narrow>(gap);
  launch(window_product_kernel<typename unaliased<Product>::type, Axis>,
         {divide_up(strands.points, window_threads), window_threads}, survey.run.stream, given);
}

}  // namespace einloom::detail::gpu

#endif
