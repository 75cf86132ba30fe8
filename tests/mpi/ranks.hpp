// What the cases on several ranks share.
#pragma once

#include <cmath>
#include <string>

#include <einloom/mpi.hpp>

#include "support/random.hpp"

namespace el = einloom;

namespace ranks {

using el::index_t;

inline int own() { return el::mpi::grid(MPI_COMM_WORLD).rank(); }
inline int count() { return el::mpi::grid(MPI_COMM_WORLD).size(); }

/// Small whole numbers, so that sums are exact in any order. All ranks get the same.
template <class T, class... Extents>
el::tensor<T, sizeof...(Extents)> numbers(std::uint64_t seed, Extents... extents) {
  el::detail::testing::random_source random(seed);
  auto x = el::empty<T>(extents...);
  for (T& each : x) each = static_cast<T>(random.between(-8, 8));
  return x;
}

template <class T, class U, std::size_t Rank>
bool near(const el::tensor<T, Rank>& found, const el::tensor<U, Rank>& wanted, double tolerance = 0) {
  bool right = found.shape() == wanted.shape();
  for (index_t k = 0; right && k < found.size(); ++k) {
    const auto a = static_cast<double>(found.data()[k]), b = static_cast<double>(wanted.data()[k]);
    right = std::abs(a - b) <= tolerance * (1 + std::abs(b)) || (std::isnan(a) && std::isnan(b));
  }
  return right;
}

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// While it lives, the smallest blocks are cut into an interior and edges, and messages into a few bytes.
class small_limits {
 public:
  small_limits() {
    team_->most_message_bytes = 48;
    el::detail::sharding::evaluation_memo::of(*team_).least_overlapped_bytes = 0;
  }
  small_limits(const small_limits&) = delete;
  small_limits& operator=(const small_limits&) = delete;
  ~small_limits() {
    team_->most_message_bytes = usual_;
    team_->memo = nullptr;
  }

 private:
  std::shared_ptr<el::detail::sharding::process_team> team_ =
      el::detail::sharding::process_team::of(MPI_COMM_WORLD);
  index_t usual_ = team_->most_message_bytes;
};

}  // namespace ranks
