// What the one kernel of a subprogram is told. Each *piece* stands for an ordinary launch. The pieces of one
// *level* are independent, and share the grid; a barrier of the grid comes between levels.
#pragma once

#include <cstddef>

#include <einloom/cuda/execution.hpp>
#include <einloom/cuda/launch.hpp>

namespace einloom::detail::gpu {

/// Every body is made for blocks of this size.
inline constexpr int subprogram_threads = 128;
inline constexpr int prefetched_line_bytes = 128;

struct piece {
  int body, level;
  int offset;  ///< of the body's arguments
  unsigned blocks;
  unsigned first_block;  ///< the resident block that starts on it
  int kept_slot;         ///< where that one keeps its tile; `none` if it keeps nothing
};

/// In a scan a slice advances, and a carried buffer alternates with its twin.
struct moving_address {
  std::byte* first_two[2];
  index_t advance;  ///< in two steps

  EINLOOM_HD std::byte* at(index_t step) const { return first_two[step & 1] + (step >> 1) * advance; }
  EINLOOM_HD bool moves() const { return first_two[0] != first_two[1] || advance != 0; }
};

inline moving_address motion_of(std::byte* first, std::byte* second, const std::byte* third) {
  return {{first, second}, third - first};
}

/// An operand of the next level, to be fetched while `level` runs.
struct lookahead {
  moving_address from;
  unsigned lines;
  short level;
  bool is_for_next_step;
};

struct alignas(16) relocation {
  moving_address address;
  int offset;  ///< among the arguments
};

struct itinerary_head {
  static constexpr int most_pieces = 40, most_lookaheads = 16;

  int piece_count = 0, lookahead_count = 0;
  piece pieces[most_pieces];
  lookahead lookaheads[most_lookaheads];

  // The rest is for a scan, whose arguments move to shared memory so that addresses can change.
  index_t steps = 1;
  int argument_bytes = 0;
  int relocation_offset = 0, relocation_count = 0;  ///< they follow the arguments
  int shared_arguments = 0, shared_kept = 0, kept_slot_bytes = 0;
};

/// CUDA allows a kernel 32,764 bytes, and before 12.1 only 4,096.
inline constexpr int most_subprogram_bytes =
    (CUDART_VERSION >= 12010 ? 32752 : 4096) - int{sizeof(itinerary_head) + 15} / 16 * 16;

/// A shorter one is the start of a longer.
template <int Bytes>
struct itinerary {
  itinerary_head head;
  alignas(16) std::byte arguments[static_cast<std::size_t>(Bytes)];
};

class subprogram;

/// Adds the pieces of a stage, or of a nest's fused kernel, unless `to` is null. Returns the bytes of
/// workspace that they need, or `none` if a launch of its own is better.
using joiner = index_t (*)(const execution&, const stage_task&, subprogram* to);

template <class Body>
inline constexpr char tag_of = 0;

/// A program has one cooperative kernel, with all the bodies that its subprograms may need.
struct subprogram_table {
  const joiner *stages, *nests;  ///< null where there is no body
  const char* const* bodies;     ///< the `tag_of` each
  int argument_bytes;
  bool repeats;  ///< it can take all the steps of a scan
  /// On one multiprocessor.
  int (*resident_blocks)(index_t shared_bytes);
  cudaError_t (*launch)(const launch_shape&, cudaStream_t, const void* itinerary);
};

}  // namespace einloom::detail::gpu
