// Runs the cases whose names contain the argument, or all. Without a GPU it returns 77, for "skipped", unless
// EINLOOM_REQUIRE_GPU is 1.
#include <cuda_runtime.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "checks.hpp"

namespace einloom::cases {
namespace {

struct named_case {
  const char* name;
  void (*body)();
};

std::vector<named_case>& all_cases() {
  static std::vector<named_case> all;
  return all;
}

thread_local std::vector<std::string> notes;
int checks = 0, failures = 0;

bool passes(const named_case& chosen) {
  std::printf("%s\n", chosen.name);
  std::fflush(stdout);
  checks = failures = 0;
  try {
    chosen.body();
  } catch (const std::exception& error) {
    report({false, error.what()}, "the case throws nothing", chosen.name, 0);
  }
  if (checks == 0) report(false, "the case checks something", chosen.name, 0);
  const cudaError_t status = cudaDeviceSynchronize();
  report({status == cudaSuccess, cudaGetErrorName(status)}, "the case's work finishes", chosen.name, 0);
  return failures == 0;
}

}  // namespace

bool add_case(const char* name, void (*body)()) {
  all_cases().push_back({name, body});
  return true;
}

bool report(const outcome& found, const char* text, const char* file, int line) {
  constexpr int most_shown = 10;
  __atomic_fetch_add(&checks, 1, __ATOMIC_RELAXED);
  if (found.passed || __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED) >= most_shown) return found.passed;
  std::printf("%s:%d: FAILED: %s\n", file, line, text);
  if (!found.reason.empty()) std::printf("  %s\n", found.reason.c_str());
  for (const std::string& each : notes) std::printf("  with %s\n", each.c_str());
  std::fflush(stdout);
  return false;
}

note::note(const char* format, ...) {
  char text[512];
  std::va_list values;
  va_start(values, format);
  std::vsnprintf(text, sizeof(text), format, values);
  va_end(values);
  notes.emplace_back(text);
}
note::~note() { notes.pop_back(); }

}  // namespace einloom::cases

int main(int count, char** words) {
  using namespace einloom::cases;
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess || devices == 0) {
    const char* const required = std::getenv("EINLOOM_REQUIRE_GPU");
    std::printf("there is no GPU: %s\n", cudaGetErrorString(status));
    return required != nullptr && std::strcmp(required, "1") == 0 ? 1 : 77;
  }
  int run = 0, failed = 0;
  for (const named_case& each : all_cases()) {
    if (count > 1 && std::strstr(each.name, words[1]) == nullptr) continue;
    ++run;
    failed += passes(each) ? 0 : 1;
  }
  std::printf("%d of %d cases passed\n", run - failed, run);
  return run != 0 && failed == 0 ? 0 : 1;
}
