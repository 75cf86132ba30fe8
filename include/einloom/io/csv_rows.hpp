// Reads the rows of a CSV file's table, and settles on the way what its points and commas mean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <einloom/core/dtype.hpp>
#include <einloom/io/csv_fields.hpp>
#include <einloom/io/csv_layout.hpp>
#include <einloom/io/csv_value.hpp>

namespace einloom::detail {

class row_reader {
 public:
  row_reader(const input_file& file, const csv_layout& layout, const csv_options& options)
      : file_(file), layout_(layout), options_(options), cells_(file, layout.first_line, layout.syntax) {
    if (options.decimal != 0) set_decimal(options.decimal, 0);
    groups_ = options.decimal != 0;
  }

  /// Fills up to `most` rows, and returns how many.
  template <class T>
  index_t read(T* table, index_t most) {
    // Only short rows gain, and a row that proves not to be plain is read twice.
    const bool narrow = layout_.runs.size() == 1 && layout_.width == layout_.end && layout_.end <= 32;
    for (index_t rows = 0;; ++rows) {
      if (narrow) rows += read_plain_rows(table + rows * layout_.width, most - rows);
      if (rows == most || !read_row(table + rows * layout_.width)) return rows;
    }
  }

  bool at_end() { return !cells_.start_row(); }

 private:
  template <class T>
  bool read_row(T* row) {
    while (cells_.start_row()) {
      line_ = cells_.line();
      empty_ = -1;
      filled_ = false;
      index_t column = 0;
      bool more = true;
      for (const column_run& run : layout_.runs) {
        for (; more && column < run.begin; more = cells_.next_cell()) pass_cell(column++);
        for (; more && column < run.end; more = cells_.next_cell()) {
          T* const to = row + run.target + (column - run.begin);
          const index_t count = read_plain_cells(to, run.end - column);
          if (count == 0) read_cell(column, *to);
          filled_ |= count > 0;
          column += count > 0 ? count : 1;
        }
      }
      for (; more; more = cells_.next_cell()) pass_cell(column++);
      if (filled_ && (empty_ >= 0 || column < layout_.end)) refuse_row(column);
      if (filled_ || (options_.missing && column >= layout_.end && column > 1)) return true;
    }
    return false;
  }

  /// Reads cells that are plain numbers, up to `most`, and moves `done` to the end of the last.
  template <bool Quotes, class T>
  EINLOOM_INLINE static index_t scan_cells(const char*& done, char separator, char decimal, T* to,
                                           index_t most) {
    index_t count = 0;
    for (const char* at = done; count < most; ++at) {
      while (*at == ' ') ++at;
      const bool quoted = Quotes && *at == '"';
      at = store_plain_number(at + quoted, decimal, to[count]);
      if (at == nullptr || (quoted && *at++ != '"')) break;
      if (*at != separator) {
        while (*at == ' ') ++at;
        if (*at != separator && !is_line_end(*at)) break;
      }
      done = at;
      ++count;
      if (*at != separator) break;
    }
    return count;
  }

  /// Looking for quotes delays every cell, so it starts with the first that has them.
  template <class T>
  index_t read_plain_cells(T* to, index_t most) {
    const char *const start = cells_.ahead().data(), *done = start;
    const char separator = layout_.syntax.separator;
    const index_t count = *start == '"' ? scan_cells<true>(done, separator, plain_decimal_, to, most)
                                        : scan_cells<false>(done, separator, plain_decimal_, to, most);
    cells_.advance(static_cast<std::size_t>(done - start));
    return count;
  }

  template <class T>
  index_t read_plain_rows(T* to, index_t most) {
    const char *const start = cells_.ahead().data(), *done = start;
    const char separator = layout_.syntax.separator, decimal = plain_decimal_;
    const index_t width = layout_.width;
    index_t rows = 0;
    for (const char* at = start;
         rows < most && scan_cells<false>(at, separator, decimal, to + rows * width, width) == width;
         ++rows) {
      if (*at != '\n') {
        at += *at == separator;
        if (*at == '\r') ++at;
        if (*at != '\n') break;
      }
      done = ++at;
    }
    cells_.advance(static_cast<std::size_t>(done - start), rows);
    return rows;
  }

  template <class T>
  EINLOOM_NOINLINE void read_cell(index_t column, T& value) {
    constexpr dtype type = dtype_of<T>;
    const std::string_view cell = cells_.read_cell();
    filled_ |= !cell.empty() || (layout_.end == 1 && cells_.was_quoted());
    if (const written_number number = number_of(column, cell)) {
      if (!store_number(number, value))
        fail_cell(column, cell, std::string(" is not a value of ") + name_of(type));
    } else if (options_.missing && !store_double(*options_.missing, value)) {
      fail_cell(column, cell, std::string(" has no value, and ") + name_of(type) + " cannot store .missing");
    }
  }

