// Runs the cases of the example models on the device, and keeps their launches.
#pragma once

#include <cstddef>
#include <string>

#include "cuda/cases.hpp"
#include "models/cases.hpp"

namespace einloom::cases {

struct model_runner {
  mutable launch_log log;  ///< of one run, without what `prepare` does once

  template <class Destination, class Expression>
  void operator()(Destination&& destination, const Expression& e) const {
    const auto prepared = prepare(static_cast<Destination&&>(destination), e);
    log = launches_of([&] { prepared.run(); });
  }

  outcome launches_at_most(std::size_t count) const {
    return {log.all.size() <= count, "launched: " + log.names()};
  }
};

inline outcome matches_float64(double difference) {
  return {difference < model_checks::tolerance, "it differs by " + std::to_string(difference)};
}

}  // namespace einloom::cases

using namespace einloom::cases;
