// The rows, kernels and problems as C functions, which driver/native.py calls.
#include <cstdio>
#include <exception>
#include <sstream>
#include <string>

#include "harness/peak.hpp"
#include "harness/problem.hpp"

namespace {

void write_json(std::ostream& out, const bench::operand& operand);
void write_json(std::ostream& out, const bench::row& row);
void write_json(std::ostream& out, bench::index extent) { out << extent; }

void write_json(std::ostream& out, const bench::kernel& kernel) {
  out << R"({"peer": ")" << kernel.peer << R"(", "row": ")" << kernel.row << R"("})";
}

template <class T>
void write_json(std::ostream& out, const std::vector<T>& items) {
  out << '[';
  for (const T& item : items) {
    if (&item != items.data()) out << ", ";
    write_json(out, item);
  }
  out << ']';
}

void write_json(std::ostream& out, const bench::operand& operand) {
  constexpr const char* element_names[] = {"float32", "float64", "int64"};
  out << R"({"element": ")" << element_names[static_cast<int>(operand.element)] << R"(", "written": )"
      << (operand.role == bench::role::input ? "false" : "true") << R"(, "shape": )";
  write_json(out, operand.shape);
  out << '}';
}

void write_json(std::ostream& out, const bench::row& row) {
  out << R"({"name": ")" << row.name << R"(", "group": ")" << row.group << R"(", "title": ")" << row.title
      << R"(", "stated_size": ")" << row.size << R"(", "flops": )" << row.flops << R"(, "operands": )";
  write_json(out, row.operands);
  out << '}';
}

}  // namespace

extern "C" {

/// JSON, valid until the next call. Rows and kernels are named below by their positions in it.
const char* bench_describe() {
  static std::string text;
  std::ostringstream out;
  out << R"({"rows": )";
  write_json(out, bench::all_rows());
  out << R"(, "kernels": )";
  write_json(out, bench::all_kernels());
  out << '}';
  text = out.str();
  return text.c_str();
}

bench::problem* bench_open(std::size_t row) { return new bench::problem(bench::all_rows().at(row)); }
void bench_close(bench::problem* problem) { delete problem; }
void* bench_buffer(bench::problem* problem, int operand) { return problem->with_threads(1).buffers[operand]; }
void bench_reset(bench::problem* problem) { problem->reset(); }
double bench_error(bench::problem* problem) { return problem->error(); }
void bench_copy(bench::problem* problem, int threads, bool streaming) {
  problem->limit().run(threads, streaming);
}
double bench_flops_in_burst() { return bench::flops_in_burst(); }
void bench_multiply_and_add(int threads) { bench::multiply_and_add(threads); }

/// A kernel that throws leaves its outputs spoiled, and so fails its check.
void bench_run(bench::problem* problem, std::size_t kernel, int threads) try {
  bench::all_kernels()[kernel].run(problem->with_threads(threads));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s: %s\n", problem->definition().name.c_str(), failure.what());
}

}  // extern "C"
