// Loads and saves NumPy's .npz archives. It needs zlib. docs/files.md gives the formats and the limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <einloom/io/named_tensor.hpp>
#include <einloom/io/names.hpp>
#include <einloom/io/npy.hpp>
#include <einloom/io/zip_member.hpp>
#include <einloom/io/zip_writer.hpp>

namespace einloom {

struct npz_options {
  /// The most bytes that one compressed array may inflate to.
  std::uint64_t inflate_limit = std::uint64_t{8} << 30;
};

namespace detail {

inline constexpr std::string_view npy_suffix = ".npy";

struct npz_archive {
  input_file file;
  std::map<std::string, zip_entry, std::less<>> arrays;

  explicit npz_archive(const file_path& path) : file(path) {
    const std::vector<zip_entry> entries = read_zip_directory(file);
    for (const zip_entry& entry : entries) {
      std::string_view name = entry.name;
      if (name.starts_with("__MACOSX/")) continue;
      // macOS keeps a file's attributes under its name with "._" before it.
      const bool is_named = name.ends_with(npy_suffix) && !name.substr(name.rfind('/') + 1).starts_with("._");
      if (!is_named && !starts_as_npy(entry)) continue;
      if (name.ends_with(npy_suffix)) name.remove_suffix(npy_suffix.size());
      arrays.insert_or_assign(std::string(name.substr(name.starts_with("./") ? 2 : 0)), entry);
    }
    if (arrays.empty() && !entries.empty()) {
      file.fail("it is a zip archive, but holds no .npy file; its first member is " +
                quoted_name(entries[0].name));
    }
  }

  bool starts_as_npy(const zip_entry& entry) const try {
    std::string start(npy_magic.size(), ' ');
    zip_member(file, entry).read(start.data(), start.size(), "");
    return start == npy_magic;
  } catch (const io_error&) {
    return false;
  }

  /// As NumPy does, it also takes the name with its suffix.
  const zip_entry* find(std::string_view name) const {
    auto found = arrays.find(name);
    if (found == arrays.end() && name.ends_with(npy_suffix))
      found = arrays.find(name.substr(0, name.size() - npy_suffix.size()));
    return found == arrays.end() ? nullptr : &found->second;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> result;
    for (const auto& [name, entry] : arrays) result.push_back(name);
    return result;
  }

  const zip_entry& at(std::string_view name) const {
    const zip_entry* entry = find(name);
    if (entry == nullptr) file.fail(missing_name_text(name, names()));
    return *entry;
  }

  npy_header describe(std::string_view name) const {
    zip_member member(file, at(name));
    return describe_npy(member);
  }
};

inline void write_npz(const file_path& path, const std::vector<named_tensor>& tensors, bool compress) {
  std::map<std::string_view, bool> seen;
  for (const named_tensor& x : tensors) {
    const std::string& name = saved_array::of(x).name;
    const auto refuse = [&](const char* cause) { fail_saving(path.text, quoted_name(name) + cause); };
    if (std::exchange(seen[name], true)) refuse(" is given twice");
    if (name.size() + npy_suffix.size() > zip::full16) refuse(" is too long for a name in a zip archive");
    if (!is_utf8(name) || name.find('\0') != name.npos) refuse(" is not UTF-8 text");
    const std::string folders = '/' + name;
    if (name.starts_with('/') || name.starts_with("./") || name.starts_with("__MACOSX/") ||
        folders.find("/../") != name.npos) {
      refuse(" is a path that a zip archive should not hold");
    }
  }
  zip_writer archive(path, compress);
  for (const named_tensor& named : tensors) {
    const saved_array& x = saved_array::of(named);
    const dtype type = x.type == dtype::bf16 ? dtype::f32 : x.type;
    const int rank = static_cast<int>(x.shape.size());
    const std::string header = npy_header_bytes(type, x.shape.data(), rank);
    const auto size = static_cast<std::uint64_t>(size_if_valid(x.shape.data(), rank, 1));
    archive.open_member(x.name + std::string(npy_suffix),
                        header.size() + size * static_cast<std::uint64_t>(size_of(type)));
    archive.write(header.data(), header.size());
    x.write(archive, true);
    archive.close_member();
  }
  archive.commit();
}

}  // namespace detail

/// An open archive whose directory has been checked. Copies share it, and threads may read from it at once.
class npz {
 public:
  explicit npz(const detail::file_path& path, const npz_options& options = {})
      : archive_(std::make_shared<const detail::npz_archive>(path)), options_(options) {}
  // There is no move, so that an object always has its file.
  npz(const npz&) = default;
  npz& operator=(const npz&) = default;

  /// Without ".npy", and sorted by their bytes.
  std::vector<std::string> names() const { return archive_->names(); }
  bool contains(std::string_view name) const { return archive_->find(name) != nullptr; }
  std::vector<index_t> shape(std::string_view name) const {
    const detail::npy_header header = archive_->describe(name);
    return {header.extents, header.extents + header.rank};
  }
  /// As NumPy spells it, such as "float32".
  std::string element_type(std::string_view name) const { return archive_->describe(name).type_name(); }

  /// Converts the elements to `T` where `=` would. Anything else, another rank included, is an `io_error`.
  template <class T, std::size_t Rank>
  tensor<T, Rank> load(std::string_view name) const {
    const detail::zip_entry& entry = archive_->at(name);
    detail::zip_member member(archive_->file, entry);
    if (entry.method == detail::zip::deflated && entry.bytes > options_.inflate_limit) {
      member.fail("the data would inflate to " + std::to_string(entry.bytes) +
                  " bytes, and .inflate_limit is " + std::to_string(options_.inflate_limit));
    }
    auto result = detail::read_npy<T, Rank>(member);
    // They would all have to be inflated for the checksum.
    if (member.remaining() > detail::npy_header_limit)
      member.fail(std::to_string(member.remaining()) + " bytes follow the array");
    member.finish();
    return result;
  }

 private:
  std::shared_ptr<const detail::npz_archive> archive_;
  npz_options options_;
};

/// `save_npz(path, {{"x", x}, {"y", y}})`. If it throws, a file that was at `path` is still whole. NumPy has
/// no `bfloat16`, so that is saved as `float32`.
inline void save_npz(const detail::file_path& path, const std::vector<named_tensor>& tensors) {
  detail::write_npz(path, tensors, false);
}

/// The same with deflate, as `np.savez_compressed`.
inline void save_npz_compressed(const detail::file_path& path, const std::vector<named_tensor>& tensors) {
  detail::write_npz(path, tensors, true);
}

}  // namespace einloom
