// NumPy's spellings of numeric types, such as "<f4", "d" and "int32".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <einloom/core/dtype.hpp>
#include <einloom/io/encoding.hpp>

namespace einloom::detail {

/// The letter and size, such as "f4", without a byte order. NumPy has no spelling for bfloat16.
inline std::string npy_type_code(const encoding& code) {
  const char letter = is_unsigned(code.type) ? 'u' : "bifc"[static_cast<int>(kind_of(code.type))];
  return letter + std::to_string(code.bytes());
}

/// What `np.save` writes for this machine's `type`.
inline std::string npy_type_text(dtype type) {
  return (size_of(type) == 1 ? '|' : little_endian ? '<' : '>') + npy_type_code({type});
}

struct npy_type_alias {
  std::string_view spelling;
  dtype type;
  bool extended = false;
};

/// The letters and names that follow C's types. NumPy never writes them, but it reads them.
inline constexpr npy_type_alias npy_type_aliases[] = {
    // clang-format off
    {"?", dtype::boolean},     {"bool_", dtype::boolean},
    {"b", dtype::i8},          {"byte", dtype::i8},       {"B", dtype::u8},   {"ubyte", dtype::u8},
    {"h", dtype::i16},         {"short", dtype::i16},     {"H", dtype::u16},  {"ushort", dtype::u16},
    {"i", dtype::i32},         {"intc", dtype::i32},      {"I", dtype::u32},  {"uintc", dtype::u32},
    {"q", dtype::i64},         {"longlong", dtype::i64},  {"Q", dtype::u64},  {"ulonglong", dtype::u64},
    {"l", dtype_of<long>},     {"long", dtype_of<long>},
    {"L", dtype_of<unsigned long>},                       {"ulong", dtype_of<unsigned long>},
    {"n", dtype_of<std::ptrdiff_t>},    {"p", dtype_of<std::ptrdiff_t>},    {"intp", dtype_of<std::ptrdiff_t>},
    {"int", dtype_of<std::ptrdiff_t>},  {"int_", dtype_of<std::ptrdiff_t>},
    {"N", dtype_of<std::size_t>},       {"P", dtype_of<std::size_t>},       {"uintp", dtype_of<std::size_t>},
    {"uint", dtype_of<std::size_t>},
    {"e", dtype::f16},         {"half", dtype::f16},
    {"f", dtype::f32},         {"single", dtype::f32},    {"F", dtype::c64},  {"csingle", dtype::c64},
    {"d", dtype::f64},         {"double", dtype::f64},    {"float", dtype::f64},
    {"D", dtype::c128},        {"cdouble", dtype::c128},  {"complex", dtype::c128},
    {"g", dtype::f64, true},   {"longdouble", dtype::f64, true},
    {"G", dtype::c128, true},  {"clongdouble", dtype::c128, true},
    // clang-format on
};

/// Returns false if `text` spells no numeric type.
inline bool parse_npy_type(std::string_view text, encoding& code) {
  const bool swapped = text.starts_with(little_endian ? '>' : '<');
  if (text.find_first_of("<>=|") == 0) text.remove_prefix(1);
  for (int number = 0; number < dtype_count; ++number) {
    code = {static_cast<dtype>(number), swapped};
    if (code.type != dtype::bf16 && (text == npy_type_code(code) || text == code.name())) return true;
  }
  for (const npy_type_alias& alias : npy_type_aliases) {
    code = {alias.type, swapped, alias.extended};
    if (text == alias.spelling) return true;
    if (!code.extended) continue;
    const std::string sized_name =
        (code.parts() == 2 ? "complex" : "float") + std::to_string(8 * code.bytes());
    if (text == npy_type_code(code) || text == sized_name) return true;
  }
  return false;
}

}  // namespace einloom::detail
