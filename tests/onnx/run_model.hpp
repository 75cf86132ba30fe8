// Runs a converted model on raw files in the working folder, for harness.py.
#pragma once

#include <array>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include <einloom/io/converted.hpp>
#include <einloom/nn.hpp>

namespace harness {

/// A file has the extents, and then the elements.
class raw_file {
 public:
  raw_file(const char* stem, int number, const char* mode)
      : file_(std::fopen((stem + std::to_string(number)).c_str(), mode)) {
    if (file_ == nullptr) throw std::runtime_error("cannot open a file of the test");
  }
  raw_file(const raw_file&) = delete;
  raw_file& operator=(const raw_file&) = delete;
  ~raw_file() { std::fclose(file_); }

  void read(void* to, std::size_t bytes) {
    if (bytes != 0 && std::fread(to, bytes, 1, file_) != 1) throw std::runtime_error("an input is short");
  }
  void write(const void* from, std::size_t bytes) {
    if (bytes != 0 && std::fwrite(from, bytes, 1, file_) != 1) throw std::runtime_error("cannot write");
  }

 private:
  std::FILE* file_;
};

template <class T, std::size_t Rank, class Space>
einloom::tensor<T, Rank, Space> input(int number) {
  raw_file file("input", number, "rb");
  std::array<einloom::index_t, Rank> shape{};
  file.read(shape.data(), Rank * sizeof(einloom::index_t));
  auto x = einloom::empty<T>(shape);
  file.read(x.data(), static_cast<std::size_t>(x.size()) * sizeof(T));
  return einloom::to<Space>(x);
}

template <class T, std::size_t Rank, class Space>
void output(int number, const einloom::tensor<T, Rank, Space>& result) {
  raw_file file("output", number, "wb");
  const auto y = einloom::to<einloom::host>(result);
  const auto shape = y.shape();
  file.write(shape.data(), Rank * sizeof(einloom::index_t));
  file.write(y.data(), static_cast<std::size_t>(y.size()) * sizeof(T));
}

/// The program's argument says which model runs.
template <std::size_t Count>
int run_one(void (*const (&models)[Count])(), const char* argument) {
  try {
    models[std::stoul(argument)]();
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}

}  // namespace harness
