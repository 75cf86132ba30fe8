// What the text of one cell is: a number in one of the ways that people write them, a word, or neither.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include <einloom/io/text.hpp>

namespace einloom::detail {

using spellings = std::initializer_list<std::string_view>;

/// Takes the first of `starts` that `text` starts with off it.
inline bool take_start(std::string_view& text, spellings starts) {
  for (const std::string_view start : starts) {
    if (text.starts_with(start)) return text.remove_prefix(start.size()), true;
  }
  return false;
}

constexpr bool is_ascii_letter(char letter) { return (letter | 32) >= 'a' && (letter | 32) <= 'z'; }

/// Whether `text` is one of `words`, which are in lower case, in any case.
inline bool is_one_of(std::string_view text, spellings words) {
  const auto same = [](char a, char b) { return (is_ascii_letter(a) ? a | 32 : a) == b; };
  return std::any_of(words.begin(), words.end(), [&](std::string_view known) {
    return std::equal(text.begin(), text.end(), known.begin(), known.end(), same);
  });
}

/// Without what cannot be seen at its ends: spaces of any width, marks of byte order and direction, and DOS's
/// end of file.
inline std::string_view trimmed(std::string_view text) {
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) return text;
  const spellings unseen = {" ",
                            "\t",
                            "\r",
                            "\n",
                            "\x1a",
                            "\xc2\xa0",
                            "\xe2\x80\xaf",
                            "\xe2\x80\x89",
                            "\xe2\x80\x8b",
                            "\xe2\x80\x8e",
                            "\xe2\x80\x8f",
                            "\xef\xbb\xbf",
                            "\xa0"};
  while (take_start(text, unseen)) continue;
  for (auto space = unseen.begin(); space != unseen.end();) {
    const bool found = text.ends_with(*space);
    if (found) text.remove_suffix(space->size());
    space = found ? unseen.begin() : space + 1;
  }
  return text;
}

/// Takes a sign off, and returns whether it is a minus: ASCII's, Unicode's, or a dash set for one.
inline bool take_sign(std::string_view& text) {
  return !take_start(text, {"+"}) && take_start(text, {"-", "\xe2\x88\x92", "\xe2\x80\x93", "\x96"});
}

constexpr char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// `digits` times ten to the `exponent`.
struct written_number {
  enum { invalid, finite, infinite, not_a_number } form = invalid;
  bool negative = false;
  std::string digits{};
  std::int64_t exponent = 0;
  /// The decimal mark that it has, or that its way of grouping implies.
  char decimal = 0;
  /// What stands between its thousands.
  char group = 0;
  /// As "1,234" is: its mark, here taken as decimal, may as well group thousands.
  bool doubtful = false;

  explicit operator bool() const { return form != invalid; }
};

inline std::size_t take_digits(std::string_view& text, std::string& digits) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  digits.append(text.substr(0, count));
  text.remove_prefix(count);
  return count;
}

