// Files as byte streams, on POSIX. A file that is written appears whole or not at all.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include <einloom/core/error.hpp>
#include <einloom/io/bytes.hpp>

namespace einloom::detail {

template <class Text>
concept string_like = std::is_convertible_v<const Text&, std::string_view>;
template <class Path>
concept path_like = requires(const Path& path) {
  std::string_view(path.native());
};

/// A parameter that takes any string, or a `std::filesystem::path` without needing its header.
struct file_path {
  template <string_like Text>
  file_path(const Text& given) : text(std::string_view(given)) {
    if (text.find('\0') != std::string::npos) throw io_error("a path cannot hold a null character");
  }
  template <path_like Path>
  file_path(const Path& given) : file_path(given.native()) {}

  std::string text;
};

/// Some systems refuse to move 2 GiB or more in one call.
inline std::size_t one_transfer(std::size_t bytes) {
  constexpr std::size_t most = std::size_t{1} << 30;
  return bytes < most ? bytes : most;
}

struct descriptor {
  descriptor() = default;
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor() {
    if (number >= 0) ::close(number);
  }

  bool open(const std::string& path, int flags, mode_t mode = 0) {
    number = ::open(path.c_str(), flags | O_CLOEXEC, mode);
    return number >= 0;
  }

  int number = -1;
};

/// An open regular file. It has no position, so several threads may read it at once.
class input_file {
 public:
  explicit input_file(const file_path& path) : name_(path.text) {
    struct stat status {};
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    if (!file_.open(name_, O_RDONLY | O_NONBLOCK) || ::fstat(file_.number, &status) != 0) {
      fail(std::strerror(errno));
    }
    if (S_ISDIR(status.st_mode)) fail("it is a directory; give the path of a file in it");
    if (!S_ISREG(status.st_mode)) fail("it is not a regular file");
    size_ = static_cast<std::uint64_t>(status.st_size);
  }

  const std::string& name() const { return name_; }
  std::uint64_t size() const { return size_; }
  int number() const { return file_.number; }

  void read(std::uint64_t offset, void* to, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes;) {
      const ssize_t count = ::pread(file_.number, static_cast<char*>(to) + done, one_transfer(bytes - done),
                                    static_cast<off_t>(offset + done));
      if (count == 0) fail("the file became shorter while it was being read");
      if (count < 0 && errno != EINTR) fail(std::strerror(errno));
      if (count > 0) done += static_cast<std::size_t>(count);
    }
  }

  [[noreturn]] void fail(const std::string& cause) const { fail_loading(name_, cause); }

 private:
  std::string name_;
  descriptor file_;
  std::uint64_t size_ = 0;
};

/// The bytes of a file from `offset` on, which is at most its size.
class file_source final : public byte_source {
 public:
  explicit file_source(const input_file& file, std::uint64_t offset = 0)
      : byte_source(file.name()), file_(file) {
    set_size(file.size() - offset);
  }

 private:
  void fetch(void* to, std::size_t bytes) override { file_.read(file_.size() - remaining(), to, bytes); }

  const input_file& file_;
};

/// Writes beside the destination, and renames on `commit`. Without a commit the destination is untouched.
/// A device or a pipe cannot be replaced, so it is written directly.
class file_sink final : public byte_sink {
 public:
  explicit file_sink(const file_path& path) : name_(path.text) {
    replaces_ = ::stat(name_.c_str(), &old_) == 0;
    if (!replaces_ && errno != ENOENT) fail(errno);
    if (replaces_ && !S_ISREG(old_.st_mode)) {
      if (!file_.open(name_, O_WRONLY)) fail(errno);
      return;
    }
    // Renaming would get round a file's being read-only.
    if (replaces_ && ::faccessat(AT_FDCWD, name_.c_str(), W_OK, AT_EACCESS) != 0) fail(errno);
    destination_ = without_links(name_);
    open_temporary();
  }

  ~file_sink() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(const void* from, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes;) {
      const ssize_t count =
          ::write(file_.number, static_cast<const char*>(from) + done, one_transfer(bytes - done));
      if (count == 0) fail(ENOSPC);
      if (count < 0 && errno != EINTR) fail(errno);
      if (count > 0) done += static_cast<std::size_t>(count);
    }
  }

  /// Allocating the blocks of a large file at once is much faster than leaving it to each write. It is only a
  /// hint: a full disk is reported by the write.
  void reserve([[maybe_unused]] std::size_t bytes) override {
#if defined(FALLOC_FL_KEEP_SIZE)
    if (temporary_.empty() || bytes < (std::size_t{1} << 20)) return;
    ::fallocate(file_.number, FALLOC_FL_KEEP_SIZE, ::lseek(file_.number, 0, SEEK_CUR),
                static_cast<off_t>(bytes));
#endif
  }

  /// Whether what has been written can still be changed, as it cannot in a pipe.
  bool can_rewrite() const { return !temporary_.empty(); }

  /// Where the bytes are until `commit`, if it `can_rewrite`.
  const std::string& temporary_path() const { return temporary_; }

  void rewrite(std::uint64_t offset, std::string_view bytes) {
    if (::lseek(file_.number, static_cast<off_t>(offset), SEEK_SET) < 0) fail(errno);
    write(bytes.data(), bytes.size());
    if (::lseek(file_.number, 0, SEEK_END) < 0) fail(errno);
  }

  void commit() {
    if (replaces_ && !temporary_.empty()) keep_permissions();
    const int number = file_.number;
    file_.number = -1;
    if (::close(number) != 0 && errno != EINTR) fail(errno);
    if (!temporary_.empty() && std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail(errno);
    temporary_.clear();
  }

 private:
  [[noreturn]] void fail(int code) const { fail_saving(name_, std::strerror(code)); }

  /// With its final slash; empty for a bare name.
  static std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

  /// Follows symbolic links, also to a file that does not exist yet.
  std::string without_links(std::string path) const {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
      char target[4096];
      const ssize_t length = ::readlink(path.c_str(), target, sizeof target);
      if (length <= 0) return path;
      path = target[0] == '/' ? std::string() : folder_of(path);
      path.append(target, static_cast<std::size_t>(length));
    }
    fail(ELOOP);
  }

  void open_temporary() {
    const std::string stem = folder_of(destination_) + ".einloom-" + std::to_string(::getpid()) + "-";
    for (int attempt = 0; file_.number < 0; ++attempt) {
      temporary_ = stem + std::to_string(attempt) + ".tmp";
      if (!file_.open(temporary_, O_WRONLY | O_CREAT | O_EXCL, replaces_ ? 0600 : 0666) && errno != EEXIST) {
        fail(errno);
      }
    }
  }

  /// As far as it may: only root can give a file away, and some file systems have no modes. If the group
  /// cannot be kept, the new group gets no more than everyone had.
  void keep_permissions() const {
    mode_t mode = old_.st_mode & 0777;
    if (::fchown(file_.number, old_.st_uid, old_.st_gid) != 0 &&
        ::fchown(file_.number, static_cast<uid_t>(-1), old_.st_gid) != 0) {
      mode &= 0707 | (mode & 07) << 3;
    }
    ::fchmod(file_.number, mode);
  }

  std::string name_, destination_, temporary_;
  struct stat old_ {};
  bool replaces_ = false;
  descriptor file_;
};

}  // namespace einloom::detail
