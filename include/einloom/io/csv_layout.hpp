// Finds where the table lies in a CSV file: below which titles and headers, and in which columns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <einloom/io/csv_fields.hpp>
#include <einloom/io/csv_options.hpp>
#include <einloom/io/csv_separator.hpp>

namespace einloom::detail {

/// Neighbouring columns of the file that go to neighbouring columns of the result, from `target` on.
struct column_run {
  index_t begin, end, target;
};

struct csv_layout {
  csv_syntax syntax;
  index_t first_line = 1;
  /// A row has nothing before `begin` or from `end` on.
  index_t begin = 0, end = 0;
  /// In the file's order.
  std::vector<column_run> runs;
  index_t width = 0;
};

/// What a row holds. Only the wanted cells are counted.
struct row_outline {
  index_t line = 0, next_line = 0, cells = 0;
  /// The first cell that is not empty, and one past the last.
  index_t begin = 0, end = 0;
  index_t numbers = 0, words = 0, others = 0;
  /// How many of the numbers are "true" or "false".
  index_t truths = 0;
  bool starts_with_word = false;
  /// Its first word has a number in it, such as "Run 3"; and that has a decimal mark.
  bool mentions_number = false, mentions_fraction = false;
  /// It is "", which is a blank row or, in a table of one column, a cell without a value.
  bool is_lone_quotes = false;
  /// It is ",0,1,2", as pandas heads a frame whose columns have no names.
  bool counts_columns = true;

  bool is_numeric() const { return numbers > 0 && words + others == 0; }
  bool is_text() const { return numbers == 0 && words > 0; }
};

class layout_finder {
 public:
  layout_finder(const input_file& file, const csv_options& options) : file_(file), options_(options) {
    choose_columns();
    find_separator();
    outline_rows();
    const std::size_t first = options_.skip_lines ? 0 : first_data_row();
    if (first == rows_.size()) {
      take_lone_header();
    } else {
      find_edges(first);
    }
    fit_runs();
  }

  csv_layout layout;

 private:
  static constexpr index_t every_column = std::numeric_limits<index_t>::max();

  void choose_columns() {
    if (const char* problem = problem_of_marks(options_.separator, options_.decimal)) file_.fail(problem);
    if (options_.skip_lines.value_or(0) < 0 || options_.skip_columns < 0) {
      file_.fail(".skip_lines and .skip_columns cannot be negative");
    }
    if (options_.skip_columns > 0 && !options_.columns.empty())
      file_.fail("set .skip_columns or .columns, not both");
    std::vector<column_run>& runs = layout.runs;
    for (const index_t column : options_.columns) {
      if (column < 0 || column == every_column) file_.fail(".columns has " + std::to_string(column));
      runs.push_back({column, column + 1, static_cast<index_t>(runs.size())});
    }
    if (runs.empty()) runs.push_back({options_.skip_columns, every_column, 0});
    std::sort(runs.begin(), runs.end(),
              [](const column_run& a, const column_run& b) { return a.begin < b.begin; });
    for (std::size_t k = 1; k < runs.size(); ++k) {
      if (runs[k].begin == runs[k - 1].begin)
        file_.fail(".columns has " + std::to_string(runs[k].begin) + " twice");
    }
    layout.syntax.has_labels = runs[0].begin > 0;
  }

  void refuse_other_formats(std::string_view start) const {
    if (take_start(start, {"PK\3\4"}))
      file_.fail("it is a zip archive, such as .xlsx or .npz, and not CSV text");
    if (take_start(start, {"\xd0\xcf\x11\xe0"})) file_.fail("it is an Excel workbook; save it as CSV");
    if (take_start(start, {"\x1f\x8b"})) file_.fail("it is compressed with gzip; unpack it first");
    if (take_start(start, {"\x93NUMPY"})) file_.fail("it is a .npy file; use el::load_npy");
    if (take_start(start, {"version https://git-lfs"}))
      file_.fail("it is a Git LFS pointer; run 'git lfs pull'");
  }

  void find_separator() {
    if (file_.size() == 0) file_.fail("the file is empty");
    text_reader start(file_);
    refuse_other_formats(start.ahead());
    char separator = options_.separator;
    const std::string first = start.skip_line(text_reader::longest_look_ahead);
    // Excel's way to name it.
    if (std::string_view rest = first;
        take_start(rest, {"sep=", "SEP=", "\"sep="}) && !rest.empty() && may_separate(rest[0])) {
      if (separator == 0) separator = rest[0];
      layout.first_line = 2;
    }
    layout.first_line =
        std::max(layout.first_line, std::min(options_.skip_lines.value_or(0), every_column - 1) + 1);
    if (separator == 0) {
      text_reader text(file_, layout.first_line);
      separator = separator_vote(text, options_.decimal).winner(text);
    }
    layout.syntax.separator = separator;
  }