  void pass_cell(index_t column) {
    const std::string_view cell = cells_.read_cell();
    if (cell.empty()) return;
    filled_ = true;
    if (column >= layout_.begin && column < layout_.end) return;
    fail_cell(column, cell,
              " is outside the table, which has " + counted(layout_.end - layout_.begin, "column") +
                  " on line " + std::to_string(layout_.first_line) + comma_hint());
  }

  /// Invalid for a cell that has no value.
  written_number number_of(index_t column, std::string_view cell) {
    written_number number = parse_number(cell);
    if (!number) {
      if (cell.empty() && empty_ < 0 && !options_.missing) empty_ = column;
      if (cell.empty() || (options_.missing && marks_missing(cell))) return number;
      fail_cell(column, cell, " is not a number" + advice(column, cell));
    }
    if (number.doubtful) {
      if (!is_decimal(number.decimal, column, cell)) number.exponent = 0;
    } else if (number.decimal != 0) {
      if (decimal_ == 0) set_decimal(number.decimal, line_);
      groups_ |= number.group == other_mark(decimal_);
      if (number.decimal != decimal_) {
        fail_cell(column, cell,
                  std::string(" does not go with the decimal mark '") + decimal_ + "'" +
                      (decimal_line_ > 0 ? " of line " + std::to_string(decimal_line_) : ""));
      }
    }
    return number;
  }

  /// What `mark` means in a cell such as "1,234". The file's other numbers decide. If they cannot, a point is
  /// decimal, except beside the semicolons of countries where it is not.
  bool is_decimal(char mark, index_t column, std::string_view cell) {
    const char separator = layout_.syntax.separator;
    const bool usual = mark == '.' && separator != ';';
    if (decimal_ == 0 || (decimal_ != mark && !groups_)) look_for_marks(mark, usual);
    if (decimal_ == 0 && usual) set_decimal(mark, line_);
    if (decimal_ == mark) return true;
    // Beside decimal points, a comma that had to be quoted groups thousands.
    groups_ |= decimal_ == '.' && separator == ',';
    if (decimal_ != 0 && groups_) return false;
    fail_cell(column, cell,
              std::string(" may have a decimal mark or a mark of thousands; set .decimal to '") + mark +
                  "' for the first, or to '" + other_mark(mark) + "' for the second");
  }

  /// Reads ahead until the meaning of `mark` is known; if `briefly`, only a little way.
  void look_for_marks(char mark, bool briefly) {
    cell_reader reader(file_, line_, layout_.syntax);
    const std::uint64_t enough = briefly ? reader.bytes_read() + csv_sample_bytes : UINT64_MAX;
    while (reader.start_row()) {
      auto run = layout_.runs.begin();
      for (index_t column = 0; column == 0 || reader.next_cell(); ++column) {
        if (reader.bytes_read() > enough && decimal_ == 0) return;
        const written_number number = parse_number(reader.read_cell());
        while (run != layout_.runs.end() && run->end <= column) ++run;
        if (run == layout_.runs.end() || column < run->begin || !number || number.doubtful) continue;
        if (decimal_ == 0 && number.decimal != 0) set_decimal(number.decimal, reader.line());
        groups_ |= number.group == mark;
        if (decimal_ == mark || groups_) return;
      }
    }
  }

  void set_decimal(char mark, index_t line) {
    decimal_ = mark;
    decimal_line_ = line;
    if (mark != layout_.syntax.separator) plain_decimal_ = mark;
  }

  std::string advice(index_t column, std::string_view cell) const {
    if (marks_missing(cell)) return "; set .missing to give such cells a value";
    if (line_ != layout_.first_line) return "";
    return "; set .skip_lines = " + std::to_string(line_) + " if this line is a header, or " +
           (column == 0 ? ".skip_columns" : ".columns") + " to leave a column out";
  }

  std::string comma_hint() const {
    return layout_.syntax.separator == ',' && layout_.end <= 2
               ? "; if its commas are decimal, set .decimal = ','"
               : "";
  }

  [[noreturn]] void refuse_row(index_t cells) const {
    if (cells < layout_.end) {
      cells_.fail(line_, " has " + counted(cells, "cell") + ", but line " +
                             std::to_string(layout_.first_line) + " has " + std::to_string(layout_.end) +
                             comma_hint());
    }
    cells_.fail(
        line_, ", cell " + std::to_string(empty_ + 1) + " is empty; set .missing to give such cells a value");
  }

  [[noreturn]] void fail_cell(index_t column, std::string_view cell, const std::string& cause) const {
    cells_.fail(line_, ", cell " + std::to_string(column + 1) + ": " + quoted_excerpt(cell) + cause);
  }

  const input_file& file_;
  const csv_layout& layout_;
  const csv_options& options_;
  cell_reader cells_;

  /// The decimal mark once it is known, and the line that showed it.
  char decimal_ = 0, plain_decimal_ = '0';
  index_t decimal_line_ = 0;
  /// The other mark is known to group thousands.
  bool groups_ = false;

  /// Of the row being read: its line, its first empty cell, and whether any cell is not empty.
  index_t line_ = 0, empty_ = -1;
  bool filled_ = false;
};

}  // namespace einloom::detail