inline char take_mark(std::string_view& text) {
  if (text.empty()) return 0;
  if (const char first = text[0]; take_start(text, {".", ",", " ", "'"})) return first;
  if (take_start(text, {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xa0"})) return ' ';
  return take_start(text, {"\xe2\x80\x99", "\x92"}) ? '\'' : '\0';
}

/// Takes the digits and their marks. Groups must be of three, after a first that does not start with 0.
inline bool take_significand(std::string_view& text, written_number& number) {
  const std::size_t first = take_digits(text, number.digits);
  const bool may_group = first >= 1 && first <= 3 && number.digits[0] != '0';
  while (const char mark = take_mark(text)) {
    const std::size_t count = take_digits(text, number.digits);
    std::string_view rest = text;
    const bool groups = may_group && count == 3, last = take_mark(rest) == 0;
    if (last && (mark == '.' || mark == ',') && mark != number.group) {
      if (mark == ',' && count == 0) return false;
      number.decimal = mark;
      number.exponent = -static_cast<std::int64_t>(count);
      number.doubtful = groups && number.group == 0 && text.empty();
    } else {
      if (!groups || (number.group != 0 && number.group != mark)) return false;
      number.group = mark;
      if (mark == '.' || mark == ',') number.decimal = other_mark(mark);
    }
  }
  return !number.digits.empty();
}

inline bool take_exponent(std::string_view& text, written_number& number) {
  // Fortran's D always has a sign, unlike that of a name such as "2D1".
  if (text.starts_with("D+") || text.starts_with("D-")) {
    text.remove_prefix(1);
  } else if (!take_start(text, {"e", "E"})) {
    return true;
  }
  const bool negative = take_sign(text);
  std::string digits;
  std::int64_t size = 0;
  take_digits(text, digits);
  for (const char digit : digits) size = std::min<std::int64_t>(size * 10 + (digit - '0'), 1'000'000'000);
  number.exponent += negative ? -size : size;
  return !digits.empty();
}

/// `text` has been trimmed.
inline written_number parse_number(std::string_view text) {
  if (is_one_of(text, {"true", "false"}))
    return {written_number::finite, false, text.size() == 4 ? "1" : "0"};
  const bool negative = take_sign(text);
  written_number number{written_number::finite, negative};
  if (std::string_view rest = text;
      take_significand(rest, number) && take_exponent(rest, number) && rest.empty()) {
    return number;
  }
  if (is_one_of(text, {"inf", "infinity", "\xe2\x88\x9e", "1.#inf"}))
    return {written_number::infinite, negative};
  if (is_one_of(text, {"nan", "nan(ind)", "1.#qnan", "1.#ind"}))
    return {written_number::not_a_number, negative};
  return {};
}

/// What a spreadsheet shows for a formula that failed, such as "#DIV/0!" or "#N/A", in any language.
inline bool is_formula_error(std::string_view text) {
  if (text.size() == 7 && text.starts_with("Err:5")) return true;
  if (!text.starts_with('#')) return false;
  if (is_one_of(text, {"#n/a", "#nv", "#na", "#yok", "#non_disp", "#getting_data"})) return true;
  const auto is_odd = [](char letter) { return letter == ' ' || (letter >= 'a' && letter <= 'z'); };
  if (text.size() < 4 || std::any_of(text.begin(), text.end(), is_odd)) return false;
  // A letter beyond ASCII takes two bytes.
  const bool is_two_initials = (text.size() == 4 && text[2] == '/' && is_ascii_letter(text[1])) ||
                               (text.size() == 6 && text[3] == '/' && (text[1] & 0x80) != 0);
  return is_two_initials || text.back() == '!' || text.back() == '?';
}

/// What people and programs write where they have no value.
inline bool marks_missing(std::string_view text) {
  if (text == "Na") return false;  // Sodium.
  return is_formula_error(text) ||
         is_one_of(text, {"na", "n/a", "n.a.", "<na>", "null", "none", "missing", "\\n", "?", ".", "-", "--",
                          "\xe2\x80\x93", "\xe2\x80\x94"});
}

/// A full-width or an Arabic digit, after any sign.
inline bool starts_with_other_digit(std::string_view text) {
  if (!take_start(text, {"\xef\xbc\x8d"})) take_sign(text);
  const auto follows = [text](std::string_view lead, int first_digit) {
    return text.size() > lead.size() && text.starts_with(lead) &&
           is_digit(static_cast<unsigned char>(text[lead.size()]) - first_digit + '0');
  };
  return follows("\xef\xbc", 0x90) || follows("\xd9", 0xa0) || follows("\xdb", 0xb0);
}

/// The last word of `text` that is a number, as in "about 1.5". Text that is marked as such has none.
inline written_number number_within(std::string_view text) {
  if (text.starts_with('\'')) return {};
  for (std::size_t space = 0; space != text.npos; text = text.substr(0, space)) {
    space = text.rfind(' ');
    if (written_number number = parse_number(text.substr(space + 1)); number.form == written_number::finite)
      return number;
  }
  return {};
}

/// Whether text that is no number reads as a name, and not as a value that is missing, mistyped or dressed in
/// a unit. A cell that is `alone` in its row has no neighbours to vouch for it, and needs more letters.
inline bool is_word(std::string_view text, bool alone) {
  if (text.empty() || marks_missing(text) || starts_with_other_digit(text)) return false;
  if (text[0] == '\'' && text.find('\'', 1) == text.npos) return true;
  if (std::none_of(text.begin(), text.end(), is_digit)) return text.find_first_not_of('#') != text.npos;
  // "O.5" is a mistyped value, and "x.1" may be one.
  if (is_ascii_letter(text[0])) {
    return parse_number(text.substr(1)).decimal == 0 ||
           !(alone || is_one_of(text.substr(0, 1), {"o", "l", "i"}));
  }
  // A unit, such as "[m/s^2]" or "1/s".
  std::string_view unit = text;
  take_start(unit, {"[", "("});
  take_start(unit, {"1/"});
  if (!unit.empty() && is_ascii_letter(unit[0])) return true;
  std::size_t run = 0, longest = 0;
  for (const char letter : text) {
    run = is_ascii_letter(letter) || (letter & 0x80) != 0 ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const bool starts_with_letter = (text[0] & 0xc0) == 0xc0 && text[0] != '\xe2' && text[0] != '\xc2';
  return starts_with_letter || longest >= (alone || text.find('\xe2') != text.npos ? 4 : 2);
}

}  // namespace einloom::detail
