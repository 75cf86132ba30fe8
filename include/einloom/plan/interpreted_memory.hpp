// The buffers of the plan's interpreter, which know what has been written, and how they change from step to
// step.
#pragma once

#include <utility>

#include <einloom/graph/interpret.hpp>
#include <einloom/plan/plan.hpp>

namespace einloom::detail {

struct interpreted_buffer {
  dense_values values;
  checked_vector<index_t> written_by;  ///< for each element, a tile or `none`
  index_t computed = 0;
};

/// Here a slice is a copy, which goes back to its whole if the step has written it.
class interpreted_memory {
 public:
  interpreted_memory(const plan& p, const index_values& values) : p_(p), values_(values) {}

  interpreted_buffer& operator[](id k) { return buffers_[k]; }
  const interpreted_buffer& operator[](id k) const { return buffers_[k]; }

  void start(const dense_arguments& given) {
    buffers_ = checked_vector<interpreted_buffer>::filled(p_.buffers.size());
    for (id k = 0; k < p_.buffers.size(); ++k) {
      const plan_buffer& own = p_.buffers[k];
      if (own.kind == buffer_kind::result || own.kind == buffer_kind::temporary)
        allocate(k, values_.whole(own.shape));
      if (own.kind != buffer_kind::input) continue;
      buffers_[k].values = given.inputs[own.slot];
      buffers_[k].written_by = checked_vector<index_t>::filled(buffers_[k].values.items.count());
    }
  }

  void allocate(id k, const box& region) {
    interpreted_buffer& own = buffers_[k];
    own.values = dense_values(p_.buffers[k].type, p_.tuples[p_.buffers[k].shape].size, region);
    own.written_by = checked_vector<index_t>::filled(own.values.items.count(), none);
  }

  void enter_step(id r, index_t step) {
    for (id k = 0; k < p_.buffers.size(); ++k) {
      const plan_buffer& own = p_.buffers[k];
      if (renewing_repeat(k) != r) continue;
      allocate(k, values_.whole(own.shape));
      if (own.kind != buffer_kind::slice || own.stage != none) continue;
      for_each_in_slice(buffers_[k].values, buffers_[own.whole].values, own.along, step,
                        [&](index_t here, index_t there) { copy(k, here, own.whole, there); });
    }
  }

  void leave_step(id r, index_t step) {
    for (id k = 0; k < p_.buffers.size(); ++k) {
      const plan_buffer& own = p_.buffers[k];
      if (own.repeat == r && own.twin > k) std::swap(buffers_[k], buffers_[own.twin]);
      if (own.repeat != r || own.kind != buffer_kind::slice || own.stage == none) continue;
      for_each_in_slice(buffers_[k].values, buffers_[own.whole].values, own.along, step,
                        [&](index_t here, index_t there) { copy(own.whole, there, k, here); });
    }
  }

 private:
  /// The repeat each of whose steps fills buffer `k` anew, or a negative number.
  id renewing_repeat(id k) const {
    const plan_buffer& own = p_.buffers[k];
    if (own.kind != buffer_kind::temporary) return own.repeat;
    const id writer = p_.nests[p_.stages[own.stage].nest].within;
    return p_.accesses[own.write].buffer == k ? writer : p_.repeats[writer].parent;
  }

  void copy(id to, index_t place, id from, index_t source) {
    buffers_[to].values.items[place] = buffers_[from].values.items[source];
    buffers_[to].written_by[place] = buffers_[from].written_by[source];
  }

  const plan& p_;
  const index_values& values_;
  checked_vector<interpreted_buffer> buffers_;
};

}  // namespace einloom::detail
