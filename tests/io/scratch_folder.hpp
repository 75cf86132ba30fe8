// A temporary folder for a test's files.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace einloom::testing {

struct scratch_folder {
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("einloom-io-" + std::to_string(::getpid()));
  std::filesystem::path file = path / "a.npy";

  scratch_folder() { std::filesystem::create_directory(path); }
  ~scratch_folder() { std::filesystem::remove_all(path); }
  auto entries() const { return std::distance(std::filesystem::directory_iterator(path), {}); }
};

inline std::string contents(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), ' ');
  std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

}  // namespace einloom::testing
