// Chooses each seed's family of graphs and its sizes.
#include "cases.hpp"

#include "support/random_network.hpp"
#include "support/random_stencil.hpp"

namespace einloom::cases {

detail::testing::random_case case_of(std::uint64_t seed) {
  using namespace detail::testing;
  random_source random(seed);
  switch (seed % 8) {
    case 0:
    case 1: return random_graph(random, 6, 150);
    case 2:
    case 3: return random_graph(random, 70, 1500);
    case 4: return random_graph(random, random.pick({300, 6000}), 20000);
    case 5: return random_stencils(random, 24, 200);
    case 6: return random_stencils(random, 300, 3000);
    default: return random_network(random, random.pick({6, 24, 40}));
  }
}

}  // namespace einloom::cases
