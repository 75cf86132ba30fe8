// The blocks of a fold's reduced axis that some results need, when the stage has a range of terms.
#pragma once

#include <einloom/cpu/job.hpp>

namespace einloom::detail {

/// It depends on the results' box and on the extents, and so not on the number of threads.
class term_blocks {
 public:
  term_blocks() = default;

  /// Blocks have at most `size` terms. The terms that every result of `kept` needs get blocks of their own,
  /// in which the mask is constant, unless that would leave a block shorter than `shortest`.
  term_blocks(const index_values& values, const stage& own, const box& kept, index_t size, index_t shortest)
      : size_(size) {
    const interval all = kept[__builtin_ctz(own.reduced)];
    const index_t extent = all.low + all.size();
    const interval begin = values.over(own.terms.begin, kept);
    const interval end = own.terms.end == none ? interval{extent, extent} : values.over(own.terms.end, kept);
    const index_t first = smaller(larger(begin.low, all.low), extent);
    const index_t last = smaller(larger(end.high, first), extent);
    const index_t all_begun = begin.high <= first ? first : larger(begin.high, first + shortest);
    const index_t none_ended = end.low >= last ? last : smaller(end.low, last - shortest);
    const bool splits = all_begun <= last && none_ended >= all_begun + 2 * shortest;
    cuts_[0] = first;
    cuts_[1] = splits ? all_begun : first;
    cuts_[2] = splits ? none_ended : first;
    cuts_[3] = last;
  }

  index_t count() const { return count_in(0) + count_in(1) + count_in(2); }

  interval operator[](index_t block) const {
    int part = 0;
    for (; block >= count_in(part); ++part) block -= count_in(part);
    const index_t low = cuts_[part] + block * size_;
    return {low, smaller(low + size_, cuts_[part + 1]) - 1};
  }

 private:
  index_t count_in(int part) const { return divide_up(cuts_[part + 1] - cuts_[part], size_); }

  index_t cuts_[4]{}, size_ = 1;
};

/// Whether a fold may leave out its mask throughout `part`.
inline bool needs_no_mask(const job& j, const box& part) {
  if (j.kernels->unmasked == nullptr) return false;
  const plan& p = *j.bound->program;
  return j.bound->values.over(p.tuples[p.accesses[j.own->accesses.first + j.own->mask].index][0], part).low >
         0;
}

}  // namespace einloom::detail