  row_outline outline_row(cell_reader& reader) const {
    constexpr index_t enough = 256;
    row_outline row{reader.line()};
    auto run = layout.runs.begin();
    index_t short_words = 0, dashes = 0;
    do {
      const std::string_view cell = reader.read_cell();
      const index_t column = row.cells++, seen = row.numbers + row.words + row.others + short_words;
      row.counts_columns = row.counts_columns && cell == (column == 0 ? "" : std::to_string(column - 1));
      if (cell.empty()) continue;
      if (row.end == 0) row.begin = column;
      row.end = column + 1;
      while (run != layout.runs.end() && run->end <= column) ++run;
      if (run == layout.runs.end() || column < run->begin || seen >= enough) continue;
      if (parse_number(cell)) {
        ++row.numbers;
        row.truths += is_one_of(cell, {"true", "false"});
      } else if (is_word(cell, true)) {
        ++row.words;
        if (seen > 0) continue;
        const written_number mentioned = number_within(cell);
        row.starts_with_word = true;
        row.mentions_number = static_cast<bool>(mentioned);
        row.mentions_fraction = mentioned.decimal != 0;
      } else {
        ++(is_word(cell, false) ? short_words : row.others);
        dashes += cell == "-";
      }
    } while (reader.next_cell());
    // Below a header there may be units, but what looks like a value is one.
    const bool below_header =
        !rows_.empty() && rows_.back().words > 1 && rows_.back().numbers == 0 && rows_.back().end == row.end;
    (short_words > 1 && !below_header ? row.words : row.others) += short_words;
    if (below_header && row.others > dashes) row.others += std::exchange(row.words, 0);
    row.is_lone_quotes = row.cells == 1 && row.end == 0 && reader.was_quoted();
    if (row.is_lone_quotes) row.end = row.others = 1;
    row.next_line = reader.line();
    return row;
  }

  void outline_rows() {
    cell_reader reader(file_, layout.first_line, layout.syntax);
    std::uint64_t enough = UINT64_MAX;
    for (int numeric = 0;
         numeric < csv_sample_rows && rows_.size() < csv_sample_lines && reader.start_row();) {
      if (const row_outline row = outline_row(reader); row.end > 0) {
        rows_.push_back(row);
        numeric += row.numbers > 0;
      }
      if (numeric < 2) enough = reader.bytes_read() + csv_sample_bytes;
      if (reader.bytes_read() > enough) break;
    }
    // In "true,predicted" both are names, unless another row has such a value.
    const auto has_truths = [](const row_outline& row) { return row.truths > 0; };
    if (rows_.size() < 2 || std::any_of(rows_.begin() + 1, rows_.end(), has_truths)) return;
    if (row_outline& top = rows_[0]; top.words > 0 && top.numbers == top.truths)
      top.words += std::exchange(top.numbers, 0);
  }

  /// A row that stands for the table: the first of only numbers, or else the first like the last that has
  /// one.
  std::size_t typical_row() const {
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      const bool is_title = rows_[k].numbers == 1 && k + 2 < rows_.size() && rows_[k + 1].is_text() &&
                            rows_[k + 1].end > rows_[k].end && rows_[k + 2].end > rows_[k].end;
      if (rows_[k].is_numeric() && !is_title && !is_pandas_header(k)) return k;
    }
    const auto last = std::find_if(rows_.rbegin(), rows_.rend(), [](auto& row) { return row.numbers > 0; });
    const auto is_like = [&](auto& row) {
      return !row.is_text() && row.numbers + row.others > 0 && (last == rows_.rend() || row.end == last->end);
    };
    return static_cast<std::size_t>(std::find_if(rows_.begin(), rows_.end(), is_like) - rows_.begin());
  }

  bool is_pandas_header(std::size_t k) const {
    return k == 0 && rows_.size() > 1 && rows_[0].counts_columns && rows_[1].begin == 0;
  }

  /// In one column, "about 1.5" is a bad value rather than a header, and so is "about 2" right below a
  /// header.
  bool is_wordy_value(std::size_t k) const {
    const row_outline &row = rows_[k], &next = rows_[k + 1];
    if (next.numbers != 1 || row.end != next.end || row.next_line != next.line) return false;
    const bool below_header = k > 0 && rows_[k - 1].is_text() && rows_[k - 1].next_line == row.line &&
                              !rows_[k - 1].mentions_number;
    return row.mentions_fraction || (row.mentions_number && below_header);
  }

