// The header of a .npy file: magic string, version, length, and a Python dict of type, order and shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <einloom/core/config.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/io/bytes.hpp>
#include <einloom/io/encoding.hpp>
#include <einloom/io/npy_type.hpp>
#include <einloom/io/python_literal.hpp>

namespace einloom::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// NumPy's own default is 10,000 bytes.
inline constexpr std::size_t npy_header_limit = std::size_t{1} << 20;
inline constexpr int npy_rank_limit = 64;

struct npy_header {
  encoding code;
  /// If the elements are not numbers: NumPy's spelling of their type, such as "<U5", or "records".
  std::optional<std::string> other_type;
  bool fortran_order = false;
  int rank = 0;
  index_t extents[npy_rank_limit]{};

  std::string type_name() const { return other_type.value_or(code.name()); }
  /// Such as "float32 of shape (2, 3)".
  std::string summary() const { return std::string(code.name()) + " of shape " + shape_text(extents, rank); }
};

inline std::string read_npy_header_text(byte_source& source) {
  char magic[npy_magic.size()]{};
  if (source.remaining() == 0) source.fail("the file is empty");
  source.read(magic, sizeof magic, "the .npy magic string");
  const std::string_view start(magic, sizeof magic);
  if (start.starts_with("PK")) source.fail("it is a zip archive (.npz), not a .npy file");
  if (start.starts_with("versio")) source.fail("it is not a .npy file; it may be a Git LFS pointer to one");
  if (start != npy_magic) source.fail("it is not a .npy file: it starts with " + quoted_excerpt(start));

  unsigned char version[2]{}, length_bytes[4]{};
  source.read(version, sizeof version, "the version");
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    source.fail("its format version is " + std::to_string(version[0]) + "." + std::to_string(version[1]) +
                ", and only 1.0, 2.0 and 3.0 are known");
  }
  source.read(length_bytes, version[0] == 1 ? 2 : 4, "the header's length");
  std::size_t length = 0;
  for (int i = 3; i >= 0; --i) length = length << 8 | length_bytes[i];
  if (length > npy_header_limit) {
    source.fail("its header claims " + std::to_string(length) + " bytes, and the limit is " +
                std::to_string(npy_header_limit));
  }
  source.require(length, "the header");
  std::string text(length, ' ');
  source.read(text.data(), length, "the header");
  return text;
}

inline constexpr std::string_view npy_records = "records";

inline void read_npy_type(literal_reader& reader, npy_header& header) {
  header.other_type.reset();
  if (reader.next_is("[")) {
    reader.skip_list();
    header.other_type = npy_records;
  } else if (const std::string_view text = reader.string(); !parse_npy_type(text, header.code)) {
    header.other_type = text;
  }
}

/// Leaves `source` at the data. If that is of numbers, it has checked that all of it is there.
inline npy_header describe_npy(byte_source& source) {
  const std::string text = read_npy_header_text(source);
  literal_reader reader(text, source);
  npy_header header;
  bool has_type = false, has_order = false, has_shape = false;
  reader.expect("{");
  while (!reader.accept("}")) {
    const std::string_view key = reader.string();
    reader.expect(":");
    if (key == "descr") {
      read_npy_type(reader, header);
      has_type = true;
    } else if (key == "fortran_order") {
      header.fortran_order = reader.boolean();
      has_order = true;
    } else if (key == "shape") {
      header.rank = reader.naturals(header.extents, npy_rank_limit);
      has_shape = true;
    } else {
      source.fail("the header has the unknown key " + quoted_excerpt(key));
    }
    if (!reader.next_is("}")) reader.expect(",");
  }
  if (!reader.at_end()) reader.fail_expecting("its end");
  if (!has_type) source.fail("the header has no 'descr'");
  if (!has_order) source.fail("the header has no 'fortran_order'");
  if (!has_shape) source.fail("the header has no 'shape'");
  if (header.other_type) return header;

  const index_t size = size_if_valid(header.extents, header.rank, header.code.bytes());
  if (size < 0) source.fail(header.summary() + " is too large: its size in bytes does not fit in 63 bits");
  source.require(static_cast<std::uint64_t>(size) * header.code.bytes(), header.summary());
  return header;
}

/// The same, but refuses anything other than numbers.
inline npy_header read_npy_header(byte_source& source) {
  npy_header header = describe_npy(source);
  if (header.other_type == npy_records)
    source.fail("it holds records (a structured type); save each field as its own array");
  if (header.other_type) {
    source.fail("its element type " + quoted_excerpt(*header.other_type) +
                " is not a bool, integer, real or complex type");
  }
  return header;
}

/// The bytes that `np.save` puts before row-major data: version 1.0, with spaces that leave room for the
/// first extent to grow and that align the data.
inline std::string npy_header_bytes(dtype type, const index_t* extents, int rank) {
  constexpr std::size_t prefix_bytes = 10, growth_digits = 21, alignment = 64;
  std::string text = "{'descr': '" + npy_type_text(type) +
                     "', 'fortran_order': False, 'shape': " + shape_text(extents, rank) + ", }";
  if (rank > 0) text.append(growth_digits - std::to_string(extents[0]).size(), ' ');
  text.append(alignment - (prefix_bytes + text.size() + 1) % alignment, ' ');
  text += '\n';
  std::string bytes(npy_magic);
  bytes += {1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return bytes + text;
}

}  // namespace einloom::detail
