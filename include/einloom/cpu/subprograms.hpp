// Runs the nests of a plan in subprograms: runs of nests that share one parallel region, and leave their
// values in the cache for each other. The plan says where one must end. So does a nest that outgrows the
// cache.
#pragma once

#include <einloom/cpu/execute.hpp>
#include <einloom/plan/repeat.hpp>

namespace einloom::detail {

class subprogram_runner {
 public:
  explicit subprogram_runner(execution& run) : run_(run), p_(*run.bound.program) {}

  void operator()(id n) const { run_nest(run_, n); }

  /// `nests` are all inside `within`, and cut no repeat in it.
  void run_all(list_range nests, id within) {
    for (id first = nests.first; first < nests.end();) {
      id end = first;
      while (end < nests.end() && (end == first || continues(end)) && is_unbroken(end, within))
        end = end_of_item(end, within);
      if (end != first) {
        run_subprogram({first, end - first}, within);
        first = end;
        continue;
      }
      const id r = repeat_at(p_, first, within);
      for (index_t step = 0; step < run_.bound.values[p_.repeats[r].count]; ++step) {
        enter_step(run_.bound, r, step);
        run_all(p_.repeats[r].nests, r);
        leave_step(run_.bound, r);
      }
      first = p_.repeats[r].nests.end();
    }
  }

 private:
  bool continues(id n) const { return p_.nests[n].joined && !run_.nests[n - 1].far; }

  /// An *item* is a nest, or a whole repeat.
  id end_of_item(id n, id within) const {
    const id r = repeat_at(p_, n, within);
    return r == none ? n + 1 : p_.repeats[r].nests.end();
  }

  bool is_unbroken(id first, id within) const {
    if (repeat_at(p_, first, within) == none) return true;
    for (id n = first; n < end_of_item(first, within); ++n) {
      if (n != 0 && !continues(n)) return false;
    }
    return true;
  }

  void run_subprogram(list_range nests, id within) {
    int threads = 1;
    index_t threaded = 0;
    for (id n = nests.first; n < nests.end(); ++n) {
      threads = larger(threads, run_.nests[n].threads);
      if (run_.nests[n].threads > 1)
        threaded += p_.nests[n].within == within && p_.nests[n].stages.count == 1 ? 1 : 2;
    }
    if (threaded < 2) return for_each_due_nest(run_.bound, nests, within, *this);
    struct call {
      subprogram_runner& self;
      list_range nests;
      id within;
    } all{*this, nests, within};
    run_.table->keep_crew(
        threads, run_.resident,
        [](void* erased) {
          const call& c = *static_cast<call*>(erased);
          for_each_due_nest(c.self.run_.bound, c.nests, c.within, c.self);
        },
        &all);
  }

  execution& run_;
  const plan& p_;
};

inline void run_subprograms(execution& run, id first, id count) {
  subprogram_runner(run).run_all({first, count}, none);
}

}  // namespace einloom::detail
