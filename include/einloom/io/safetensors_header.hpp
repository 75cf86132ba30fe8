// Reads the header of a safetensors file, and checks every offset and size in it against the file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <einloom/io/bytes.hpp>
#include <einloom/io/safetensors_entry.hpp>
#include <einloom/io/safetensors_json.hpp>

namespace einloom::detail {

/// The safetensors package's.
inline constexpr std::uint64_t safetensors_header_limit = 100'000'000;
inline constexpr std::size_t safetensors_length_bytes = 8;

/// What a file that starts with `start` is, among those that people take for a model's weights; or nothing.
inline std::string mistaken_file_text(std::string_view start) {
  constexpr std::pair<std::string_view, const char*> signatures[] = {
      {"version https://git-lfs", "a Git LFS pointer; fetch the file itself with 'git lfs pull'"},
      {"PK\3\4",
       "a zip archive, such as PyTorch's .bin, .pt and .pth; convert it, or use el::npz for an .npz"},
      {"\x80\2", "a Python pickle, such as an older PyTorch checkpoint; convert it first"},
      {"\x80\4\x95", "a Python pickle; convert it first"},
      {"\x80\5\x95", "a Python pickle; convert it first"},
      {"\x93NUMPY", "a .npy file; use el::load_npy"},
      {"\x1f\x8b\x08", "compressed with gzip; unpack it first"},
      {"\x89HDF", "an HDF5 file; convert it first"},
      {"GGUF", "a GGUF file; convert it first"}};
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  for (const auto& [signature, text] : signatures) {
    if (start.starts_with(signature)) return text;
  }
  if (start.find('\0') != start.npos) return "";
  if (start.starts_with('<'))
    return "a web page or XML; the download may have failed, or be of a page about the file";
  if (start.starts_with('{') && start.find("\"weight_map\"") != start.npos) {
    return "the index of a sharded model; open the files that its 'weight_map' names";
  }
  return start.starts_with('{') ? "JSON text that starts with " + quoted_excerpt(start) : "";
}

/// For a file whose first bytes, `start`, are no header's length.
[[noreturn]] inline void fail_as_other_file(byte_source& source, std::string start, std::uint64_t length) {
  const std::size_t known = start.size();
  start.resize(known + static_cast<std::size_t>(std::min<std::uint64_t>(source.remaining(), 1024)));
  source.read(start.data() + known, start.size() - known, "the header");
  if (const std::string text = mistaken_file_text(start); !text.empty()) {
    source.fail("it is not a safetensors file: it is " + text);
  }
  if (start.size() > known && start[known] == '{') {
    source.fail("its header claims " + std::to_string(length) + " bytes, and the limit is " +
                std::to_string(safetensors_header_limit));
  }
  source.fail("it is not a safetensors file: it starts with " + quoted_excerpt(start));
}

inline void check_entry_size(const byte_source& source, std::string_view name,
                             const safetensors_entry& entry) {
  std::uint64_t bits = 1;
  bool overflows = false;
  for (const index_t extent : entry.shape) overflows |= __builtin_mul_overflow(bits, extent, &bits);
  overflows |= __builtin_mul_overflow(bits, entry.type->bits, &bits);
  if (overflows) source.fail(entry.summary(name) + ", whose size in bits does not fit in 64 bits");
  if (bits % 8 != 0) source.fail(entry.summary(name) + ", which is not a whole number of bytes");
  if (entry.end < entry.begin || entry.end - entry.begin != bits / 8) {
    source.fail(entry.summary(name) + ", which takes " + std::to_string(bits / 8) +
                " bytes, but its offsets are " + std::to_string(entry.begin) + " and " +
                std::to_string(entry.end));
  }
}

/// The format wants each byte of what remains in `source` to belong to exactly one tensor.
inline void check_coverage(const byte_source& source, const safetensors_header& header) {
  std::multimap<std::pair<std::uint64_t, std::uint64_t>, std::string_view> places;
  for (const auto& [name, entry] : header.entries) {
    check_entry_size(source, name, entry);
    places.emplace(std::pair(entry.begin, entry.end), name);
  }
  std::uint64_t covered = 0;
  std::string_view previous;
  for (const auto& [place, name] : places) {
    if (place.first < covered)
      source.fail("the data of " + quoted_name(name) + " overlaps that of " + quoted_name(previous));
    if (place.first > covered) {
      source.fail(std::to_string(place.first - covered) + " bytes before the data of " + quoted_name(name) +
                  " belong to no tensor");
    }
    covered = place.second;
    previous = name;
  }
  source.require(covered, "the data");
  if (covered < source.remaining()) {
    source.fail("its last " + std::to_string(source.remaining() - covered) + " bytes belong to no tensor");
  }
}

/// Leaves `source` at the data, having checked that all of it is there.
inline safetensors_header read_safetensors_header(byte_source& source) {
  if (source.remaining() == 0) source.fail("the file is empty");
  std::string text(safetensors_length_bytes, ' ');
  source.read(text.data(), text.size(), "the header's length");
  std::uint64_t length = 0;
  for (std::size_t i = text.size(); i > 0; --i)
    length = length << 8 | static_cast<unsigned char>(text[i - 1]);
  if (length == 0) source.fail("it starts with zeros; a download may have made room for it and not finished");
  if (length > safetensors_header_limit) fail_as_other_file(source, text, length);
  source.require(length, "the header");
  text.resize(static_cast<std::size_t>(length));
  source.read(text.data(), text.size(), "the header");

  safetensors_header header;
  header.data_start = safetensors_length_bytes + length;
  if (const std::string problem = parse_safetensors_json(text, header); !problem.empty())
    source.fail(problem);
  check_coverage(source, header);
  return header;
}

}  // namespace einloom::detail
