// A temporary folder for a test's files.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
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

inline void write_file(const std::filesystem::path& path, const std::string& bytes) {
  // ext4 waits for the disk when a file is truncated and written again.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
}

/// While it lives, writing past `bytes` fails, as it would on a full disk.
class file_size_limit {
 public:
  explicit file_size_limit(rlim_t bytes) {
    ::getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit lower{bytes, old_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &lower);
  }
  ~file_size_limit() {
    ::setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit old_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

}  // namespace einloom::testing
