// Writes a zip archive, one member after another, with zip64 records where they are needed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include <einloom/io/file.hpp>
#include <einloom/io/zip_member.hpp>

namespace einloom::detail {

/// Appends little-endian fields to a record.
struct zip_record {
  std::string text;

  zip_record& add(std::size_t bytes, std::uint64_t value) {
    for (; bytes > 0; --bytes, value >>= 8) text += static_cast<char>(value & 0xff);
    return *this;
  }
};

/// What is written to it goes to the member that is open.
class zip_writer final : public byte_sink {
 public:
  zip_writer(const file_path& path, bool compress) : file_(path), packed_(compress ? zip_piece : 0) {
    constexpr int memory_level = 8;
    if (compress && ::deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, memory_level,
                                   Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~zip_writer() {
    if (compresses()) ::deflateEnd(&stream_);
  }

  /// Exactly `bytes` must follow.
  void open_member(std::string name, std::uint64_t bytes) {
    const std::uint64_t flags = zip::utf8_flag | (file_.can_rewrite() ? 0 : zip::descriptor_flag);
    entry_ = {std::move(name), flags, compresses() ? zip::deflated : zip::stored, 0, 0, 0, offset_};
    // Deflate adds far less than this to what it cannot compress.
    wide_ = bytes + bytes / 256 >= zip::full32;
    emit(local_header());
    data_offset_ = offset_;
  }

  void write(const void* from, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes; done += zip_piece) {
      const auto* const piece = static_cast<const unsigned char*>(from) + done;
      const auto length = static_cast<uInt>(std::min(zip_piece, bytes - done));
      entry_.crc = ::crc32(static_cast<uLong>(entry_.crc), piece, length);
      compresses() ? deflate(piece, length, Z_NO_FLUSH) : emit(piece, length);
    }
    entry_.bytes += bytes;
  }

  void reserve(std::size_t bytes) override {
    if (!compresses()) file_.reserve(bytes);
  }

  void close_member() {
    if (compresses()) {
      deflate(nullptr, 0, Z_FINISH);
      ::deflateReset(&stream_);
    }
    entry_.packed_bytes = offset_ - data_offset_;
    if (file_.can_rewrite()) {
      file_.rewrite(entry_.offset, local_header());
    } else {
      const std::size_t width = wide_ ? 8 : 4;
      emit(zip_record{std::string(zip::descriptor_signature)}
               .add(4, entry_.crc)
               .add(width, entry_.packed_bytes)
               .add(width, entry_.bytes)
               .text);
    }
    add_to_directory();
  }

  void commit() {
    const std::uint64_t start = offset_, bytes = directory_.size();
    if (count_ >= zip::full16 || start >= zip::full32 || bytes >= zip::full32) {
      zip_record end{std::string(zip::end64_signature)}, locator{std::string(zip::locator_signature)};
      end.add(8, zip::end64_bytes - 12).add(2, made_by).add(2, zip64_version).add(8, 0);
      directory_ += end.add(8, count_).add(8, count_).add(8, bytes).add(8, start).text;
      directory_ += locator.add(4, 0).add(8, start + bytes).add(4, 1).text;
    }
    zip_record end{std::string(zip::end_signature)};
    end.add(4, 0).add(2, std::min(count_, zip::full16)).add(2, std::min(count_, zip::full16));
    emit(directory_ +
         end.add(4, std::min(bytes, zip::full32)).add(4, std::min(start, zip::full32)).add(2, 0).text);
    file_.commit();
  }

 private:
  static constexpr std::uint64_t plain_version = 20, zip64_version = 45, made_by = 3 << 8 | zip64_version;

  bool compresses() const { return !packed_.empty(); }

  /// The fields that both of a member's records have. The date is the first that there is, so that equal
  /// arrays give equal files.
  void add_shared_fields(zip_record& record, bool wide, const std::string& extra) const {
    constexpr std::uint64_t new_year_1980 = 1 << 5 | 1;
    record.add(2, wide ? zip64_version : plain_version).add(2, entry_.flags).add(2, entry_.method);
    record.add(2, 0).add(2, new_year_1980).add(4, entry_.crc);
    record.add(4, wide ? zip::full32 : entry_.packed_bytes).add(4, wide ? zip::full32 : entry_.bytes);
    record.add(2, entry_.name.size()).add(2, extra.size());
  }

  std::string local_header() const {
    zip_record header{std::string(zip::local_signature)}, extra;
    if (wide_) extra.add(2, zip::zip64_tag).add(2, 16).add(8, entry_.bytes).add(8, entry_.packed_bytes);
    add_shared_fields(header, wide_, extra.text);
    return header.text + entry_.name + extra.text;
  }

  void add_to_directory() {
    constexpr std::uint64_t regular_file = 0100644;
    const bool wide = wide_ || entry_.offset >= zip::full32;
    zip_record record{std::string(zip::entry_signature)}, extra;
    if (wide)
      extra.add(2, zip::zip64_tag)
          .add(2, 24)
          .add(8, entry_.bytes)
          .add(8, entry_.packed_bytes)
          .add(8, entry_.offset);
    add_shared_fields(record.add(2, made_by), wide, extra.text);
    record.add(6, 0).add(4, regular_file << 16).add(4, wide ? zip::full32 : entry_.offset);
    directory_ += record.text + entry_.name + extra.text;
    ++count_;
  }

  void deflate(const unsigned char* from, uInt bytes, int flush) {
    stream_.next_in = const_cast<unsigned char*>(from);
    stream_.avail_in = bytes;
    do {
      stream_.next_out = packed_.data();
      stream_.avail_out = static_cast<uInt>(packed_.size());
      ::deflate(&stream_, flush);
      emit(packed_.data(), packed_.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

  void emit(const void* from, std::size_t bytes) {
    file_.write(from, bytes);
    offset_ += bytes;
  }
  void emit(const std::string& bytes) { emit(bytes.data(), bytes.size()); }

  file_sink file_;
  std::vector<unsigned char> packed_;
  z_stream stream_{};
  std::string directory_;
  std::uint64_t offset_ = 0, count_ = 0;

  zip_entry entry_;
  std::uint64_t data_offset_ = 0;
  bool wide_ = false;
};

}  // namespace einloom::detail
