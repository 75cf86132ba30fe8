// Finds what separates the cells of a CSV file, from the start of its first lines.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <einloom/io/csv_fields.hpp>
#include <einloom/io/csv_number.hpp>

namespace einloom::detail {

/// The guesses look at no more lines than this, and stop after so many rows or bytes with numbers.
inline constexpr int csv_sample_lines = 10'000, csv_sample_rows = 100;
inline constexpr std::uint64_t csv_sample_bytes = 1 << 16;

/// In the order in which they win a tie.
inline constexpr std::string_view csv_separators = ";\t|, ";

/// One line, as one separator would cut it.
struct line_cut {
  int cells = 0, filled = 0, numbers = 0;
  /// As the second cells of "1,05" and "1,25E-03" are.
  bool has_fraction_digits = false;
  /// As that of "1,5 250,5" has.
  bool has_spaced_number = false;

  line_cut(std::string_view line, char separator) {
    bool quoted = false;
    for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
      if (at < line.size()) {
        quoted ^= line[at] == '"';
        if (quoted || !(separator == ' ' ? is_blank(line[at]) : line[at] == separator)) continue;
      }
      add(trimmed(line.substr(start, at - start)));
      start = at + 1;
    }
  }

 private:
  void add(std::string_view cell) {
    if (cell.size() > 1 && cell[0] == '"' && cell.back() == '"')
      cell = trimmed(cell.substr(1, cell.size() - 2));
    const std::size_t digits = std::min(cell.find_first_not_of("0123456789"), cell.size());
    has_fraction_digits |= cells > 0 && digits > 1 && (cell[0] == '0' || cell.find_first_of("eE") == digits);
    ++cells;
    filled += !cell.empty();
    const written_number number = parse_number(cell);
    numbers += static_cast<bool>(number);
    has_spaced_number |= number && number.group == ' ';
  }
};

class separator_vote {
 public:
  /// `decimal` is the mark that the caller named, or 0.
  separator_vote(text_reader& text, char decimal) : decimal_(decimal) {
    constexpr std::size_t most = 1024;
    for (int lines = 0;
         lines < csv_sample_lines && rows_ < csv_sample_rows && full_rows_ < csv_sample_rows / 5; ++lines) {
      if (text.peek() == text.end_of_text) break;
      const index_t number = text.line();
      std::string line = text.skip_line(most);
      if (line.size() == most) line.resize(std::min(line.find_last_of(csv_separators), most));
      line.resize(std::min(line.find(" #"), line.size()));
      if (starts_comment(line, {})) line.clear();
      add(line, number);
    }
  }

  /// The one that makes most lines all numbers; failing that, the first that makes about most lines hold a
  /// number. So a title such as "Run 3" does not tip the vote from tabs to blanks.
  char winner(const text_reader& text) const {
    const auto* best = std::max_element(votes_.begin(), votes_.end());
    if (best->first == 0 && lone_numbers_ >= best->second) return column_separator();
    const auto is_as_good = [best](const std::pair<int, int>& vote) {
      return vote.first == best->first && (vote.first > 0 || 2 * vote.second >= best->second);
    };
    const auto* chosen = std::find_if(votes_.begin(), votes_.end(), is_as_good);
    const char separator = csv_separators[static_cast<std::size_t>(chosen - votes_.begin())];
    if ((separator == ',' || separator == ' ') && may_be_one_column(separator)) {
      text.fail(first_line_, ": " + quoted_excerpt(first_row_) +
                                 " may be one number or several; set .separator to '" + separator +
                                 "' for several, or to ';' for one");
    }
    if (separator == ',' && best->first > 0 && best->first == votes_.back().first &&
        line_cut(first_row_, ',').has_spaced_number) {
      text.fail(first_line_,
                ": either commas or blanks may separate " + quoted_excerpt(first_row_) + "; set .separator");
    }
    return separator;
  }

 private:
  void add(const std::string& line, index_t number) {
    bool is_row = false, all_numbers = false;
    for (std::size_t k = 0; k < csv_separators.size(); ++k) {
      const char separator = csv_separators[k];
      if (separator == decimal_ && line.find('"') == line.npos) continue;
      const line_cut cut(line, separator);
      if (cut.numbers == 0) continue;
      is_row = true;
      all_numbers |= cut.numbers == cut.filled;
      // A blank beside a number may be mere padding.
      if ((is_blank(separator) ? cut.filled : cut.cells) < 2) continue;
      votes_[k].first += cut.numbers == cut.filled;
      ++votes_[k].second;
    }
    rows_ += is_row;
    full_rows_ += all_numbers;
    lone_numbers_ += line_cut(line, '\n').numbers;
    if (!all_numbers) return first_line_ == 0 ? set_above(line) : void();
    if (first_line_ == 0) {
      first_line_ = number;
      first_row_ = line;
    }
    const written_number whole = parse_number(trimmed(line));
    all_whole_ &=
        whole && (decimal_ == 0 || whole.doubtful || whole.decimal == 0 || whole.decimal == decimal_);
    looks_whole_ |= line_cut(line, ',').has_fraction_digits || (whole.group == ' ' && whole.decimal == ',');
  }

  /// A line that closes a quote is joined to the one that opened it.
  void set_above(const std::string& line) {
    above_ = line;
    if (std::count(line.begin(), line.end(), '"') % 2 == 0) return;
    above_.insert(0, opened_);
    opened_ = opened_.empty() ? line : "";
  }

  /// One that cuts no number. A file with only a header takes the one that cuts that.
  char column_separator() const {
    const std::size_t found = rows_ == 0 ? above_.find_first_of(";\t") : above_.npos;
    return found != above_.npos ? above_[found] : decimal_ == ',' ? ';' : ',';
  }

  /// "1,5" is two cells, unless every row could be one number and something speaks for that.
  bool may_be_one_column(char separator) const {
    const line_cut header(above_, separator);
    if (first_line_ == 0 || !all_whole_ || header.filled == line_cut(first_row_, separator).filled)
      return false;
    return looks_whole_ || (header.cells == 1 && header.filled == 1);
  }

  char decimal_;
  std::array<std::pair<int, int>, csv_separators.size()> votes_{};
  int rows_ = 0, full_rows_ = 0, lone_numbers_ = 0;
  /// The first line of only numbers, and the one before it.
  index_t first_line_ = 0;
  std::string first_row_, above_, opened_;
  bool all_whole_ = true, looks_whole_ = false;
};

}  // namespace einloom::detail
