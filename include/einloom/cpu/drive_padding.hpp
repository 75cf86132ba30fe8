// Drives a stage that only copies a read into scratch, with zeros where its guard fails. The interior moves
// straight from one layout to the other, and the slabs around it are filled.
#pragma once

#include <cstddef>

#include <einloom/cpu/boundary.hpp>
#include <einloom/cpu/copy_out.hpp>

namespace einloom::detail {

constexpr bool only_pads(const plan& p, const stage& s) {
  if (s.kind != body::map || s.code.count != 2 || s.read_count != 1 || s.running != reducer::nothing)
    return false;
  const access& read = p.accesses[s.accesses.first];
  return read.buffer != none && read.looked_up == 0 && read.guard != one &&
         p.is_scratch(p.accesses[s.accesses.first + 1]);
}

class padder {
 public:
  explicit padder(const job& j)
      : job_(j), b_(*j.bound), p_(*b_.program), read_(j.own->accesses.first), rank_(p_.rank_of(*j.own)) {
    const box& interior = b_.stages[j.own - p_.stages.begin()].interior;
    for (int k = 0; k < rank_; ++k)
      inside_[k] = {larger(interior[k].low, j.region[k].low), smaller(interior[k].high, j.region[k].high)};
  }

  /// Whether the read is plain inside the interior, and gives nothing outside it.
  bool can_pad() const {
    bool can = b_.accesses[read_].has_interior && !b_.nests[job_.own->nest].ragged && !inside_.empty(rank_);
    if (can)
      each_slab(
          [&](const box& slab) { can = can && b_.values.over(p_.accesses[read_].guard, slab).high == 0; });
    return can;
  }

  void fill_slabs() const {
    static constexpr std::byte nothing[sizeof(any_scalar)]{};
    each_slab([&](const box& slab) { copy(slab, {const_cast<std::byte*>(nothing), {}, {}}); });
  }

  /// Copies one of `shares` of the interior, which is cut along the outermost axis that is long enough.
  void copy_share(int share, int shares) const {
    box part = inside_;
    int axis = 0;
    while (axis + 1 < rank_ && part[axis].size() < 8 * index_t{shares}) ++axis;
    const interval all = part[axis];
    part[axis] = {all.low + share_start(all.size(), share, shares),
                  all.low + share_start(all.size(), share + 1, shares) - 1};
    if (!part.empty(rank_)) copy(part, view_of(read_, part));
  }

 private:
  template <class Visit>
  void each_slab(Visit visit) const {
    box rest = job_.region;
    for (int k = 0; k < rank_; ++k) {
      const interval sides[] = {{rest[k].low, inside_[k].low - 1}, {inside_[k].high + 1, rest[k].high}};
      for (const interval side : sides) {
        rest[k] = side;
        if (side.size() != 0) visit(rest);
      }
      rest[k] = inside_[k];
    }
  }

  tensor_data view_of(id a, const box& part) const {
    const buffer_base& base = job_.bases[p_.accesses[a].buffer];
    const affine_form& form = b_.accesses[a].form;
    tensor_data view{base.data + (form.at(part, rank_) - base.origin) * size_of(p_.accesses[a].type), {}, {}};
    for (int k = 0; k < rank_; ++k) {
      view.shape[k] = part[k].size();
      view.strides[k] = form.steps[k];
    }
    return view;
  }

  void copy(const box& part, const tensor_data& from) const {
    const int size = size_of(p_.accesses[read_].type);
    copy_out({view_of(read_ + 1, part), rank_}, from, rank_, size, job_.table->movers_for(size));
  }

  const job& job_;
  const binding& b_;
  const plan& p_;
  id read_;
  int rank_;
  box inside_{};
};

inline void drive_padding(job& j, team* helpers) {
  const padder work(j);
  if (!work.can_pad() || j.bound->program->rank_of(*j.own) == 0) return drive_bounded_map(j, helpers);
  work.fill_slabs();
  if (helpers == nullptr) return work.copy_share(0, 1);
  helpers->run(j, [](job& own, int thread, int threads) { padder(own).copy_share(thread, threads); });
}

}  // namespace einloom::detail
