// Loads and saves tables of numbers as text. docs/files.md gives the guesses and the limits.
#pragma once

#include <algorithm>
#include <cstdint>

#include <einloom/core/create.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/io/csv_layout.hpp>
#include <einloom/io/csv_rows.hpp>
#include <einloom/io/csv_save.hpp>
#include <einloom/io/file.hpp>

namespace einloom {

/// The file's numbers, without its titles, headers, comments and blank rows. Whatever is in doubt, or does
/// not fit `T`, is an `io_error` that names the line.
template <class T>
tensor<T, 2> load_csv(const detail::file_path& path, const csv_options& options = {}) {
  if constexpr (detail::complex_float<T>) {
    static_assert(detail::never<T>, "einloom: CSV has no complex numbers; load a real type");
  } else {
    const detail::input_file file(path);
    const detail::csv_layout layout = detail::layout_finder(file, options).layout;
    // Counting the lines first costs less than letting the result grow. A cell takes a byte at least, so
    // short rows under a long one cannot ask for more than the file could fill.
    const index_t lines = detail::text_reader(file, layout.first_line).count_filled_lines();
    const index_t room = std::min(lines, static_cast<index_t>(file.size() + 1) / layout.end + 1);
    auto table = empty<T>(room, layout.width);
    detail::row_reader reader(file, layout, options);
    const index_t rows = reader.read(table.data(), room);
    if (rows == room) {
      if (!reader.at_end()) file.fail("the file changed while it was being read");
      return table;
    }
    auto result = empty<T>(rows, layout.width);
    std::copy_n(table.data(), result.size(), result.data());
    return result;
  }
}

}  // namespace einloom
