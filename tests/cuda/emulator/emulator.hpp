// What a test can ask of the emulator: its settings, and a log of launches with their counts.
// A fault in a kernel is printed, and ends the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace einloom::emulator {

struct options {
  int devices = 2;
  std::size_t device_bytes = std::size_t{80} << 30;
  /// Otherwise work runs as soon as it is queued.
  bool defers = true;
  /// Kernels may touch memory that CUDA did not allocate. Only AddressSanitizer knows its bounds.
  bool allows_host_memory = false;
  /// Host code may run a device function that only loads and stores, as Thrust does on the CPU.
  bool host_is_device = false;
  bool finds_races = true;
  bool runs_last_block_first = false;
  /// What every kernel is taken to need for each thread, where its resident blocks are counted.
  int registers = 255;
  /// Fills in the `traffic` of each logged launch, which takes time.
  bool counts = false;
  /// Kernels are logged, but do not run, so that any size is quick.
  bool skips_kernels = false;
};

/// Change these only while no work is queued.
options& settings();

/// A request is one instruction of one warp. Lanes are matched by how often they have passed the access since
/// they last met, so requests and wavefronts are estimates where a warp diverges.
struct global_traffic {
  std::int64_t bytes = 0, requests = 0;
  std::int64_t sectors = 0;           ///< of 32 bytes, summed over requests
  std::int64_t distinct_sectors = 0;  ///< in the whole launch: what a perfect cache would move

  double sectors_per_request() const {
    return requests == 0 ? 0 : static_cast<double>(sectors) / static_cast<double>(requests);
  }
};

struct shared_traffic {
  std::int64_t bytes = 0, requests = 0;
  std::int64_t wavefronts = 0, ideal_wavefronts = 0;  ///< they differ by the bank conflicts
};

struct traffic {
  global_traffic read, written;
  shared_traffic shared_read, shared_written;
  std::int64_t barriers = 0;           ///< one for each block that passes one
  std::int64_t shuffles = 0, mma = 0;  ///< one for each warp
  std::int64_t grid_barriers = 0;      ///< one for the whole grid
  std::int64_t prefetches = 0;         ///< one for each thread
  std::int64_t atomics = 0;            ///< one for each thread
};

struct launch_record {
  std::string name;    ///< without scopes and template arguments, as in `map_kernel`
  std::string symbol;  ///< mangled
  std::int64_t blocks = 0, threads = 0, shared_bytes = 0;
  traffic counted;
};

/// Both first finish all queued work. The log has the launches that ran in between, in that order.
void start_log();
std::vector<launch_record> finish_log();

/// How often the runtime's function of this name has been called.
std::int64_t calls_of(const char* call);

/// Device and managed memory whose free has not run, on all devices.
std::size_t allocated_bytes();

}  // namespace einloom::emulator
