// The options of loading and saving CSV files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <einloom/core/config.hpp>
#include <einloom/io/csv_number.hpp>

namespace einloom {

/// What `load_csv` need not guess. docs/files.md gives the guesses.
struct csv_options {
  /// A space stands for any run of spaces and tabs.
  char separator = 0;
  /// '.' or ','. The other may then group thousands.
  char decimal = 0;
  /// How many lines are above the table. No other is then taken for a header.
  std::optional<index_t> skip_lines{};
  /// How many columns to leave out on the left. They may hold anything.
  index_t skip_columns = 0;
  /// Or which columns to load, counted from 0, in the order wanted.
  std::vector<index_t> columns{};
  /// The value of a cell that is empty, "NA" or the like. Without it, such a cell is an error.
  std::optional<double> missing{};
};

struct csv_format {
  /// One name for each column, or none.
  std::vector<std::string> header{};
  /// By default a comma, or a semicolon if the decimal mark is a comma.
  char separator = 0;
  char decimal = '.';
};

namespace detail {

constexpr bool may_separate(char letter) {
  return letter == '\t' || (letter >= ' ' && letter <= '~' && !is_ascii_letter(letter) && !is_digit(letter) &&
                            std::string_view("\".+-#").find(letter) == std::string_view::npos);
}

/// What is wrong with these options of loading or saving, if anything.
inline const char* problem_of_marks(char separator, char decimal) {
  if (decimal != 0 && decimal != '.' && decimal != ',') return ".decimal must be '.' or ','";
  if (separator == 0 || may_separate(separator)) return nullptr;
  return ".separator must be a tab, a space, or ASCII punctuation other than \" . + - #";
}

}  // namespace detail
}  // namespace einloom
