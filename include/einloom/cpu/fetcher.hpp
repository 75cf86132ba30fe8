// The two ways in which a body fetches a block's `lookahead` streams while it computes.
#pragma once

#include <cstdint>

#include <einloom/cpu/block.hpp>
#include <einloom/graph/index.hpp>

namespace einloom::detail {

EINLOOM_INLINE void fetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

/// For light code, and for short rows: a few lines now and then. The streams stay in memory, which leaves
/// the registers to the operands.
class burst_fetcher {
 public:
  static constexpr index_t period = rows_at_once;

  EINLOOM_INLINE explicit burst_fetcher(block& work)
      : ahead_(work.ahead),
        owed_(work.ahead[0].step == 0 ? index_min : -period / 2),
        skips_(work.ahead[0].skip != 0) {}

  /// `vectors` is at most the period.
  EINLOOM_INLINE void count(index_t vectors) {
    if (__builtin_expect((owed_ += vectors) < 0, 1)) return;
    owed_ -= period;
    for (lookahead* stream = ahead_; stream->step != 0; ++stream) {
      const std::uintptr_t end = stream->at + static_cast<std::uintptr_t>(stream->step * period);
      for (std::uintptr_t at = stream->at; at < end; at += 64) fetch(at);
      stream->at = end;
    }
  }
  EINLOOM_INLINE void skip(index_t rows) {
    if (!skips_) return;
    for (lookahead* stream = ahead_; stream->step != 0; ++stream)
      stream->at += static_cast<std::uintptr_t>(stream->skip * rows);
  }

  EINLOOM_INLINE void finish(block&) const {}

 private:
  lookahead* ahead_;
  index_t owed_;
  bool skips_;
};

/// For heavy code, whose long chains a burst would interrupt: a little with every vector.
class steady_fetcher {
 public:
  EINLOOM_INLINE explicit steady_fetcher(const block& work) : given_(work.ahead) {
    EINLOOM_UNROLL
    for (int k = 0; k < lookahead_count; ++k) {
      ahead_[k] =
          work.ahead[k].step != 0 ? work.ahead[k] : lookahead{reinterpret_cast<std::uintptr_t>(&work), 0, 0};
    }
  }

  EINLOOM_INLINE void count(index_t vectors) {
    if (ahead_[0].step == 0) return;
    EINLOOM_UNROLL
    for (lookahead& stream : ahead_) {
      // Two vectors are seldom more than a line.
      for (index_t left = vectors; left > 0; left -= 2)
        fetch(stream.at += static_cast<std::uintptr_t>(stream.step * (left > 1 ? 2 : 1)));
    }
  }

  EINLOOM_INLINE void skip(index_t rows) {
    EINLOOM_UNROLL
    for (int k = 0; k < lookahead_count; ++k)
      ahead_[k].at += static_cast<std::uintptr_t>(given_[k].skip * rows);
  }
  EINLOOM_INLINE void finish(block& work) const {
    EINLOOM_UNROLL
    for (int k = 0; k < lookahead_count; ++k) work.ahead[k].at = ahead_[k].at;
  }

 private:
  const lookahead* given_;
  lookahead ahead_[lookahead_count];
};

}  // namespace einloom::detail
