#include "search/corrector.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace einloom::detail::tuning {
namespace {

using kind = directive_kind;

// Deviations: of the model's error, of the slope of real times over predicted ones, and of a measurement.
constexpr double error_spread = 0.2, slope_spread = 0.3, noise = 0.04;
/// The number of differing directives over which likeness falls by e.
constexpr double reach = 4;
/// How much slower than the default a poor schedule is says little about the good ones.
constexpr double worst = 1.2;
constexpr double suspicion = 0.1;

double covariance(double likeness, double predicted, double other) {
  return error_spread * error_spread * likeness + slope_spread * slope_spread * predicted * other;
}

}  // namespace

fingerprint::fingerprint(const candidate& directives) {
  for (directive_call call : directives.calls()) {
    const bool needs_no_body = call.kind == kind::split || call.kind == kind::reorder ||
                               call.kind == kind::fuse || call.kind == kind::parallel ||
                               call.kind == kind::serial;
    const bool places = call.kind >= kind::compute_inline && call.kind <= kind::compute_at;
    const std::size_t whole = std::hash<std::string>{}(text_of(call));
    if (!needs_no_body) structure_ = structure_ * 31 + whole;
    double size = 0;
    if (call.kind == kind::split || call.kind == kind::unroll) {
      size = std::log2(static_cast<double>(call.numbers.back())) / (call.kind == kind::split ? 4 : 2);
      call.numbers.pop_back();
    }
    marks_.push_back({std::hash<std::string>{}(text_of(call)), size, places ? 1.5 : 0.7, whole,
                      places                     ? 0.25
                      : call.kind == kind::split ? 0.06
                                                 : 0.15});
  }
  std::ranges::sort(marks_, {}, &mark::slot);
}

double fingerprint::likeness(const fingerprint& other) const {
  double distance = 0;
  auto own = marks_.begin(), theirs = other.marks_.begin();
  while (own != marks_.end() || theirs != other.marks_.end()) {
    if (theirs == other.marks_.end() || (own != marks_.end() && own->slot < theirs->slot)) {
      distance += (own++)->weight;
    } else if (own == marks_.end() || theirs->slot < own->slot) {
      distance += (theirs++)->weight;
    } else {
      distance += own->weight * std::min(std::abs(own->size - theirs->size), 1.0);
      ++own, ++theirs;
    }
  }
  return std::exp(-distance / reach);
}

corrector::corrector(std::vector<observation> seen) : seen_(std::move(seen)) {
  for (const observation& each : seen_) {
    for (const fingerprint::mark& own : each.print.marks_)
      tallies_[own.directive].runs += each.failed ? 0 : 1;
  }
  // A failure is blamed on the directives that have never been seen to work.
  const auto is_suspect = [&](const fingerprint::mark& own) { return tallies_[own.directive].runs == 0; };
  for (const observation& each : seen_) {
    const auto suspects = static_cast<double>(std::ranges::count_if(each.print.marks_, is_suspect));
    for (const fingerprint::mark& own : each.print.marks_)
      tallies_[own.directive].blame += each.failed && is_suspect(own) ? 1 / suspects : 0;
  }
  std::erase_if(seen_, [](const observation& each) { return each.failed; });
  const std::size_t n = seen_.size();
  weights_.resize(n);
  // Cholesky's factor of the covariances, a row at a time, and with it the forward substitution.
  std::vector<double> factor(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    observation& own = seen_[i];
    own.predicted = std::min(own.predicted, worst);
    weights_[i] = std::min(own.measured, worst) - own.predicted;
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = covariance(own.print.likeness(seen_[j].print), own.predicted, seen_[j].predicted);
      for (std::size_t k = 0; k < j; ++k) rest -= factor[i * n + k] * factor[j * n + k];
      factor[i * n + j] = j == i ? std::sqrt(std::max(rest, 0.0) + noise * noise) : rest / factor[j * n + j];
      if (j < i) weights_[i] -= factor[i * n + j] * weights_[j];
    }
    weights_[i] /= factor[i * n + i];
  }
  for (std::size_t i = n; i-- > 0;) {
    for (std::size_t j = i + 1; j < n; ++j) weights_[i] -= factor[j * n + i] * weights_[j];
    weights_[i] /= factor[i * n + i];
  }
}

corrector::estimate corrector::operator()(const fingerprint& print, double predicted) const {
  estimate found{predicted, 0};
  for (std::size_t k = 0; k < seen_.size(); ++k) {
    const double likeness = print.likeness(seen_[k].print);
    found.mean += weights_[k] * covariance(likeness, std::min(predicted, worst), seen_[k].predicted);
    found.likeness = std::max(found.likeness, likeness);
  }
  for (const fingerprint::mark& own : print.marks_) {
    if (const auto known = tallies_.find(own.directive); known != tallies_.end())
      found.mean += suspicion * known->second.blame;
  }
  return found;
}

double corrector::doubt(const fingerprint& print, double likeness) const {
  double novelty = 0;
  for (const fingerprint::mark& own : print.marks_) {
    const auto known = tallies_.find(own.directive);
    const int runs = known == tallies_.end() ? 0 : known->second.runs;
    novelty = std::max(novelty, own.novelty / (1 + 2 * runs));
  }
  // It stops growing at about one directive's distance, or useless directives would pile up for their
  // strangeness.
  return std::max(error_spread / 2 * std::sqrt(1 - std::pow(std::max(likeness, 0.8), 2)), novelty);
}

void corrector::expect(const fingerprint& print) {
  for (const fingerprint::mark& own : print.marks_) ++tallies_[own.directive].runs;
}

}  // namespace einloom::detail::tuning
