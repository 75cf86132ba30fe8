// Google Benchmark program: the small rows, named ROW/PEER.
#include <thread>

#include "small/cases.hpp"

int main(int argc, char** argv) {
  // Until a process has had a second thread, the C++ runtime counts references without atomics.
  std::thread([] {}).join();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  return bench::small::any_wrong ? 1 : 0;
}
