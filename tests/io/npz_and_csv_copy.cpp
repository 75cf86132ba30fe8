// Loads .npz and CSV files and saves them again, for npz_and_csv_check.py. Each line of standard input is
// "ACTION<tab>FROM<tab>TO", and is answered by one line: the result, or the message of the io_error.
#include <cstdint>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <einloom/io.hpp>

namespace el = einloom;

namespace {

template <class T>
el::named_tensor read_array(const el::npz& file, const std::string& name) {
  if (file.shape(name).empty()) return {name, file.load<T, 0>(name)};
  return {name, file.load<T, 2>(name)};
}

void copy_npz(const std::string& from, const std::string& to, bool compress) {
  const el::npz file(from);
  std::vector<el::named_tensor> arrays;
  for (const std::string& name : file.names()) {
    arrays.push_back(file.element_type(name) == "uint8" ? read_array<std::uint8_t>(file, name)
                                                        : read_array<double>(file, name));
  }
  (compress ? el::save_npz_compressed : el::save_npz)(to, arrays);
}

template <class T>
void copy_csv(const std::string& from, const std::string& to) {
  const auto table = el::load_csv<T>(from);
  std::vector<std::string> header = {"a, \"b\"\nc", "2024", "=1+1", "\xc2\xb5m"};
  header.resize(static_cast<std::size_t>(table.extent(1)), "x");
  el::save_csv(to, table, {.header = header});
}

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string action, from, to;
    for (std::string* field : {&action, &from, &to}) std::getline(fields, *field, '\t');
    try {
      if (action == "stored" || action == "deflated") copy_npz(from, to, action == "deflated");
      if (action == "float32") copy_csv<float>(from, to);
      if (action == "float64") copy_csv<double>(from, to);
      if (action == "int64") copy_csv<std::int64_t>(from, to);
      if (action == "inspect") {
        for (const el::array_info& array : el::inspect(from)) std::cout << array << "; ";
      }
      std::cout << "ok\n";
    } catch (const el::io_error& error) {
      std::cout << error.what() << '\n';
    }
  }
}
