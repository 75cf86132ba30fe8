// The names of a file's arrays in messages: how one is quoted, and which one a user may have meant.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace einloom::detail {

inline constexpr std::size_t longest_shown_name = 200;

/// Unlike an excerpt of arbitrary bytes, a name keeps its letters beyond ASCII.
inline std::string quoted_name(std::string_view name) {
  std::size_t length = std::min(name.size(), longest_shown_name);
  while (length > 0 && length < name.size() && (name[length] & 0xc0) == 0x80) --length;
  std::string result = "'";
  for (const char letter : name.substr(0, length)) result += (letter & 0xe0) == 0 ? '?' : letter;
  return result + (length < name.size() ? "...'" : "'");
}

/// Whether each letter is whole, in its shortest form, and one that Unicode can have.
inline bool is_utf8(std::string_view text) {
  constexpr unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const int length = std::countl_one(lead);
    if (length == 1 || length > 4) return false;
    unsigned point = lead & 0x7fU >> length;
    for (int k = 1; k < length; ++k, ++at) {
      if (at == text.size() || (text[at] & 0xc0) != 0x80) return false;
      point = point << 6 | (static_cast<unsigned char>(text[at]) & 0x3fU);
    }
    if (point < least[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) return false;
  }
  return true;
}

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min(replaced, std::min(row[j], row[j - 1]) + 1);
    }
  }
  return row.back();
}

/// Whether `name` is `part` inside some module, as "bert.pooler.bias" is "pooler.bias".
inline bool is_within_module(std::string_view name, std::string_view part) {
  return name.size() > part.size() && name.ends_with(part) && name[name.size() - part.size() - 1] == '.';
}

/// The cause of an error, with the nearest of `names` if one is near, and else the first.
inline std::string missing_name_text(std::string_view wanted, const std::vector<std::string>& names) {
  const std::string text = "it has no tensor named " + quoted_name(wanted);
  if (names.empty()) return text + ", or any other";
  const std::string* nearest = nullptr;
  std::size_t least = wanted.size() / 2 + 1;
  // A hint is not worth more than a moment, however many names there are.
  std::size_t steps_left = std::size_t{1} << 26;
  for (const std::string& name : names) {
    std::size_t distance = least;
    if (is_within_module(name, wanted) || is_within_module(wanted, name)) {
      distance = 0;
    } else if (name.size() < steps_left / (wanted.size() + 1)) {
      steps_left -= name.size() * wanted.size();
      distance = edit_distance(wanted, name);
    }
    if (distance >= least) continue;
    least = distance;
    nearest = &name;
  }
  if (nearest != nullptr) return text + "; the nearest name is " + quoted_name(*nearest);
  return text + "; it has " + std::to_string(names.size()) + ", and the first is " + quoted_name(names[0]);
}

}  // namespace einloom::detail
