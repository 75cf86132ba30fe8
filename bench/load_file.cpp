// Loads one file once, and prints the seconds that took and how many bytes it raised the peak of the
// process's resident memory by. The format is the path's suffix, and the array in an archive is "x".
//
//   load_file float32|float64|int64 PATH [COPY.npy]
#include <chrono>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>

#include <einloom/io.hpp>

#include "harness/resident.hpp"

namespace el = einloom;

namespace {

template <class T>
el::tensor<T, 2> load(const std::string& path) {
  if (path.ends_with(".npy")) return el::load_npy<T, 2>(path);
  if (path.ends_with(".npz")) return el::npz(path).load<T, 2>("x");
  if (path.ends_with(".safetensors")) return el::safetensors(path).load<T, 2>("x");
  return el::load_csv<T>(path);
}

template <class T>
void measure(const std::string& path, const char* copy) {
  const std::int64_t before = bench::status_bytes("VmRSS:");
  const auto start = std::chrono::steady_clock::now();
  const auto x = load<T>(path);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << time.count() << ' ' << bench::status_bytes("VmHWM:") - before << '\n';
  if (copy != nullptr) el::save_npy(copy, x);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4)
    throw std::runtime_error("usage: load_file float32|float64|int64 PATH [COPY.npy]");
  const std::string type = argv[1];
  (type == "float32"   ? measure<float>
   : type == "float64" ? measure<double>
                       : measure<std::int64_t>)(argv[2], argv[3]);
} catch (const std::exception& problem) {
  std::cerr << "load_file: " << problem.what() << '\n';
  return 1;
}
