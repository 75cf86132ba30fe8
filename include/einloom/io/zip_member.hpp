// One member of a zip archive as a byte stream, inflated straight into the reader's memory.
#pragma once

#if !__has_include(<zlib.h>)
#error "einloom: .npz files need zlib; install its headers (zlib1g-dev or zlib-devel) and link einloom::io"
#endif
#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <vector>

#include <einloom/io/bytes.hpp>
#include <einloom/io/file.hpp>
#include <einloom/io/zip_directory.hpp>

namespace einloom::detail {

/// Small enough to be in cache still when its checksum is taken.
inline constexpr std::size_t zip_piece = std::size_t{1} << 18;

class zip_member final : public byte_source {
 public:
  zip_member(const input_file& file, const zip_entry& entry)
      : byte_source(file.name(), "in " + quoted_name(entry.name) + ", "), file_(file), entry_(entry) {
    check_claims();
    find_data();
    set_size(entry.bytes);
    if (entry.method == zip::deflated && ::inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~zip_member() {
    if (entry_.method == zip::deflated) ::inflateEnd(&stream_);
  }

  /// Reads what is left, and checks the size and the checksum of the whole.
  void finish() {
    unsigned char rest[4096];
    while (remaining() > 0)
      read(rest, static_cast<std::size_t>(std::min<std::uint64_t>(remaining(), sizeof rest)), "");
    if (entry_.method == zip::deflated && inflate(rest, 1) != 0) {
      fail("the data inflates past the " + std::to_string(entry_.bytes) + " bytes that the archive claims");
    }
    if (crc_ != entry_.crc) fail("the data is damaged: its CRC does not match");
  }

 private:
  void check_claims() const {
    // Deflate's densest code is 258 bytes in two bits.
    constexpr std::uint64_t best_ratio = 1032;
    if ((entry_.flags & zip::encrypted_flag) != 0) fail("the data is encrypted; unpack the archive first");
    if (entry_.method != zip::stored && entry_.method != zip::deflated) {
      const std::uint64_t method = entry_.method;
      const char* name = method == 9    ? " (Deflate64)"
                         : method == 12 ? " (bzip2)"
                         : method == 14 ? " (LZMA)"
                         : method == 93 ? " (Zstandard)"
                                        : "";
      fail("the data is compressed by method " + std::to_string(method) + name +
           ", and only deflate is known; zip it again");
    }
    if (entry_.method == zip::stored ? entry_.bytes != entry_.packed_bytes
                                     : entry_.bytes / best_ratio > entry_.packed_bytes) {
      fail("the archive claims " + std::to_string(entry_.bytes) + " bytes, which its " +
           std::to_string(entry_.packed_bytes) + " cannot hold");
    }
  }

  /// The local header's sizes are not used: they may be 0 or full.
  void find_data() {
    const std::string header = read_part(file_, entry_.offset, zip::local_bytes + entry_.name.size());
    if (header.size() < zip::local_bytes || !header.starts_with(zip::local_signature))
      fail("the zip header is missing");
    zip_fields fields{file_, std::string_view(header).substr(zip::local_bytes - 4)};
    const std::uint64_t name_bytes = fields.number(2), extra_bytes = fields.number(2);
    if (name_bytes != entry_.name.size() || fields.rest != entry_.name)
      fail("the zip header has another name");
    next_ = entry_.offset + zip::local_bytes + name_bytes + extra_bytes;
    end_ = next_ + entry_.packed_bytes;
    if (end_ > file_.size()) fail("the data goes past the end of the file");
  }

  void fetch(void* to, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes; done += zip_piece) {
      auto* const piece = static_cast<unsigned char*>(to) + done;
      const std::size_t length = std::min(zip_piece, bytes - done);
      if (entry_.method == zip::stored) {
        file_.read(next_, piece, length);
        next_ += length;
      } else if (inflate(piece, length) != length) {
        fail("the data ends before the " + std::to_string(entry_.bytes) + " bytes that the archive claims");
      }
      crc_ = ::crc32(crc_, piece, static_cast<uInt>(length));
    }
  }

  /// Returns fewer than `bytes` only at the end of the stream.
  std::size_t inflate(unsigned char* to, std::size_t bytes) {
    stream_.next_out = to;
    stream_.avail_out = static_cast<uInt>(bytes);
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0 && next_ < end_) read_packed();
      const int status = ::inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_STREAM_END) break;
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK)
        fail(std::string("the compressed data is damaged: ") +
             (stream_.msg != nullptr ? stream_.msg : "it is cut short"));
    }
    return bytes - stream_.avail_out;
  }

  /// The pieces start small, for those who want only a header.
  void read_packed() {
    packed_.resize(
        static_cast<std::size_t>(std::min<std::uint64_t>(packed_.empty() ? 1024 : zip_piece, end_ - next_)));
    file_.read(next_, packed_.data(), packed_.size());
    next_ += packed_.size();
    stream_.next_in = packed_.data();
    stream_.avail_in = static_cast<uInt>(packed_.size());
  }

  const input_file& file_;
  const zip_entry& entry_;
  std::uint64_t next_ = 0, end_ = 0;
  uLong crc_ = 0;
  z_stream stream_{};
  std::vector<unsigned char> packed_;
};

}  // namespace einloom::detail
