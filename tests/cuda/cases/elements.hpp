// Elements whose type is known only at run time. All that is done with them is compiled once, so that a file
// of cases compiles neither the interpreter nor the CPU's kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <einloom/graph/arguments.hpp>
#include <einloom/graph/graph.hpp>

#include "checks.hpp"

namespace einloom::cases {

/// Elements on the host, in row-major order.
struct elements {
  detail::dtype type;
  std::vector<index_t> shape;
  std::vector<detail::any_scalar> items;
};

/// A value passes within `absolute + relative * |wanted|`. NaN and infinities must match, and integers be
/// equal. One number gives both, and none a few roundings of the type.
struct tolerance {
  tolerance(double both = -1) : relative(both), absolute(both) {}
  tolerance(double of_wanted, double fixed) : relative(of_wanted), absolute(fixed) {}
  double relative, absolute;
};

using transfer = void (*)(void* to, const void* from, std::size_t bytes);

/// `download` is null for elements on the host.
elements fetch(const detail::tensor_data& place, detail::dtype type, std::size_t rank, transfer download);
std::vector<double> real_parts(const elements& x);
outcome close(const elements& found, const elements& wanted, tolerance allowed = {});
outcome close(const elements& found, const std::vector<double>& wanted, tolerance allowed = {});
outcome close(const std::vector<elements>& found, const std::vector<elements>& wanted,
              tolerance allowed = {});
std::vector<elements> interpret(const detail::graph& program, const std::vector<elements>& inputs,
                                const std::vector<detail::any_scalar>& params);
void fill_random(void* device_data, transfer upload, detail::dtype type, index_t count, std::uint64_t seed,
                 double low, double high);

}  // namespace einloom::cases
