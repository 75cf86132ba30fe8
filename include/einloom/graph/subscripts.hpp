// Reads the string of `einsum`, by NumPy's rules, into a label for each axis.
#pragma once

#include <cstdint>

#include <einloom/graph/list.hpp>

namespace einloom::detail {

/// The labels are A to Z, a to z, and then the axes of the ellipsis, which line up at the end.
inline constexpr int letter_count = 52, label_count = letter_count + max_rank;
static_assert(label_count <= 64);

/// One bit for each label, or for each operand.
using bit_set = std::uint64_t;
inline constexpr int max_factors = 64;

constexpr bit_set bit(int position) { return bit_set{1} << position; }
constexpr int count_bits(bit_set set) { return __builtin_popcountll(set); }
constexpr int lowest_bit(bit_set set) { return __builtin_ctzll(set); }

constexpr bit_set set_of(const dims& labels) {
  bit_set set = 0;
  for (int k = 0; k < labels.size; ++k) set |= bit(labels[k]);
  return set;
}

constexpr int label_of(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + 26 : none;
}
constexpr char letter_of(int label) { return static_cast<char>(label < 26 ? 'A' + label : 'a' + label - 26); }

enum class misspelling : std::uint8_t {
  nothing,
  bad_character,
  second_ellipsis,
  operand_count,
  operand_rank,
  unknown_in_result,
  repeated_in_result,
  ellipsis_dropped,
  result_rank,
};

/// What is wrong with a string, and which of its characters are.
struct spelling {
  misspelling mistake = misspelling::nothing;
  int start = 0, length = 0;
  int result_rank = 0;
};

struct subscripts : spelling {
  list<dims> operands;
  dims result;
};

class subscript_reader {
 public:
  constexpr subscript_reader(const char* text, const int* ranks, int count) : text_(text) {
    for (; read_.operands.size() < count && fine(); ++at_) {
      read_operand(ranks[read_.operands.size()]);
      if (text_[at_] != ',') break;
      if (read_.operands.size() == count) refuse(misspelling::operand_count, at_, 0);
    }
    if (read_.operands.size() != count || count == 0) refuse(misspelling::operand_count, at_, 0);
    if (fine() && text_[at_] == 0) imply_result();
    if (fine() && text_[at_] != 0) read_result();
    read_.result_rank = read_.result.size;
  }

  constexpr subscripts finish() { return static_cast<subscripts&&>(read_); }

 private:
  /// The text of one operand, or of the result.
  struct term {
    int start = 0, stop = 0, letters = 0;
    bool ellipsis = false;
  };

  constexpr bool fine() const { return read_.mistake == misspelling::nothing; }
  constexpr void refuse(misspelling why, int start, int length) {
    if (fine()) static_cast<spelling&>(read_) = {why, start, length};
  }

  /// Moves on to the next comma or arrow, or to the end.
  constexpr term scan(bool is_result) {
    term found{at_};
    for (; text_[at_] != 0 && fine(); ++at_) {
      const char* const c = text_ + at_;
      if (!is_result && (c[0] == ',' || (c[0] == '-' && c[1] == '>'))) break;
      if (c[0] == '.' && c[1] == '.' && c[2] == '.') {
        if (found.ellipsis) refuse(misspelling::second_ellipsis, found.start, at_ + 3 - found.start);
        found.ellipsis = true;
        at_ += 2;
      } else if (label_of(c[0]) != none) {
        ++found.letters;
      } else if (c[0] != ' ') {
        refuse(misspelling::bad_character, at_, 1);
      }
    }
    found.stop = at_;
    return found;
  }

  constexpr dims labels_of(const term& found, int hidden) const {
    dims labels;
    for (int k = found.start; k < found.stop; ++k) {
      for (; text_[k] == '.' && hidden > 0; --hidden) labels.push(label_count - hidden);
      if (label_of(text_[k]) != none) labels.push(label_of(text_[k]));
    }
    return labels;
  }

  constexpr void read_operand(int rank) {
    const term found = scan(false);
    if (found.ellipsis ? found.letters > rank : found.letters != rank)
      refuse(misspelling::operand_rank, found.start, found.stop - found.start);
    if (!fine()) return;
    const dims labels = labels_of(found, rank - found.letters);
    for (int k = 0; k < labels.size; ++k) {
      repeated_ |= used_ & bit(labels[k]);
      used_ |= bit(labels[k]);
    }
    hidden_ = larger(hidden_, rank - found.letters);
    read_.operands.push(labels);
  }

  /// The ellipsis, and then the letters that occur once, in order.
  constexpr void imply_result() {
    bit_set once = used_ & ~repeated_ & (bit(letter_count) - 1);
    if (hidden_ + count_bits(once) > max_rank) return refuse(misspelling::result_rank, at_, 0);
    for (int k = hidden_; k > 0; --k) read_.result.push(label_count - k);
    for (; once != 0; once &= once - 1) read_.result.push(lowest_bit(once));
  }

  constexpr void read_result() {
    at_ += 2;
    const term found = scan(true);
    bit_set seen = 0;
    for (int k = found.start; k < found.stop; ++k) {
      if (label_of(text_[k]) == none) continue;
      const bit_set letter = bit(label_of(text_[k]));
      if ((used_ & letter) == 0) refuse(misspelling::unknown_in_result, k, 1);
      if ((seen & letter) != 0) refuse(misspelling::repeated_in_result, k, 1);
      seen |= letter;
    }
    if (hidden_ != 0 && !found.ellipsis)
      refuse(misspelling::ellipsis_dropped, found.start, found.stop - found.start);
    if (hidden_ + found.letters > max_rank) refuse(misspelling::result_rank, at_, 0);
    if (fine()) read_.result = labels_of(found, hidden_);
  }

  const char* text_;
  int at_ = 0;
  int hidden_ = 0;  ///< the most axes that an ellipsis stands for
  bit_set used_ = 0, repeated_ = 0;
  subscripts read_;
};

/// `ranks` are those of the `count` operands.
constexpr subscripts read_subscripts(const char* text, const int* ranks, int count) {
  return subscript_reader(text, ranks, count).finish();
}

}  // namespace einloom::detail
