// Lists the arrays of a file in any of the formats, without loading them.
#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <einloom/io/csv_layout.hpp>
#include <einloom/io/npz.hpp>
#include <einloom/io/safetensors_header.hpp>

namespace einloom {

struct array_info {
  /// Empty in a format that holds one array.
  std::string name;
  /// As NumPy and PyTorch spell it, such as "float32".
  std::string element_type;
  std::vector<index_t> shape;

  bool operator==(const array_info&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const array_info& array) {
    std::string text = array.name.empty() ? "" : array.name + ": ";
    text += array.element_type + " of shape " +
            detail::shape_text(array.shape.data(), static_cast<int>(array.shape.size()));
    // A name from a file must not command the terminal.
    for (char& letter : text) letter = (letter & 0xe0) == 0 ? '?' : letter;
    return out << text;
  }
};

/// A range of the file's arrays, sorted by name. It prints one a line.
struct file_info {
  /// "npy", "npz", "safetensors" or "csv".
  std::string format;
  std::vector<array_info> arrays{};

  auto begin() const { return arrays.begin(); }
  auto end() const { return arrays.end(); }
  std::size_t size() const { return arrays.size(); }
  const array_info& operator[](std::size_t position) const { return arrays[position]; }

  friend std::ostream& operator<<(std::ostream& out, const file_info& file) {
    for (const array_info& array : file) out << (&array == file.arrays.data() ? "" : "\n") << array;
    return out;
  }
};

namespace detail {

inline array_info info_of(const std::string& name, const npy_header& header) {
  return {name, header.type_name(), {header.extents, header.extents + header.rank}};
}

/// By its first bytes. If they are of no format, its suffix says whose error to give.
inline std::string format_of(const input_file& file) {
  const std::string start = read_part(file, 0, safetensors_length_bytes + 1);
  if (start.starts_with(npy_magic)) return "npy";
  if (start.starts_with(zip::local_signature) || start.starts_with(zip::end_signature)) return "npz";
  if (start.size() > safetensors_length_bytes && start.ends_with(std::string_view("\0\0\0\0{", 5)))
    return "safetensors";
  for (const char* format : {"npy", "npz", "safetensors"}) {
    if (file.name().ends_with(std::string(".") + format)) return format;
  }
  return "csv";
}

inline array_info inspect_csv(const input_file& file) {
  const csv_options options;
  const csv_layout layout = layout_finder(file, options).layout;
  cell_reader reader(file, layout.first_line, layout.syntax);
  index_t rows = 0;
  while (reader.start_row()) {
    bool filled = !reader.read_cell().empty();
    while (reader.next_cell()) filled |= !reader.read_cell().empty();
    rows += filled;
  }
  return {"", "text", {rows, layout.width}};
}

}  // namespace detail

/// Reads only headers, except that the rows of a CSV file have to be counted.
inline file_info inspect(const detail::file_path& path) {
  const detail::input_file file(path);
  detail::file_source source(file);
  file_info info{detail::format_of(file)};
  if (info.format == "npy") {
    info.arrays.push_back(detail::info_of("", detail::describe_npy(source)));
  } else if (info.format == "npz") {
    const detail::npz_archive archive(path);
    for (const auto& [name, entry] : archive.arrays)
      info.arrays.push_back(detail::info_of(name, archive.describe(name)));
  } else if (info.format == "safetensors") {
    const detail::safetensors_header header = detail::read_safetensors_header(source);
    for (const auto& [name, entry] : header.entries)
      info.arrays.push_back({name, entry.type->name(), entry.shape});
  } else {
    info.arrays.push_back(detail::inspect_csv(file));
  }
  return info;
}

}  // namespace einloom
