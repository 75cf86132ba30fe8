// Puts a random case's operands on the device, with random strides and overlap, and compares every byte
// after.
#include "run.hpp"

#include <einloom/cuda/memory.hpp>

#include "cases.hpp"
#include "cuda/cases/checks.hpp"
#include "cuda/cases/limits.hpp"
#include "support/random_memory.hpp"

namespace einloom::cases {
namespace {

using namespace detail;
using namespace detail::testing;

/// The operands' memory after the plan has run on it.
checked_vector<bytes> run_on_device(plan_runner run, const index_values& values, const dense_arguments& given,
                                    const operand_memory& operands) {
  checked_vector<buffer> held;
  for (const bytes& each : operands.allocations) {
    held.push_back(memory<device>::allocate(each.size(), contents::unspecified));
    memory<device>::copy_from_host(held.back().data(), each.data(), each.size());
  }
  const auto view_of = [&](const tensor_site& own) {
    destination view = own.view;
    view.data = static_cast<std::byte*>(held[own.allocation].data()) + own.offset;
    return view;
  };
  std::vector<tensor_data> inputs;
  std::vector<destination> destinations;
  for (const tensor_site& own : operands.inputs) inputs.push_back(view_of(own));
  for (const tensor_site& own : operands.results) destinations.push_back(view_of(own));
  run(values, {inputs.data(), given.params.data()}, destinations.data());
  checked_vector<bytes> found = operands.allocations;
  for (index_t k = 0; k < found.count(); ++k)
    memory<device>::copy_to_host(found[k].data(), held[k].data(), found[k].size());
  return found;
}

}  // namespace

void check_plan(std::uint64_t seed, const plan& p, plan_runner run) {
  const random_case drawn = case_of(seed);
  for_each_seed(4, [&](std::uint64_t turn) {
    const note which("layout %d", static_cast<int>(turn));
    random_source random(seed << 32 | turn);
    const fewer_multiprocessors smaller_device(random.pick({1, 3, 132}));
    dense_arguments given = drawn.given;
    const checked_vector<index_t> uniform = given.uniform_values(p);
    const index_values values{&p, uniform.data()};
    const layouts allowed = turn == 0   ? layouts::contiguous_and_apart
                            : turn == 1 ? layouts::contiguous
                                        : layouts::any;
    const operand_memory operands(random, allowed, given, p, values);
    CHECK(operands.holds(run_on_device(run, values, given, operands), interpret(drawn.traced, given)));
  });
}

}  // namespace einloom::cases
