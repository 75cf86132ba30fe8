// Finds the device on which a small row is launched as the large one is, and writes the emulator's counts.
#include "gpu/counts.hpp"

#include <algorithm>
#include <list>
#include <span>
#include <sstream>
#include <vector>

#include "gpu/problem.hpp"
#include "gpu/rows.hpp"
#include "tests/cuda/cases/limits.hpp"

namespace bench {
namespace {

namespace emulator = einloom::emulator;
using launches = std::vector<emulator::launch_record>;

// Python's peers read and write the emulated memory themselves, so no work may be left waiting.
[[maybe_unused]] const bool configured = [] {
  emulator::settings().defers = emulator::settings().finds_races = false;
  return true;
}();

launches log_of(const kernel& counted, const arguments& operands, bool runs) {
  emulator::settings().skips_kernels = !runs;
  emulator::settings().counts = runs;
  emulator::start_log();
  counted.run(operands);
  return emulator::finish_log();
}

/// What would be launched at that size, once any weights have been packed.
launches planned(const kernel& counted, scale size) {
  // Packed weights are known by the address of their operand, so no other row may get this one's.
  static std::list<row> rows;
  const std::vector<row> all = gpu_rows(size);
  const row& own = rows.emplace_back(*std::ranges::find(all, counted.row, &row::name));
  std::vector<device_buffer> buffers;
  std::vector<void*> pointers;
  for (const operand& next : own.operands)
    pointers.push_back(buffers.emplace_back(allocate_on_device(next.bytes())).get());
  const arguments operands{own.operands.data(), pointers.data(), 1};
  log_of(counted, operands, false);
  return log_of(counted, operands, false);
}

/// A launch of a few blocks only merges the parts of a sum, and its threads follow their number.
bool alike(const emulator::launch_record& small, const emulator::launch_record& full) {
  return small.symbol == full.symbol &&
         (full.blocks < 64 || (small.threads == full.threads && small.shared_bytes == full.shared_bytes));
}

/// 0 if there is no such number.
int multiprocessors_for(const kernel& counted, const launches& full) {
  for (const int count : {1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 132}) {
    const einloom::cases::fewer_multiprocessors device(count);
    if (std::ranges::equal(planned(counted, scale::emulated), full, alike)) return count;
  }
  return 0;
}

void write_json(std::ostream& out, const char* name, const emulator::global_traffic& t) {
  out << R"(, ")" << name << R"(": {"bytes": )" << t.bytes << R"(, "requests": )" << t.requests
      << R"(, "sectors": )" << t.sectors << R"(, "distinct_sectors": )" << t.distinct_sectors << '}';
}

void write_json(std::ostream& out, const char* name, const emulator::shared_traffic& t) {
  out << R"(, ")" << name << R"(": {"bytes": )" << t.bytes << R"(, "wavefronts": )" << t.wavefronts
      << R"(, "ideal_wavefronts": )" << t.ideal_wavefronts << '}';
}

void write_json(std::ostream& out, const emulator::launch_record& launch) {
  out << R"({"name": ")" << launch.name << R"(", "symbol": ")" << launch.symbol << R"(", "blocks": )"
      << launch.blocks << R"(, "threads": )" << launch.threads << R"(, "shared_bytes": )"
      << launch.shared_bytes;
  write_json(out, "read", launch.counted.read);
  write_json(out, "written", launch.counted.written);
  write_json(out, "shared_read", launch.counted.shared_read);
  write_json(out, "shared_written", launch.counted.shared_written);
  out << '}';
}

void write_json(std::ostream& out, std::span<const emulator::launch_record> all) {
  out << '[';
  for (const emulator::launch_record& launch : all) {
    if (&launch != all.data()) out << ", ";
    write_json(out, launch);
  }
  out << ']';
}

}  // namespace

std::string count_launches(const kernel& counted, const arguments& operands) {
  const launches full = planned(counted, scale::full);
  const int multiprocessors = multiprocessors_for(counted, full);
  const einloom::cases::fewer_multiprocessors device(std::max(multiprocessors, 1));
  const std::size_t own = planned(counted, scale::emulated).size();
  const launches all = log_of(counted, operands, true);
  std::ostringstream out;
  out << R"({"as_at_full_size": )" << (multiprocessors != 0 ? "true" : "false") << R"(, "full": )";
  write_json(out, full);
  out << R"(, "launches": )";
  // Any launches before its own have packed the weights.
  write_json(out, std::span(all).last(own));
  out << '}';
  return out.str();
}

}  // namespace bench
