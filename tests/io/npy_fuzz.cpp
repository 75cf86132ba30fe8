// libFuzzer target for the .npy reader. It needs no corpus: each input is also spliced into a valid file.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "npy_probe.hpp"

namespace {

void probe_with_header(const std::string& header, std::string_view data) {
  std::string file = "\x93NUMPY";
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  einloom::testing::probe_npy(file.append(header).append(data));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  const std::string line(input.substr(0, input.find('\n')));
  const int mode = data[0] % 4;
  if (mode == 0) {
    einloom::testing::probe_npy(input);
  } else if (mode == 1) {
    probe_with_header(line, input);
  } else {
    const std::size_t cut = line.find(' ');
    const std::string shape = cut == std::string::npos ? "2,3" : line.substr(cut);
    probe_with_header("{'descr':'" + line.substr(0, cut) +
                          "','fortran_order':" + (mode == 2 ? "True" : "False") + ",'shape':(" + shape + ")}",
                      input);
  }
  return 0;
}
