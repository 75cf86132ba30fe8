// libFuzzer target for the zip reader, and for headers of .npy members of any type.
#include <cstddef>
#include <cstdint>
#include <string>

#include <einloom/io/npz.hpp>

#include "fuzz_file.hpp"

namespace el = einloom;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const el::npz file(el::testing::file_holding({reinterpret_cast<const char*>(data), size}));
  for (const std::string& name : file.names()) {
    if (file.shape(name).size() == 2) file.load<float, 2>(name);
  }
  return 0;
} catch (const el::io_error&) {
  return 0;
}
