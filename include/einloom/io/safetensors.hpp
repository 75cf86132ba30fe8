// Loads and saves safetensors files. docs/files.md gives the format and the limits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <einloom/core/storage.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/core/view.hpp>
#include <einloom/io/file.hpp>
#include <einloom/io/mapping.hpp>
#include <einloom/io/names.hpp>
#include <einloom/io/safetensors_entry.hpp>
#include <einloom/io/safetensors_header.hpp>
#include <einloom/io/safetensors_save.hpp>

namespace einloom {

/// An open file whose header has been checked. Copies share it, and threads may read from it at once.
class safetensors {
 public:
  explicit safetensors(const detail::file_path& path)
      : file_(std::make_shared<const detail::input_file>(path)) {
    detail::file_source source(*file_);
    header_ = std::make_shared<const detail::safetensors_header>(detail::read_safetensors_header(source));
    mapping_ = detail::map_file(*file_);
  }
  // There is no move, so that an object always has its file.
  safetensors(const safetensors&) = default;
  safetensors& operator=(const safetensors&) = default;

  /// Sorted by their bytes.
  std::vector<std::string> names() const {
    std::vector<std::string> result;
    for (const auto& [name, entry] : header_->entries) result.push_back(name);
    return result;
  }
  bool contains(std::string_view name) const { return header_->entries.contains(name); }
  std::vector<index_t> shape(std::string_view name) const { return find(name).shape; }
  /// As NumPy and PyTorch spell it, such as "float32".
  std::string element_type(std::string_view name) const { return find(name).type->name(); }
  std::map<std::string, std::string> metadata() const { return header_->metadata; }

  /// Converts the elements to `T` where `=` would. Anything else, another rank included, is an `io_error`.
  template <class T, std::size_t Rank>
  tensor<T, Rank> load(std::string_view name) const {
    return read<T, Rank>(checked(name, detail::dtype_of<T>, int{Rank}, nullptr));
  }
  /// Another shape is an `io_error` too. An extent of -1 stands for any.
  template <class T, std::size_t Rank>
  tensor<T, Rank> load(std::string_view name, const std::array<index_t, Rank>& expected) const {
    return read<T, Rank>(checked(name, detail::dtype_of<T>, int{Rank}, detail::to_per_axis(expected).values));
  }

  /// Like `load`, but the elements stay in the mapped file if their type and alignment allow. The view keeps
  /// the mapping alive.
  template <class T, std::size_t Rank>
  einloom::view<const T, Rank> view(std::string_view name) const {
    return share<std::remove_const_t<T>, Rank>(checked(name, detail::dtype_of<T>, int{Rank}, nullptr));
  }
  template <class T, std::size_t Rank>
  einloom::view<const T, Rank> view(std::string_view name, const std::array<index_t, Rank>& expected) const {
    return share<std::remove_const_t<T>, Rank>(
        checked(name, detail::dtype_of<T>, int{Rank}, detail::to_per_axis(expected).values));
  }

 private:
  const detail::safetensors_entry& find(std::string_view name) const {
    const auto found = header_->entries.find(name);
    if (found == header_->entries.end()) file_->fail(detail::missing_name_text(name, names()));
    return found->second;
  }

  const detail::safetensors_entry& checked(std::string_view name, detail::dtype type, int rank,
                                           const index_t* expected) const {
    const detail::safetensors_entry& entry = find(name);
    detail::check_entry(detail::file_source(*file_), name, entry, type, rank, expected);
    return entry;
  }

  /// It goes round the mapping, whose pages would count as this process's memory beside their copy.
  template <class T, std::size_t Rank>
  tensor<T, Rank> read(const detail::safetensors_entry& entry) const {
    detail::file_source source(*file_, header_->data_start + entry.begin);
    return detail::read_entry<T, Rank>(source, entry);
  }

  template <class T, std::size_t Rank>
  einloom::view<const T, Rank> share(const detail::safetensors_entry& entry) const {
    const std::uint64_t offset = header_->data_start + entry.begin;
    // A bool in a file may be any byte, and one in memory only 0 or 1.
    const bool native =
        detail::little_endian && entry.type->is(detail::dtype_of<T>) && !std::is_same_v<T, bool>;
    if (!native || offset % alignof(T) != 0 || mapping_.data() == nullptr) return read<T, Rank>(entry);
    const void* const first = static_cast<const std::byte*>(mapping_.data()) + offset;
    return detail::internals::make<einloom::view<const T, Rank>>(
        detail::buffer(mapping_), static_cast<const T*>(first),
        detail::layout<Rank>::row_major(detail::extents_of_entry<Rank>(entry)));
  }

  std::shared_ptr<const detail::input_file> file_;
  std::shared_ptr<const detail::safetensors_header> header_;
  detail::buffer mapping_;
};

}  // namespace einloom
