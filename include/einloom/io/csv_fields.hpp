// Cuts text into rows and cells, one cell at a time, so that no row need fit in memory.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <einloom/io/csv_number.hpp>
#include <einloom/io/text.hpp>

namespace einloom::detail {

inline constexpr std::size_t csv_cell_limit = std::size_t{1} << 20;

inline std::string counted(index_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

struct csv_syntax {
  /// A space stands for any run of spaces and tabs.
  char separator = ',';
  /// The first column may hold any text, such as "#ff0000", so a comment needs a space after its '#'.
  bool has_labels = false;
};

/// Whether `text` starts a comment, and not a cell such as "#N/A", or the "####" of a narrow column.
inline bool starts_comment(std::string_view text, const csv_syntax& syntax) {
  if (!text.starts_with('#')) return false;
  text = text.substr(0, text_reader::longest_look_ahead);
  text = text.substr(0, text.find_first_of("\r\n"));
  const std::size_t length = std::min(text.find(syntax.separator), text.find_first_of(" \t"));
  const std::string_view cell = text.substr(0, length);
  if (cell.find_first_not_of('#') != cell.npos) return !syntax.has_labels && !is_formula_error(cell);
  return cell.size() == 1 || length == text.npos || text[length] == ' ';
}

class cell_reader : public text_reader {
 public:
  cell_reader(const input_file& file, index_t first_line, const csv_syntax& syntax)
      : text_reader(file, first_line), syntax_(syntax) {}

  /// Passes empty lines and comments. Returns false at the end of the text.
  bool start_row() {
    for (;; skip_line()) {
      skip_padding();
      if (peek() == end_of_text) return false;
      if (!is_line_end(peek()) && !at_comment()) return true;
    }
  }

  /// The cell's trimmed text, which lasts until the reader moves. As in a spreadsheet, a quote counts only at
  /// the start of a cell.
  std::string_view read_cell() {
    skip_padding();
    quoted_ = peek() == '"';
    // Most cells need no copy.
    const char *const start = ahead().data(), *end = start;
    while (*end > '#' && *end <= '~' && *end != syntax_.separator) ++end;
    if (*end == syntax_.separator || is_line_end(*end)) {
      advance(static_cast<std::size_t>(end - start));
      return {start, end};
    }
    cell_.clear();
    if (quoted_) read_quoted();
    const std::size_t inside = cell_.size();
    for (; !at_line_end() && !at_separator(); advance()) {
      if (peek() == '#' && is_number_before_comment() && at_comment()) {
        while (!at_line_end()) advance();
        break;
      }
      append(line(), peek());
    }
    // "1"2 is not 12.
    if (quoted_ && !trimmed(std::string_view(cell_).substr(inside)).empty()) cell_.insert(inside, 1, '"');
    return trimmed(cell_);
  }
  bool was_quoted() const { return quoted_; }

  /// Passes what follows a cell, and returns whether the row has another.
  bool next_cell() {
    if (!at_line_end()) {
      advance();
      if (syntax_.separator != ' ') return true;
      skip_padding();
      if (!at_line_end() && !at_comment()) return true;
      while (!at_line_end()) advance();
    }
    end_line();
    return false;
  }

 private:
  bool at_separator() { return syntax_.separator == ' ' ? is_blank(peek()) : peek() == syntax_.separator; }
  bool at_comment() { return peek() == '#' && starts_comment(ahead(longest_look_ahead), syntax_); }

  /// Only a short cell is looked at, as a long one with many a '#' would take quadratic time.
  bool is_number_before_comment() const {
    return cell_.ends_with(' ') && cell_.size() < longest_look_ahead && parse_number(trimmed(cell_));
  }

  void skip_padding() {
    while (peek() == ' ' || (peek() == '\t' && syntax_.separator != '\t')) advance();
  }

  void read_quoted() {
    const index_t opened = line();
    for (advance();;) {
      const int letter = peek();
      if (letter == end_of_text) fail(opened, " opens a quote that is never closed");
      is_line_end(letter) ? end_line() : advance();
      if (letter == '"') {
        if (peek() != '"') return;
        advance();
      }
      append(opened, letter);
    }
  }

  void append(index_t first_line, int letter) {
    if (letter == 0) fail(line(), " has a null byte, so this is not a text file, or it is damaged");
    if (cell_.size() == csv_cell_limit) {
      fail(first_line, (quoted_ ? " opens a quote that is not closed within " : " has a cell of more than ") +
                           std::to_string(csv_cell_limit) + " bytes, which is the limit");
    }
    cell_ += static_cast<char>(letter);
  }

  csv_syntax syntax_;
  std::string cell_;
  bool quoted_ = false;
};

}  // namespace einloom::detail
