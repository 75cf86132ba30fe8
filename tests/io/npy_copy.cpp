// Loads .npy files and saves them again, for npy_numpy_check.py. Each line of standard input is
// "TYPE<tab>RANK<tab>FROM<tab>TO", and is answered by "ok" or by the message of the io_error.
#include <iostream>
#include <sstream>
#include <string>

#include <einloom/io/npy.hpp>

namespace el = einloom;

template <class T, std::size_t Rank = 0>
void copy_file(std::size_t rank, const std::string& from, const std::string& to) {
  if constexpr (Rank < 3) {
    if (rank != Rank) return copy_file<T, Rank + 1>(rank, from, to);
  }
  el::save_npy(to, el::load_npy<T, Rank>(from));
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string name, rank, from, to;
    for (std::string* field : {&name, &rank, &from, &to}) std::getline(fields, *field, '\t');
    try {
      for (int number = 0; number < el::detail::dtype_count; ++number) {
        const auto type = static_cast<el::detail::dtype>(number);
        if (name != el::detail::name_of(type)) continue;
        el::detail::visit_dtype(
            type, [&]<class T>(std::type_identity<T>) { copy_file<T>(std::stoul(rank), from, to); });
      }
      std::cout << "ok\n";
    } catch (const el::io_error& error) {
      std::cout << error.what() << '\n';
    }
  }
}
