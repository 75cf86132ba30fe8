// One tensor of a safetensors file: the element types it may have, and the reading of its data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <einloom/core/create.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/io/bytes.hpp>
#include <einloom/io/elements.hpp>
#include <einloom/io/float8.hpp>
#include <einloom/io/names.hpp>

namespace einloom::detail {

struct safetensors_type {
  std::string_view code;
  int bits;
  /// For a float of 8 bits or fewer, a type that holds all its values.
  dtype type;
  const char* narrow_name = nullptr;
  float8 format = float8::other;

  const char* name() const { return narrow_name != nullptr ? narrow_name : name_of(type); }
  bool is(dtype other) const { return narrow_name == nullptr && type == other; }
};

/// In the order of the safetensors package, which saves the last first so that every tensor is aligned.
inline constexpr safetensors_type safetensors_types[] = {
    {"BOOL", 8, dtype::boolean},
    {"F4", 4, dtype::f32, "float4_e2m1fn"},
    {"F6_E2M3", 6, dtype::f32, "float6_e2m3fn"},
    {"F6_E3M2", 6, dtype::f32, "float6_e3m2fn"},
    {"U8", 8, dtype::u8},
    {"I8", 8, dtype::i8},
    {"F8_E5M2", 8, dtype::f32, "float8_e5m2", float8::e5m2},
    {"F8_E4M3", 8, dtype::f32, "float8_e4m3fn", float8::e4m3fn},
    {"F8_E8M0", 8, dtype::f32, "float8_e8m0fnu", float8::e8m0},
    {"F8_E4M3FNUZ", 8, dtype::f32, "float8_e4m3fnuz", float8::e4m3fnuz},
    {"F8_E5M2FNUZ", 8, dtype::f32, "float8_e5m2fnuz", float8::e5m2fnuz},
    {"I16", 16, dtype::i16},
    {"U16", 16, dtype::u16},
    {"F16", 16, dtype::f16},
    {"BF16", 16, dtype::bf16},
    {"I32", 32, dtype::i32},
    {"U32", 32, dtype::u32},
    {"F32", 32, dtype::f32},
    {"C64", 64, dtype::c64},
    {"F64", 64, dtype::f64},
    {"I64", 64, dtype::i64},
    {"U64", 64, dtype::u64}};

struct safetensors_entry {
  const safetensors_type* type = nullptr;
  std::vector<index_t> shape;
  /// In bytes after the header.
  std::uint64_t begin = 0, end = 0;

  bool operator==(const safetensors_entry&) const = default;

  int rank() const { return static_cast<int>(shape.size()); }
  /// Such as "'w' is float32 of shape (2, 3)".
  std::string summary(std::string_view name) const {
    return quoted_name(name) + " is " + type->name() + " of shape " + shape_text(shape.data(), rank());
  }
};

/// `expected` has `rank` extents, of which -1 stands for any. If it is null, any shape of that rank will do.
inline void check_entry(const byte_source& source, std::string_view name, const safetensors_entry& entry,
                        dtype type, int rank, const index_t* expected) {
  const std::string subject = entry.summary(name);
  if (entry.type->bits < 8) source.fail(subject + ", and floats of fewer than 8 bits cannot be loaded");
  if (expected != nullptr) {
    bool fits = entry.rank() == rank;
    for (int axis = 0; fits && axis < rank; ++axis) {
      fits = expected[axis] == -1 || expected[axis] == entry.shape[static_cast<std::size_t>(axis)];
    }
    if (!fits) source.fail(subject + ", but the shape " + shape_text(expected, rank) + " was asked for");
  }
  check_loadable(source, subject, entry.type->type, {entry.shape.data(), entry.rank()}, type, rank);
}

template <std::size_t Rank>
per_axis<Rank> extents_of_entry(const safetensors_entry& entry) {
  per_axis<Rank> extents{};
  for (std::size_t axis = 0; axis != Rank; ++axis) extents[axis] = entry.shape[axis];
  return extents;
}

/// `source` is at the data of an entry that has been checked.
template <class T, std::size_t Rank>
tensor<T, Rank> read_entry(byte_source& source, const safetensors_entry& entry) {
  auto result = allocated<T, host>(extents_of_entry<Rank>(entry), contents::unspecified);
  if constexpr (kind_of(dtype_of<T>) >= kind::real) {
    if (entry.type->format != float8::other) {
      read_float8(source, entry.type->format, result.data(), result.size());
      return result;
    }
  }
  read_elements(source, {entry.type->type, !little_endian}, result.data(), result.size());
  return result;
}

}  // namespace einloom::detail