  /// Text is passed over. A row that holds a value is too, but only if its place and its width show it to be
  /// a title. Otherwise the table starts there, and reading it says what is wrong with it.
  std::size_t first_data_row() const {
    const std::size_t typical = typical_row();
    if (typical == rows_.size()) return typical;
    const index_t end = rows_[typical].end;
    std::size_t first_header = typical, last_header = 0;
    for (std::size_t k = 0; k < typical; ++k) {
      if (!rows_[k].is_text() || rows_[k].end < end) continue;
      first_header = std::min(first_header, k);
      last_header = k;
    }
    const auto has_gap_below = [&](std::size_t k) {
      return k + 1 == rows_.size() || rows_[k].next_line != rows_[k + 1].line;
    };
    for (std::size_t k = 0; k < typical; ++k) {
      const row_outline& row = rows_[k];
      if (k + 1 == typical && is_wordy_value(k)) return k;
      if (row.is_lone_quotes && (end > 1 || k < last_header)) continue;
      if (row.is_text() || is_pandas_header(k) || row.numbers + row.others == 0) continue;
      const int signs =
          row.starts_with_word + (row.end != end) + (has_gap_below(k) && !has_gap_below(typical));
      const int needed = row.numbers > std::max<index_t>(row.words, 1) ? 3 : 2;
      const bool is_title = k < last_header ? row.starts_with_word || row.end != end
                                            : k < first_header && signs >= needed && !row.is_numeric();
      if (!is_title) return k;
    }
    return typical;
  }

  void take_lone_header() {
    if (rows_.empty()) file_.fail("it has no rows");
    const row_outline& last = rows_.back();
    require_columns(last.line, last.end);
    if (rows_.size() > 1 || last.words < 2)
      file_.fail("it has no row of numbers up to line " + std::to_string(last.line));
    layout.first_line = rows_[0].next_line;
    layout.end = rows_[0].end;
  }

  /// Columns at the edges that are empty in the header and in the first rows are no part of the table.
  void find_edges(std::size_t first) {
    const row_outline& top = rows_[first];
    layout.begin = top.begin;
    layout.end = top.end;
    const bool has_header =
        first > 0 && rows_[first - 1].end - rows_[first - 1].begin > 1 && layout.syntax.separator != ' ';
    for (std::size_t k = first - (has_header && rows_[first - 1].end <= top.cells); k < rows_.size(); ++k) {
      layout.begin = std::min(layout.begin, rows_[k].begin);
      if (rows_[k].end <= top.cells) layout.end = std::max(layout.end, rows_[k].end);
    }
    // Empty cells have a value then, so rows of them belong to the table.
    const bool keeps_empty_rows =
        options_.missing && (first == 0 || (has_header && rows_[first - 1].end == layout.end));
    if (!keeps_empty_rows || first > 0)
      layout.first_line = keeps_empty_rows ? rows_[first - 1].next_line : top.line;
    if (!has_header) return;
    // Such a row shows commas within numbers, or a column that is lost.
    const row_outline& header = rows_[first - 1];
    if (header.next_line == top.line && (header.end > layout.end || header.cells < layout.end) &&
        !has_wide_header(first)) {
      file_.fail("line " + std::to_string(top.line) + " has " + counted(layout.end, "cell") +
                 ", but the header on line " + std::to_string(header.line) + " has " +
                 std::to_string(header.end) +
                 "; if that is right, set .skip_lines = " + std::to_string(top.line - 1));
    }
  }

  bool has_wide_header(std::size_t first) const {
    const auto fits = [&](const row_outline& row) { return row.is_text() && row.end == layout.end; };
    return std::any_of(rows_.begin(), rows_.begin() + static_cast<std::ptrdiff_t>(first), fits);
  }

  void require_columns(index_t line, index_t cells) const {
    if (layout.runs.back().begin < cells) return;
    file_.fail("line " + std::to_string(line) + " has " + counted(cells, "cell") +
               ", so there is no column " + std::to_string(layout.runs.back().begin) + ", counted from 0");
  }

  void fit_runs() {
    require_columns(layout.first_line, layout.end);
    column_run& last = layout.runs.back();
    if (last.end == every_column) last = {std::max(last.begin, layout.begin), layout.end, 0};
    layout.begin = std::min(layout.begin, layout.runs[0].begin);
    for (const column_run& run : layout.runs) layout.width += run.end - run.begin;
  }

  const input_file& file_;
  const csv_options& options_;
  std::vector<row_outline> rows_;
};

}  // namespace einloom::detail
