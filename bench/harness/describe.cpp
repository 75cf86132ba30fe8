// Writes rows and kernels as JSON.
#include "harness/describe.hpp"

#include <sstream>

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
  constexpr const char* element_names[] = {"float32", "float64", "int64", "float16", "bfloat16"};
  out << R"({"element": ")" << element_names[static_cast<int>(operand.element)] << R"(", "written": )"
      << (operand.role == bench::role::input ? "false" : "true") << R"(, "shape": )";
  write_json(out, operand.shape);
  out << '}';
}

void write_json(std::ostream& out, const bench::row& row) {
  out << R"({"name": ")" << row.name << R"(", "group": ")" << row.group << R"(", "title": ")" << row.title
      << R"(", "stated_size": ")" << row.size << R"(", "flops": )" << row.flops << R"(, "traffic": )"
      << row.traffic() << R"(, "operands": )";
  write_json(out, row.operands);
  out << '}';
}

}  // namespace

std::string bench::describe(const std::vector<row>& rows) {
  std::ostringstream out;
  out << R"({"rows": )";
  write_json(out, rows);
  out << R"(, "kernels": )";
  write_json(out, all_kernels());
  out << '}';
  return out.str();
}
