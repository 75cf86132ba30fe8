// Loads safetensors files and saves them again, for safetensors_package_check.py. Each line of standard input
// is "TYPE<tab>FROM<tab>TO", and is answered by "ok" or by the message of the io_error. The type "own" keeps
// each tensor's, and "none" only opens the file.
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <einloom/io/safetensors.hpp>

namespace el = einloom;

template <class T, std::size_t Rank = 0>
el::named_tensor read_tensor(const el::safetensors& file, const std::string& name) {
  if constexpr (Rank < 2) {
    if (file.shape(name).size() != Rank) return read_tensor<T, Rank + 1>(file, name);
  }
  return {name, file.view<T, Rank>(name)};
}

void copy_file(const std::string& wanted, const std::string& from, const std::string& to) {
  const el::safetensors file(from);
  if (wanted == "none") return;
  std::vector<el::named_tensor> tensors;
  for (const std::string& name : file.names()) {
    for (int number = 0; number < el::detail::dtype_count; ++number) {
      const auto type = static_cast<el::detail::dtype>(number);
      if ((wanted == "own" ? file.element_type(name) : wanted) != el::detail::name_of(type)) continue;
      el::detail::visit_dtype(
          type, [&]<class T>(std::type_identity<T>) { tensors.push_back(read_tensor<T>(file, name)); });
    }
  }
  el::save_safetensors(to, tensors, file.metadata());
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string type, from, to;
    for (std::string* field : {&type, &from, &to}) std::getline(fields, *field, '\t');
    try {
      copy_file(type, from, to);
      std::cout << "ok\n";
    } catch (const el::io_error& error) {
      std::cout << error.what() << '\n';
    }
  }
}
