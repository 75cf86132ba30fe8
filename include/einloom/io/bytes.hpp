// Streams of bytes, so that a format reads and writes a file, a block of memory or a member of an archive
// alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include <einloom/core/error.hpp>

namespace einloom::detail {

/// Text from a file, made short and printable for a message.
inline std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t longest = 24;
  std::string result = "'";
  for (const char letter : text.substr(0, longest)) result += letter >= ' ' && letter <= '~' ? letter : '?';
  return result + (text.size() > longest ? "...'" : "'");
}

[[noreturn]] inline void fail_loading(const std::string& path, const std::string& cause) {
  throw io_error("cannot load '" + path + "': " + cause);
}

[[noreturn]] inline void fail_saving(const std::string& path, const std::string& cause) {
  throw io_error("cannot save '" + path + "': " + cause);
}

/// Bytes whose number is known beforehand, so that a reader can check a header's claims before it allocates.
class byte_source {
 public:
  byte_source(const byte_source&) = delete;
  byte_source& operator=(const byte_source&) = delete;

  std::uint64_t remaining() const { return remaining_; }

  /// Throws unless `bytes` more are there. `what` names the part of the format that they hold.
  void require(std::uint64_t bytes, const std::string& what) const {
    if (bytes <= remaining_) return;
    fail("the file is cut short: " + what + " needs " + std::to_string(bytes) + " bytes, but only " +
         std::to_string(remaining_) + " are left");
  }

  void read(void* to, std::size_t bytes, const char* what) {
    if (bytes > remaining_) require(bytes, what);
    if (bytes > 0) fetch(to, bytes);
    remaining_ -= bytes;
  }

  [[noreturn]] void fail(const std::string& cause) const { fail_loading(name_, part_ + cause); }

 protected:
  /// `part` starts each message, and says where in the file the bytes are.
  explicit byte_source(std::string name, std::string part = "")
      : name_(std::move(name)), part_(std::move(part)) {}
  ~byte_source() = default;

  void set_size(std::uint64_t bytes) { remaining_ = bytes; }

 private:
  /// Delivers exactly `bytes`, or throws.
  virtual void fetch(void* to, std::size_t bytes) = 0;

  std::string name_, part_;
  std::uint64_t remaining_ = 0;
};

class memory_source final : public byte_source {
 public:
  memory_source(std::string name, const void* data, std::size_t bytes)
      : byte_source(std::move(name)), next_(static_cast<const std::byte*>(data)) {
    set_size(bytes);
  }

 private:
  void fetch(void* to, std::size_t bytes) override {
    std::memcpy(to, next_, bytes);
    next_ += bytes;
  }

  const std::byte* next_;
};

class byte_sink {
 public:
  byte_sink(const byte_sink&) = delete;
  byte_sink& operator=(const byte_sink&) = delete;

  /// Takes all the bytes, or throws.
  virtual void write(const void* from, std::size_t bytes) = 0;
  /// Announces that this many bytes are about to be written.
  virtual void reserve(std::size_t) {}

 protected:
  byte_sink() = default;
  ~byte_sink() = default;
};

}  // namespace einloom::detail
