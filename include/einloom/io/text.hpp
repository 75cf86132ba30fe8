// Reads a text file a piece at a time, in UTF-8 or its own 8-bit code, and counts its lines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <einloom/core/config.hpp>
#include <einloom/io/file.hpp>

namespace einloom::detail {

constexpr bool is_line_end(int letter) { return letter == '\n' || letter == '\r'; }
constexpr bool is_blank(int letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_digit(int letter) { return letter >= '0' && letter <= '9'; }

/// How many bytes follow a line's end and are not one. It also reads the byte before `at`.
inline index_t count_line_starts(const char* at, const char* end) {
  using letters = signed char __attribute__((vector_size(16)));
  constexpr int lanes = 16, steps = 32;
  index_t count = 0;
  while (end - at >= lanes * steps) {
    letters found{}, before{}, here{};
    for (int step = 0; step < steps; ++step, at += lanes) {
      std::memcpy(&before, at - 1, lanes);
      std::memcpy(&here, at, lanes);
      found -= ((before == '\n') | (before == '\r')) & ~((here == '\n') | (here == '\r'));
    }
    for (int lane = 0; lane < lanes; ++lane) count += found[lane];
  }
  for (; at != end; ++at) count += is_line_end(at[-1]) && !is_line_end(*at);
  return count;
}

/// So many bytes may be read from the null character that ends a text.
inline constexpr std::size_t text_padding = 8;

/// A line ends with LF, CRLF or CR. A null character follows what is buffered, so that a scan stops there.
class text_reader {
 public:
  static constexpr int end_of_text = -1;
  static constexpr std::size_t longest_look_ahead = 64;

  /// Starts at line `first_line`, counted from 1.
  explicit text_reader(const input_file& file, index_t first_line = 1)
      : file_(file),
        piece_(static_cast<std::size_t>(std::min<std::uint64_t>(file.size(), 1 << 16))),
        buffer_(2 * piece_ + longest_look_ahead + text_padding) {
    find_encoding();
    while (line_ < first_line && peek() != end_of_text) skip_line();
  }
  text_reader(const text_reader&) = delete;
  text_reader& operator=(const text_reader&) = delete;

  index_t line() const { return line_; }
  /// How much text, in its 8-bit form, has been passed.
  std::uint64_t bytes_read() const { return buffered_ - static_cast<std::uint64_t>(end_ - next_); }

  int peek() { return next_ != end_ || refill() ? static_cast<unsigned char>(*next_) : end_of_text; }
  bool at_line_end() { return is_line_end(peek()) || peek() == end_of_text; }

  /// All that is buffered, which is at least `least` bytes unless the text ends first.
  std::string_view ahead(std::size_t least = 1) {
    while (static_cast<std::size_t>(end_ - next_) < least && refill()) continue;
    return {next_, static_cast<std::size_t>(end_ - next_)};
  }
  /// The bytes must be buffered, and end as many `lines`.
  void advance(std::size_t bytes = 1, index_t lines = 0) {
    next_ += bytes;
    line_ += lines;
  }

  void end_line() {
    const int letter = peek();
    if (letter == end_of_text) return;
    ++next_;
    ++line_;
    if (letter == '\r' && peek() == '\n') ++next_;
  }

  /// Goes past the line's end, and returns up to `most` bytes from its start.
  std::string skip_line(std::size_t most = 0) {
    std::string start;
    while (!at_line_end()) {
      const std::size_t length = std::max<std::size_t>(std::strcspn(next_, "\r\n"), 1);
      start.append(next_, std::min(length, most - start.size()));
      next_ += length;
    }
    end_line();
    return start;
  }

  /// Uses up the text from the start of a line, and returns how many lines of it are not empty.
  index_t count_filled_lines() {
    index_t count = 0;
    for (bool at_start = true; peek() != end_of_text; next_ = end_) {
      count += (at_start && !is_line_end(*next_)) + count_line_starts(next_ + 1, end_);
      at_start = is_line_end(end_[-1]);
    }
    return count;
  }

  [[noreturn]] void fail(index_t line, const std::string& cause) const {
    file_.fail("line " + std::to_string(line) + cause);
  }

 private:
  /// By the byte order mark. Without one, UTF-16 shows in the zeros of its first two letters.
  void find_encoding() {
    using namespace std::string_view_literals;
    char bytes[4] = {1, 1, 1, 1};
    file_.read(0, bytes, std::min(piece_, sizeof bytes));
    const std::string_view start(bytes, sizeof bytes);
    if (start.starts_with("\xef\xbb\xbf")) {
      offset_ = 3;
    } else if (start == "\xff\xfe\0\0"sv || start == "\0\0\xfe\xff"sv) {
      offset_ = unit_ = 4;
    } else if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
      offset_ = unit_ = 2;
    } else if ((bytes[0] == 0) != (bytes[1] == 0) && (bytes[0] == 0 ? bytes[2] : bytes[3]) == 0) {
      unit_ = 2;
    }
    big_endian_ = bytes[0] == 0 || bytes[0] == '\xfe';
    if (file_.size() % unit_ != 0) file_.fail("it is not whole UTF-16 or UTF-32 text; it may be cut short");
  }

  EINLOOM_NOINLINE bool refill() {
    const auto bytes = static_cast<std::size_t>(std::min<std::uint64_t>(piece_, file_.size() - offset_));
    if (bytes == 0) return false;
    const auto left = static_cast<std::size_t>(end_ - next_);
    std::memmove(buffer_.data(), next_, left);
    next_ = buffer_.data();
    end_ = buffer_.data() + left;
    // Wide text goes to the back of the buffer, where its longer form in UTF-8 does not catch up with it.
    char* const raw = unit_ == 1 ? end_ : end_ + piece_;
    file_.read(offset_, raw, bytes);
    offset_ += bytes;
    if (unit_ == 1) end_ += bytes;
    for (std::size_t i = 0; unit_ > 1 && i < bytes; i += unit_) append_unit(raw + i);
    *end_ = '\0';
    buffered_ += static_cast<std::size_t>(end_ - next_) - left;
    return true;
  }

  /// No letter beyond 16 bits is part of a number, so each becomes a replacement character.
  void append_unit(const char* raw) {
    std::uint32_t point = 0;
    for (std::size_t i = 0; i < unit_; ++i) {
      point = point << 8 | static_cast<unsigned char>(raw[big_endian_ ? i : unit_ - 1 - i]);
    }
    if (point > 0xffff || (point & 0xf800) == 0xd800) point = 0xfffd;
    if (point >= 0x800) *end_++ = static_cast<char>(0xe0 | point >> 12);
    if (point >= 0x80) *end_++ = static_cast<char>((point >= 0x800 ? 0x80 : 0xc0) | (point >> 6 & 0x3f));
    *end_++ = static_cast<char>(point >= 0x80 ? 0x80 | (point & 0x3f) : point);
  }

  const input_file& file_;
  std::size_t piece_;
  std::vector<char> buffer_;
  char *next_ = buffer_.data(), *end_ = buffer_.data();
  std::uint64_t offset_ = 0, buffered_ = 0;
  std::size_t unit_ = 1;
  bool big_endian_ = false;
  index_t line_ = 1;
};

}  // namespace einloom::detail
