// Named cases that register themselves, and checks that say where they failed. `main` is in main.cpp.
#pragma once

#include <exception>
#include <string>

namespace einloom::cases {

/// A truth, and if it is false the reason.
struct outcome {
  outcome(bool passes, std::string why = {}) : passed(passes), reason(static_cast<std::string&&>(why)) {}
  explicit operator bool() const { return passed; }

  bool passed;
  std::string reason;
};

bool add_case(const char* name, void (*body)());
bool report(const outcome& found, const char* text, const char* file, int line);

/// While it lives, a failure also prints this, as in `const note shape("%d by %d", rows, columns)`.
struct note {
  __attribute__((format(printf, 2, 3))) explicit note(const char* format, ...);
  note(const note&) = delete;
  ~note();
};

/// Whether `run` throws an `Error` whose message has `words`.
template <class Error, class Run>
outcome throws(const char* words, Run run) {
  try {
    run();
  } catch (const Error& error) {
    return {std::string(error.what()).find(words) != std::string::npos,
            std::string("it says: ") + error.what()};
  }
  return {false, "nothing was thrown"};
}

}  // namespace einloom::cases

#define EINLOOM_CASE_JOIN(a, b) a##b
#define EINLOOM_CASE_AT(name, line)                                    \
  static void EINLOOM_CASE_JOIN(case_, line)();                        \
  [[maybe_unused]] static const bool EINLOOM_CASE_JOIN(added_, line) = \
      einloom::cases::add_case(name, EINLOOM_CASE_JOIN(case_, line));  \
  static void EINLOOM_CASE_JOIN(case_, line)()

#define CASE(name) EINLOOM_CASE_AT(name, __COUNTER__)
/// Takes a `bool` or an `outcome`, and returns whether it held. The case goes on.
#define CHECK(...) einloom::cases::report((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
