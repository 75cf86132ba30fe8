// Runs an opaque stage, on the thread that evaluates.
#pragma once

#include <cstddef>

#include <einloom/cpu/arena.hpp>
#include <einloom/cpu/copy_out.hpp>
#include <einloom/cpu/worker.hpp>
#include <einloom/plan/opaque_spans.hpp>

namespace einloom::detail {

/// The size of a staging area that serves every opaque stage of a plan.
inline index_t opaque_staging_bytes(const binding& b) {
  index_t most = 0;
  for (id s = 0; s < b.program->stages.size(); ++s) most = larger(most, staging_bytes_of(b, s));
  return most;
}

/// Its staging area is the end of the shared buffers. It is a template only so that other plans skip it.
template <class Target>
void run_opaque(execution& run, id s) {
  const binding& b = run.bound;
  // An evaluation inside the function must not take the workspace, which a prepared plan may be using.
  const scratch_lease nested({}, 0);
  run_opaque_stage(
      b, s, run.uniforms, run.memory + b.shared_bytes - opaque_staging_bytes(b),
      [&](id buffer) { return b.address_of(buffer, run.memory); },
      [&](const destination& to, const tensor_data& from, int size) {
        copy_out(to, from, to.rank, size, run.table->movers_for(size));
      },
      run.table->stages[s].call);
}

}  // namespace einloom::detail
