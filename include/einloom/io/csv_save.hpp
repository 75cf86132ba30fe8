// Saves CSV files, which load again without options and with the same values.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/io/csv_options.hpp>
#include <einloom/io/csv_separator.hpp>
#include <einloom/io/file.hpp>

namespace einloom {
namespace detail {

/// An apostrophe, by the custom of spreadsheets, keeps a name from being run as a formula or read as a value.
inline std::string header_cell(std::string name, char separator, bool among_words) {
  const std::string_view core = trimmed(name);
  const bool is_formula = core.find_first_of("=+-@") == 0 || name.find_first_of("\t\r") == 0;
  if (is_formula || name.starts_with("sep=") || name.starts_with("SEP=") || parse_number(core) ||
      !among_words)
    name.insert(0, 1, '\'');
  if (!name.empty() &&
      name.find_first_of(std::string("\"\r\n#") + separator + std::string(csv_separators)) == name.npos)
    return name;
  std::string cell = "\"";
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

class csv_writer {
 public:
  csv_writer(const file_path& path, const csv_format& format, index_t columns)
      : decimal_(format.decimal == ',' ? ',' : '.'),
        separator_(checked_separator(path, format, columns)),
        quotes_(decimal_ == ',' && (separator_ == ',' || separator_ == ' ' || columns == 1)),
        sink_(path) {
    const auto is_name = [columns](const std::string& name) {
      return is_word(trimmed(name), true) && (columns > 1 || number_within(trimmed(name)).decimal == 0);
    };
    const bool among_words = std::any_of(format.header.begin(), format.header.end(), is_name);
    // Only the usual separators can be guessed.
    if (csv_separators.find(separator_) == csv_separators.npos)
      text_ = std::string("sep=") + separator_ + '\n';
    for (const std::string& name : format.header)
      text_ += header_cell(name, separator_, among_words) + separator_;
    if (!format.header.empty()) text_.back() = '\n';
  }

  /// The fewest digits that read back as `value`.
  template <class T>
  void write(T value, bool ends_row) {
    using shown =
        std::conditional_t<half_float<T>, float, std::conditional_t<std::is_same_v<T, bool>, int, T>>;
    char digits[32];
    char* end = std::to_chars(digits, digits + sizeof digits - 1, static_cast<shown>(value)).ptr;
    if (decimal_ == ',' || separator_ == ';') {
      // "1,2340" cannot be taken for thousands.
      if (end - digits > 4 && end[-4] == '.' && is_digit(end[-2])) *end++ = '0';
      std::replace(digits, end, '.', decimal_);
    }
    if (quotes_) text_ += '"';
    text_.append(digits, static_cast<std::size_t>(end - digits));
    if (quotes_) text_ += '"';
    text_ += ends_row ? '\n' : separator_;
    if (text_.size() >= 1 << 16) flush();
  }

  void commit() {
    flush();
    sink_.commit();
  }

 private:
  static char checked_separator(const file_path& path, const csv_format& format, index_t columns) {
    if (const char* problem = problem_of_marks(format.separator, format.decimal))
      fail_saving(path.text, problem);
    if (!format.header.empty() && static_cast<index_t>(format.header.size()) != columns) {
      fail_saving(path.text, "the header has " + std::to_string(format.header.size()) + " names, for " +
                                 std::to_string(columns) + " columns");
    }
    for (const std::string& name : format.header) {
      if (name.find('\0') != name.npos) fail_saving(path.text, "a name in the header has a null character");
    }
    return format.separator != 0 ? format.separator : format.decimal == ',' ? ';' : ',';
  }

  void flush() {
    sink_.write(text_.data(), text_.size());
    text_.clear();
  }

  char decimal_, separator_;
  bool quotes_;
  file_sink sink_;
  std::string text_;
};

}  // namespace detail

/// Saves a matrix, or a vector as one column. If it throws, a file that was at `path` is still whole.
template <detail::stored_or_lazy X>
void save_csv(const detail::file_path& path, const X& x, const csv_format& format = {}) {
  using value_type = typename X::value_type;
  detail::check_host_access<detail::home_space<X>>();
  if constexpr (X::rank != 1 && X::rank != 2) {
    static_assert(detail::never<X>,
                  "einloom: save_csv takes a matrix or a vector; reshape it, or use save_npy");
  } else if constexpr (detail::complex_float<value_type>) {
    static_assert(detail::never<X>, "einloom: CSV has no complex numbers; save el::real and el::imag");
  } else if constexpr (detail::lazy<X>) {
    save_csv(path, tensor<value_type, X::rank>(x), format);
  } else {
    const auto extents = x.shape(), strides = x.strides();
    const index_t columns = X::rank == 2 ? extents.back() : 1;
    detail::csv_writer writer(path, format, columns);
    for (index_t i = 0; i < extents[0] && columns > 0; ++i) {
      for (index_t j = 0; j < columns; ++j)
        writer.write(x.data()[i * strides[0] + j * strides.back()], j + 1 == columns);
    }
    writer.commit();
  }
}

}  // namespace einloom
